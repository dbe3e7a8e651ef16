"""What a key's name says about its value. Whole words count, so `secretary` is no secret."""

import re
from functools import lru_cache

# A name without any of these cannot name a secret, which settles most names at once.
SECRET_STEMS = ("pass", "pw", "secret", "token", "key", "auth", "cookie", "connection_str")
_SECRET = r"""(?x)
    (^|_)(
        [a-z]*pass(words?|wd|phrase|code) | pwd? | [a-z]*secrets? | authorization | cookies?
      | (^|(db|user|admin|root|smtp|mail|ftp|proxy|sql|key|store)_?)pass | ^(x_|basic_|http_)?auth
      | [a-z]*(api|access|account|private|secret|signing|encryption|license|subscription)_?keys?
      | (app|auth|master|shared|sas|ssh)_?key | ^x_\w+_key | connection_string
      | (?P<token>[a-z]*token)
    )(_(id|value|prod|dev|test|staging|old|new|b64|base64|\d+))*$
  | (^|_)password_(?!.*(
        len|length|min|max|file|path|name|env|var|col|column|field|policy|url|count|days|rules
    )$)
"""
# In these a token is a piece of a text, or a place in a list.
_NO_SECRET = r"""(?x)
    (^|_)(
        pad|padding|eos|bos|eot|unk|unknown|oov|sep|cls|mask|blank|special|image|start|end|stop
      | first|last|next|page|num|n|max|min|per|by|split|delimiter|missing|null|na|word|sub
    )_?token | token_id$
"""
_WHO_WHERE_OR_HOW = r"""(?x)
    (^|_)(
        user|username|uid|login|email|name|(client|tenant|project|subscription|app|account)_?id
      | account|owner|role|arn|profile|org|organization|tenant|principal
      | hosts?|hostname|servers?|address|port|database|db|dbname|schema|catalog|warehouse|table
      | region|location|zone|bucket|container|project|dataset|cluster|namespace|workspace|domain
      | instance|service|endpoint|path|file|filename|filepath|dir|directory|folder|prefix|root
      | driver|drivername|dialect|engine|type|kind|protocol|scheme|mode|sslmode|method|mechanism
      | version|charset|encoding|timeout|size|recycle|overflow|retries|attempts|level|style
      | authenticator|verify|scopes?|audience|env|environment|provider|format|timezone|accept
      | agent|encrypt|options|ssl(root)?cert|ca
    )$
"""
_ADDRESS = r"(^|_)(con|conn|connection|dsn|url|uri)$"


def is_secret_key(key: object) -> bool:
    """Whether a key of this name holds a secret wherever it stands."""
    return isinstance(key, str) and _names_a_secret(key)


@lru_cache(maxsize=4096)
def _names_a_secret(key: str) -> bool:
    folded = key.lower()
    if not any(stem in folded for stem in SECRET_STEMS):
        return False
    words = _words(key)
    found = re.search(_SECRET, words)
    return found is not None and not (found["token"] and re.search(_NO_SECRET, words))


def says_how_to_connect(key: str, value: str) -> bool:
    """Whether a value among credentials says only who connects, where to, or how.

    Masking those would blank out every path that holds the same word.
    """
    words = _words(key)
    # A webhook's address is its password.
    if "webhook" in words or re.search(r"://(hooks\.|[^?]*webhook)", value):
        return False
    return re.search(_ADDRESS, words) is not None or re.search(_WHO_WHERE_OR_HOW, words) is not None


def _words(key: str) -> str:
    """`X-Api-Key`, `xApiKey` and `x.api.key` all become `x_api_key`."""
    return "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", key)).lower()
