"""Tells a secret from its look-alikes, by its shape or by the key that it stands under."""

import re
from collections.abc import Iterator, Sequence

_PASSWORD = r"pass(word|wd|phrase)|pwd|pw"
# Any literal under one of these is a secret.
_CERTAIN_KEY = re.compile(
    rf"(^|_)({_PASSWORD}|(api|access|account|secret|private|signing|encryption|subscription)_?key"
    r"|access_key_id|(client|app|api|webhook|jwt|consumer)_?secret"
    r"|(access|auth|api|bearer|refresh|sas|session|bot)_?token)$|pass(word|wd)$"
)
# These also name things that are no secret: a model's padding token, a Kubernetes secret.
_LIKELY_KEY = re.compile(r"(^|_)(token|secret|pass|authorization|credential|passwords|tokens)$")
_LOGIN_BLOCK = re.compile(r"credentials?$|^(fs_args|storage_options|client_kwargs|headers|auth)$")
_PLACEHOLDER = re.compile(
    r"""[<\[({].*[>\])}]|.*(\$\{|\{\{|\$\(|%\().*|\$[A-Z_][A-Z0-9_]*|%\w+%|[\W_]*|x{3,}.*|.*[x*.]{6,}.*
    |(your|my|insert|enter|replace|put|add|example|dummy|fake|sample|placeholder)([\W_][\D]*)?
    |(your|my|the|some|db)?[\W_]?(password|passwd|pass|pwd|pin|secret|token|(api[\W_]?)?key)([\W_]?here)?
    |change[\W_]?(me|it|this)|replace[\W_]?me|todo|tbd|fixme|redacted|none|null|empty|n/?a|unused
    |true|false|anon|cache|cloud|browser|google_default|env|required|optional""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_REFERENCE = re.compile(
    r"[A-Z]+(_[A-Z]+[0-9]?)+|ENC\[.*|(arn|vault|env|ssm|secretsmanager|op|file):.*|projects/.*"
    r"|[\w./~\\: -]*\.(json|pem|key|p8|p12|txt|ya?ml|crt)|[.~]{0,2}(/[a-z_.][a-z0-9_.-]*){2,}"
    r"|[a-z][a-z0-9+]*://.*|/dev/null",
    re.DOTALL,
)
_VALUE = r"""([^\s;&"']{1,500})"""
#: What it is, and a pattern whose group, if it has one, may turn out to be a placeholder.
_SHAPES = [
    ("a password in a URL", r"://[^\s/:@]{0,200}:([^\s/\"']{1,200})@[\w\[${]"),
    ("an Azure account key", rf"(?i:(?:Account|SharedAccess)Key)={_VALUE}"),
    ("a password in a connection string", rf"[;?&] ?(?i:password|pwd)={_VALUE}"),
    ("a password in a connection string", rf"\b(?:host|user|dbname)=\S{{1,200}} password={_VALUE}"),
    (
        "a token in a URL",
        r"[?&](?i:sig|x-amz-signature|(?:access_)?token|api_?key)=([^\s&\"']{8,500})",
    ),
    ("an AWS access key id", r"\b(?:AKIA|ASIA)(?!X{8})[A-Z0-9]{16}\b"),
    (
        "a private key",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[\s#]|\\n){0,80}\w{4}",
    ),
    ("an access token", r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abpr]-|sk_live_)([\w-]{20,300})"),
    (
        "an access token",
        r"\b(?:AIza[\w-]{35}|dapi[0-9a-f]{32}|hf_[A-Za-z]{34}|sk-(?:proj|ant)-[\w-]{30})",
    ),
    ("an access token", r"\beyJ[\w-]{10,2000}\.eyJ[\w-]{10,4000}\.[\w-]{10}"),
    ("a Slack webhook", r"hooks\.slack\.com/services/T\w{1,20}/B\w{1,20}/(\w{20,40})"),
]
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]{1,80})["']?(?:[ \t]{0,9}[:=]| is:?)"""
    r"""[ \t]{0,40}(["']?)([^\s"',;]{1,500})"""
)


def shaped_secrets(text: str) -> Iterator[tuple[int, str]]:
    """The offset and kind of each secret that shows what it is, wherever it stands."""
    for kind, pattern in _SHAPES:
        for match in re.finditer(pattern, text):
            if not match.groups() or not (_is_placeholder(match[1]) or _names_its_parts(match)):
                yield match.start(), kind


def assigned_secrets(line: str, *, is_prose: bool) -> Iterator[str]:
    """The keys of `key: secret` and `key = secret` in a comment, or in a file of any format."""
    position = 0
    while match := _ASSIGNMENT.search(line, position):
        key, value, position = match[1], match[3], match.start(3)
        is_code = not match[2] and re.search(r"[(\[]", value)
        if is_secret([key], value) and not is_code and (not is_prose or _looks_made_up(value, 6)):
            yield key


def is_secret(keys: Sequence[object], value: object, *, in_credentials: bool = False) -> bool:
    """Whether a value is a secret, given the keys that lead to it."""
    if isinstance(value, bool) or not isinstance(value, str | int):
        return False
    names = [_snake_case(key) for key in keys if isinstance(key, str)] or [""]
    if _CERTAIN_KEY.search(names[-1]):
        is_number = isinstance(value, int) and (value < 1000 or not re.search(_PASSWORD, names[-1]))
        return not is_number and _is_literal(_fallback(str(value)))
    is_login = in_credentials or any(map(_LOGIN_BLOCK.search, names[:-1]))
    is_second_of_pair = keys[-1] == 1 and names[-1] in ("credentials", "auth")
    if not (
        _LIKELY_KEY.search(names[-1]) or is_second_of_pair or (is_login and names[-1] == "key")
    ):
        return False
    text = re.sub(r"(?i)^(bearer|basic|token) +", "", str(value))
    return _is_literal(text) and (is_login or is_second_of_pair or _looks_made_up(text, 8))


def takes_only_secrets(key: object) -> bool:
    return isinstance(key, str) and _CERTAIN_KEY.search(_snake_case(key)) is not None


def _snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]", "_", key[-100:]).lower()


def _fallback(value: str) -> str:
    """The default of `${oc.env:NAME,default}` is as much in the file as any other text."""
    match = re.fullmatch(r"\$\{[\w.]+:[\w.]+,\s*['\"]?([^${}'\"]+)['\"]?\}", value)
    return match[1] if match else value


def _is_placeholder(value: str) -> bool:
    return _PLACEHOLDER.fullmatch(value.strip()[:200]) is not None


def _names_its_parts(match: re.Match[str]) -> bool:
    """As manuals write a form: `LOGIN:PIN@SERVER_NAME`, or `Password=DB_PASSWORD`."""
    is_login_of_words = re.match(r"://[A-Z_-]+:[A-Z_-]+@[A-Z]", match[0])
    return bool(is_login_of_words or re.fullmatch(r"[A-Z]+(_[A-Z]+)+", match[1]))


def _is_literal(value: str) -> bool:
    return not _is_placeholder(value) and not _REFERENCE.fullmatch(value.strip()[:200])


def _looks_made_up(value: str, shortest: int) -> bool:
    """Unlike a word, a number or a hyphenated name."""
    if len(value) < shortest or " " in value or re.fullmatch(r"[a-z]+([-_/.][a-z]+\d?)+", value):
        return False
    has = [bool(re.search(kind, value)) for kind in (r"\d", "[A-Za-z]", "[a-z][A-Z].*[a-z][A-Z]")]
    return (has[0] and has[1]) or (has[2] and len(value) >= 16)
