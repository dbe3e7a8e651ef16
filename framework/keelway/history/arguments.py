"""A run's arguments as history keeps them: without secrets, and still fit to resume from."""

import json
from collections.abc import Callable, Iterator, Mapping
from hashlib import blake2b
from typing import Any

from keelway.masking import MASK, known_secrets, mask_values

# The other arguments are names of nodes, tags and the like, and are kept as they are.
_MAY_HOLD_SECRETS = ("runtime_params", "typed_params", "runner_params", "conf_source")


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
