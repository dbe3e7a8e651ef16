"""Keeps secrets out of reprs, messages, log lines and tracebacks."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "***"
# Shorter values, such as "1" or "sa", would blank out ordinary text wherever they occur.
_SHORTEST_REMEMBERED = 4
_SECRET_KEY = (
    r"(?i)(pass(word|wd|phrase)|(^|_)pwd$|secret|token$|(api|access|account|private)[_-]?key"
    r"|authorization|^auth$|connection_string|signature$|^sig$)"
)
_URL_PASSWORD = r"(://[^\s/:@]*:)(\S{1,512})(@)"
_NAMED_SECRET = (
    r"(?i)((?:password|passwd|pwd|secret|token|signature|sig|credential|key)=)"
    r"((?<=[?&;]key=)[^\s&;'\"]+|(?<!key=)[^\s&;'\"]+|(?<=(?:api|unt|ess)key=)[^\s&;'\"]+"
    r"|(?<=(?:api|ess)[_-]key=)[^\s&;'\"]+)()"
)
_NOT_SECRET = frozenset({"anon", "cache", "cloud", "browser", "google_default"})

# The one process-wide table in Keelway: output streams are shared by every project in a
# process, so a secret of any of them must be masked in all of it.
_known: set[str] = set()


def is_secret_key(key: object) -> bool:
    return isinstance(key, str) and re.search(_SECRET_KEY, key) is not None


def remember_secret(value: str) -> None:
    """Mask this exact text wherever it appears from now on."""
    if len(value) >= _SHORTEST_REMEMBERED and value not in _NOT_SECRET:
        _known.update((value, repr(value)[1:-1]))


def remember_secrets_in(value: Any, *, secret: bool = False) -> None:
    """Remember what lies under a secret-looking key, and the passwords inside URLs."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            remember_secrets_in(item, secret=secret or is_secret_key(key))
    elif isinstance(value, list | tuple):
        for item in value:
            remember_secrets_in(item, secret=secret)
    elif secret and isinstance(value, str | int) and not isinstance(value, bool):
        remember_secret(str(value))
    elif isinstance(value, str) and ("@" in value or "=" in value):
        from urllib.parse import unquote

        for pattern in (_URL_PASSWORD, _NAMED_SECRET):
            for match in re.finditer(pattern, value):
                remember_secret(match[2])
                remember_secret(unquote(match[2]))


def known_secrets() -> frozenset[str]:
    """What a worker process must be told so that it masks the same texts."""
    return frozenset(_known)


def mask(text: str) -> str:
    if _known:
        for secret in sorted(_known.copy(), key=len, reverse=True):
            text = text.replace(secret, MASK)
    if "://" in text:
        text = re.sub(_URL_PASSWORD, rf"\1{MASK}\3", text)
    if "=" in text:
        text = re.sub(_NAMED_SECRET, rf"\1{MASK}", text)
    return text


def mask_values(value: Any) -> Any:
    """A copy of nested config that is safe to print."""
    if isinstance(value, Mapping):
        return {
            key: MASK if item is not None and _hides(key, item) else mask_values(item)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [mask_values(item) for item in value]
    return mask(value) if isinstance(value, str) else value


def _hides(key: object, value: object) -> bool:
    return is_secret_key(key) or (key == "credentials" and not isinstance(value, str))
