"""Keeps runtime parameters that came with a request from choosing code."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from keelway.config.errors import ConfigError
from keelway.config.interpolation import Interpolation
from keelway.config.resolvers import Keys, Resolvers
from keelway.errors import Position

# Catalog keys whose value names something to import.
_CHOOSES_CODE = frozenset({"type", "dataset", "class", "validator", "backend", "engine"})


def refuse_interpolations(params: Mapping[str, Any]) -> None:
    for keys, value in _leaves(params, ()):
        if isinstance(value, str) and "${" in value:
            name = ".".join(map(str, keys))
            raise ConfigError(f"The runtime parameter '{name}' has a '${{'. Send a plain value.")


def refuse_chosen_classes(
    catalog: dict[Any, Any], resolvers: Resolvers, locate: Callable[..., Position | None]
) -> None:
    """Refuse a catalog in which a runtime parameter that was given decides a class."""
    given: list[str] = []
    runtime_params, absent = resolvers["runtime_params"], object()

    def watched(path: str, *default: Any) -> Any:
        if runtime_params(path, absent) is not absent:
            given.append(path)
        return runtime_params(path, *default)

    interpolation = Interpolation(catalog, {**resolvers, "runtime_params": watched}, locate)
    for keys, text in _leaves(catalog, ()):
        given.clear()
        value = interpolation.resolved(text, keys)
        if given and any(path[-1] in _CHOOSES_CODE for path, _ in _leaves(value, keys)):
            from keelway.config.full_grammar import InterpolationError

            raise InterpolationError(
                f"The runtime parameter '{given[0]}' would choose a class for '{keys[0]}', which "
                "a request may not do. Name the class in the catalog.",
                locate(*keys),
            )


def _leaves(value: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, (*keys, key))
    else:
        yield keys, value
