"""A run's arguments as history keeps them: without secrets, and still fit to resume from."""

import json
from collections.abc import Callable, Iterator, Mapping
from hashlib import blake2b
from itertools import islice
from typing import Any

from keelway.masking import MASK, known_secrets, mask, mask_values

# The other arguments are names of nodes, tags and the like, and are kept as they are.
_MAY_HOLD_SECRETS = ("runtime_params", "typed_params", "runner_params", "conf_source")
_MOST_PARAMETERS, _LONGEST_PARAMETER = 1000, 200


def keyed_digest(key: bytes, text: str) -> str:
    """A digest from which even a short secret cannot be guessed without the key."""
    return blake2b(text.encode(errors="replace"), key=key, digest_size=12).hexdigest()


def to_record(arguments: Mapping[str, Any], key: bytes) -> tuple[str, dict[str, str]]:
    """The arguments as JSON, and a digest of each text that masking has changed."""
    shown = {
        **arguments,
        **mask_values({n: arguments[n] for n in _MAY_HOLD_SECRETS if n in arguments}),
    }
    before = dict(_leaves(arguments, ()))
    digests = {
        json.dumps(path): keyed_digest(key, str(before.get(path)))
        for path, value in _leaves(shown, ())
        if isinstance(value, str) and value != before.get(path)
    }
    return json.dumps(shown, default=lambda value: MASK), digests


def parameters_to_record(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted name, for people to read. A long value is cut, and ends in a digest of it all."""
    kept = {}
    top = mask_values(dict(islice(parameters.items(), _MOST_PARAMETERS)))
    for name, value in islice(_dotted(top, ""), _MOST_PARAMETERS):
        is_plain = isinstance(value, str | int | float | list | None)
        text = json.dumps(value if is_plain else str(value), default=str, skipkeys=True)
        if len(text) > _LONGEST_PARAMETER:
            text = mask(text)
            kept[name] = f"{text[:_LONGEST_PARAMETER]}… #{keyed_digest(b'', text)[:8]}"
        else:
            # A number, such as a PIN, may be a secret too, and JSON has no NaN.
            kept[name] = json.loads(text, parse_constant=str) if mask(text) == text else mask(text)
    return kept


def _dotted(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _dotted(item, f"{name}.{key}" if name else str(key))
    else:
        yield mask(name), list(value) if isinstance(value, tuple) else value


def restored(arguments: dict[str, Any], digests: Mapping[str, str], key: bytes) -> dict[str, Any]:
    """With each masked text put back where a secret that is known now fits its digest."""

    def original(path: tuple[Any, ...], value: Any) -> Any:
        if (digest := digests.get(json.dumps(path))) is None or not isinstance(value, str):
            return value
        guesses = (value.replace(MASK, secret) for secret in known_secrets())
        return next((guess for guess in guesses if keyed_digest(key, guess) == digest), value)

    result: dict[str, Any] = _with_leaves(arguments, (), original)
    return result


def _leaves(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, (*path, str(key)))
    else:
        yield path, value


def _with_leaves(value: Any, path: tuple[Any, ...], change: Callable[..., Any]) -> Any:
    if isinstance(value, dict):
        return {key: _with_leaves(item, (*path, key), change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_leaves(item, (*path, str(at)), change) for at, item in enumerate(value)]
    return change(path, value)
