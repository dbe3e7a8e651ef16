"""Fills in `${…}`.

Importing OmegaConf takes longer than a small run does, so the everyday forms, `${a.b}` and
`${resolver:word}`, are filled in here. Any other value goes to OmegaConf whole.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from keelway.config.errors import ConfigError
from keelway.config.resolvers import (
    Keys,
    Resolvers,
    RuntimeParamsResolver,
    UnknownResolver,
    Unresolvable,
    key_in,
    select,
    unknown_resolver,
)
from keelway.config.typed_params import inside_text, typed_texts
from keelway.errors import Position
from keelway.masking import is_secret_key
from keelway.masking.positions import secret_positions

if TYPE_CHECKING:
    from keelway.config.full_grammar import FullGrammar

MOST_INTERPOLATED = 20_000_000

_KEY = r"(\.*)([A-Za-z_][\w-]*(?:\.[\w-]+)*)"
_WORD = r"(?!(?i:true|false|null|inf|nan) *[,}])[A-Za-z_][\w./-]*"
_REFERENCE = re.compile(rf"\$\{{{_KEY}\}}")
_EVERYDAY = re.compile(
    rf"\$\{{(?:{_KEY}|(globals|runtime_params|tenant|oc\.env): *({_WORD}(?:, *{_WORD})?) *)\}}"
)
_RESOLVER = r"\$\{ *([\w.-]+) *:"
_NO_KNOWN_RESOLVER = r"\$\{(?!(oc\.env|globals|runtime_params|tenant):)"
_ONE_INTERPOLATION = r"\$\{([^{}]|\{([^{}]|\{[^{}]*\})*\})*\}"


class Interpolation:
    """Resolves the values of one environment, each when it is asked for."""

    def __init__(
        self,
        data: dict[Any, Any],
        resolvers: Resolvers,
        locate: Callable[..., Position | None],
        *,
        is_secret: bool = False,
        given: Mapping[str, Any] | None = None,
        references: set[str] | None = None,
    ) -> None:
        """`given` are runtime parameters in `data`. What is referred to goes into `references`."""
        self.data = data
        self._resolvers = resolvers
        self._locate = locate
        self._is_secret = is_secret
        self._given = given or {}
        self._typed = typed_texts(self._given)
        self._references = set() if references is None else references
        self._in_progress: dict[Keys, None] = {}
        self._is_inside_text = False
        self._spent = 0

    def get(self, key: Any) -> Any:
        """A copy of the value under a top-level key, with nothing left to fill in."""
        try:
            return self.resolved(self.data[key], (key,))
        except RecursionError:
            raise self._error((key,), "its references are nested too deeply.") from None

    def resolved(self, value: Any, keys: Keys) -> Any:
        kind = type(value)
        if self._in_progress:
            self._spend(len(value) if kind is str else 20, keys)
        if kind is dict:
            return {key: self.resolved(item, (*keys, key)) for key, item in value.items()}
        if kind is list:
            return [self.resolved(item, (*keys, place)) for place, item in enumerate(value)]
        if kind is not str or "${" not in value:
            if self._is_inside_text and kind is not str and _dotted(keys) in self._typed:
                return inside_text(value, _dotted(keys), self._typed)
            return value
        if keys in self._in_progress:
            circle = " -> ".join(map(_dotted, [*self._in_progress, keys]))
            raise self._error(keys, f"it refers to itself ({circle}). Give one a plain value.")
        self._in_progress[keys] = None
        was_inside_text = self._is_inside_text
        try:
            return self._fill(value, keys)
        except Unresolvable as error:
            # The cause would quote a piece of a password that happens to hold `${`.
            is_secret = self._is_secret or any(map(is_secret_key, keys)) or secret_positions(value)
            if is_secret and re.search(_NO_KNOWN_RESOLVER, value):
                cause = "a '${…}' cannot be filled in. If it is plain text, write it as '\\${'."
                raise self._error(keys, cause, type(error)) from None
            raise self._error(keys, str(error), type(error)) from None
        finally:
            self._is_inside_text = was_inside_text
            del self._in_progress[keys]

    def _fill(self, text: str, keys: Keys) -> Any:
        if match := _EVERYDAY.fullmatch(text):
            return self._everyday(match, keys)
        # Another resolver may count with a number, so it must not be handed the number's text.
        self._is_inside_text = all(
            name in ("globals", "runtime_params", "tenant") for name in re.findall(_RESOLVER, text)
        ) and (self._is_inside_text or not re.fullmatch(_ONE_INTERPOLATION, text))
        if "\\" not in text and "${" not in _EVERYDAY.sub("", text):
            return _EVERYDAY.sub(lambda match: str(self._everyday(match, keys)), text)
        # OmegaConf has no limit of its own, so what it is about to follow is counted first.
        for reference in _REFERENCE.finditer(text.replace("\\${", "")):
            with suppress(Unresolvable):
                self._follow(reference[1], reference[2], keys)
        return self._full_grammar.resolve(keys, self._resolvers_here())

    def _everyday(self, match: re.Match[str], keys: Keys) -> Any:
        dots, path, resolver, arguments = match.groups()
        if path:
            return self._follow(dots, path, keys)
        if resolver not in self._resolvers:
            raise UnknownResolver(unknown_resolver(resolver, self._resolvers))
        return self._resolvers_here()[resolver](*map(str.strip, arguments.split(",")))

    def _resolvers_here(self) -> Resolvers:
        resolver = self._resolvers.get("runtime_params")
        if self._is_inside_text and isinstance(resolver, RuntimeParamsResolver):
            return {**self._resolvers, "runtime_params": resolver.inside_text}
        return self._resolvers

    def _follow(self, dots: str, path: str, start: Keys) -> Any:
        if len(dots) > len(start):
            raise Unresolvable(f"'{dots}{path}' leads above the top level. Take a dot off.")
        keys = start[: len(start) - len(dots)] if dots else ()
        value: Any = self.data
        for key in keys:
            value = value[key]
        steps = path.split(".")
        for place, step in enumerate(steps):
            if isinstance(value, str) and "${" in value:
                return select(self.resolved(value, keys), ".".join(steps[place:]), path)
            key = key_in(value, step, path)
            value, keys = value[key], (*keys, key)
        self._references.add(_dotted(keys))
        if isinstance(value, str) and value == "???":
            raise Unresolvable(f"'{path}' is still '???'. Give it a value.")
        return self.resolved(value, keys)

    @cached_property
    def _full_grammar(self) -> "FullGrammar":
        from keelway.config.full_grammar import FullGrammar  # Late: see the top of this file.

        return FullGrammar(self.data)

    def _spend(self, size: int, keys: Keys) -> None:
        self._spent += size + 20
        if self._spent > MOST_INTERPOLATED:
            cause = f"references expand to more than {MOST_INTERPOLATED:,} characters. Nest fewer."
            raise self._error(next(iter(self._in_progress), keys), cause)

    def _error(self, keys: Keys, cause: str, kind: type = Unresolvable) -> ConfigError:
        from keelway.config.full_grammar import ERRORS

        given: Any = self._given
        for key in keys:
            given = given if isinstance(given, list) else isinstance(given, dict) and given.get(key)
        if given:
            return ERRORS[kind](f"--params: In '{_dotted(keys)}', {cause}")
        return ERRORS[kind](f"In '{_dotted(keys)}', {cause}", self._locate(*keys))


def _dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))
