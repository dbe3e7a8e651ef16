"""Keeps secrets out of reprs, messages, log lines and tracebacks.

A value is a secret because of where it came from, because of its key's name, or because of its
position in a URL or a connection string.
"""

from collections.abc import Mapping
from typing import Any

from keelway.masking.known import KnownSecrets
from keelway.masking.names import is_secret_key, says_how_to_connect
from keelway.masking.positions import secret_positions

__all__ = [
    "MASK", "credential_values", "is_secret_key", "known_secrets", "mask", "mask_values",
    "remember_credentials", "remember_secret", "remember_secrets_in",
]  # fmt: skip

MASK = "***"
# The one process-wide table in Keelway: output streams are shared by every project in a
# process, so a secret of any of them must be masked in all of it.
_known = KnownSecrets()


def remember_secret(value: str) -> None:
    """Mask this text wherever it appears from now on, also escaped, wrapped or cut short."""
    _known.add(value)


def remember_secrets_in(value: Any) -> None:
    """Remember what lies under a key that names a secret, and the passwords inside URLs."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            if _hides(key, item):
                remember_credentials(item, key)
            else:
                remember_secrets_in(item)
    elif isinstance(value, list | tuple):
        for item in value:
            remember_secrets_in(item)
    elif isinstance(value, str) and (positions := secret_positions(value)):
        # A late import, since it takes 2 ms and few runs have a password in a URL.
        from urllib.parse import unquote

        for start, end in positions:
            _known.add(value[start:end])
            _known.add(unquote(value[start:end]))


def remember_credentials(value: Any, key: object = None) -> None:
    """Remember every value, except booleans and what says who, where or how to connect."""
    for keys, secret in credential_values(value, (key,)):
        _known.add(secret)
        # The words of a header, such as `Bearer …` or `session=…; id=…`, are logged alone too.
        if str(keys[-1]).lower().endswith(("authorization", "cookie")):
            for part in secret.split(";"):
                _known.add(part.strip().partition("=" if ";" in secret else " ")[2])
    remember_secrets_in([text for _, text in _leaves(value, ())])


def credential_values(value: Any, keys: tuple[Any, ...] = ()) -> list[tuple[tuple[Any, ...], str]]:
    """The values in a block of credentials that are secret as a whole, each with its keys."""
    found = []
    for path, leaf in _leaves(value, keys):
        name = next((key for key in reversed(path) if isinstance(key, str)), "")
        if is_secret_key(name) or not says_how_to_connect(name, leaf):
            found.append((path, leaf))
    return found


def _leaves(value: Any, keys: tuple[Any, ...]) -> list[tuple[tuple[Any, ...], str]]:
    if isinstance(value, Mapping):
        return [leaf for key, item in value.items() for leaf in _leaves(item, (*keys, key))]
    if isinstance(value, list | tuple):
        items = list(enumerate(value))
        is_plural = bool(keys) and str(keys[-1]).lower().endswith(("keys", "tokens", "secrets"))
        # A pair is a user name and a password, unless the password is empty.
        if len(value) == 2 and isinstance(value[0], str) and value[1] and not is_plural:
            items = items[1:] if keys else items
        return [leaf for place, item in items for leaf in _leaves(item, (*keys, place))]
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    is_plain = isinstance(value, str | int | float) and not isinstance(value, bool)
    return [(keys, str(value))] if is_plain else []


def known_secrets() -> frozenset[str]:
    """What a worker process must be told so that it masks the same texts."""
    return _known.values()


def mask(text: str) -> str:
    """The text with `***` in place of each secret."""
    pieces: list[str] = []
    shown_from = 0
    for start, end in sorted(_known.positions(text) + secret_positions(text)):
        if start >= shown_from:
            pieces += text[shown_from:start], MASK
        shown_from = max(shown_from, end)
    return "".join([*pieces, text[shown_from:]]) if pieces else text


def mask_values(value: Any) -> Any:
    """A copy of nested config that is safe to print."""
    if isinstance(value, Mapping):
        return {
            key: MASK if _hides(key, item) else mask_values(item) for key, item in value.items()
        }
    if isinstance(value, list) or type(value) is tuple:
        return (list if isinstance(value, list) else tuple)(map(mask_values, value))
    return mask(value) if isinstance(value, str) else value


def _hides(key: object, value: object) -> bool:
    if value is None or isinstance(value, bool):
        return False
    # A text under `credentials` is the name of a block.
    return is_secret_key(key) or (key == "credentials" and not isinstance(value, str))
