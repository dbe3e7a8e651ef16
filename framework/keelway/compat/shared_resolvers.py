"""Lets a Kedro project's own OmegaConf calls use the resolvers of the loader that was made last."""

import sys
from collections.abc import Callable, Sequence
from functools import cache, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from keelway.config import OmegaConfigLoader
from keelway.config.resolvers import Resolvers, lent

_waiting: dict[str, Callable[..., Any]] = {}


@cache
def start() -> None:
    OmegaConfigLoader.share_with = _share
    sys.meta_path.insert(0, _AfterOmegaConf())


def _share(resolvers: Resolvers) -> None:
    _waiting.clear()
    _waiting.update({name: _observed(name, it) for name, it in resolvers.items()})
    if "omegaconf" in sys.modules:
        # Another thread may be resolving, with its own loader's resolvers in the table.
        with import_module("keelway.config.full_grammar").table_in_use:
            _lend()


def _lend() -> None:
    table = sys.modules["omegaconf"].OmegaConf
    while lent:
        table.clear_resolver(lent.pop())
    for name, resolver in list(_waiting.items()):
        if not table.has_resolver(name):
            lent.add(name)
            table.register_resolver(name, resolver, annotation_validation="off")


def _observed(name: str, resolver: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(resolver, updated=())
    def resolve(*arguments: Any, **context: Any) -> Any:
        # Late: a loader that is used as a library needs no planner.
        import_module("keelway.planning.observation").note_unknowable(f"${{{name}:…}}")
        return resolver(*arguments, **context)

    return resolve


class _AfterOmegaConf:
    """Importing OmegaConf takes longer than a small run, so resolvers wait until somebody does."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "omegaconf" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_lend(module: ModuleType) -> None:
                execute(module)
                _lend()

            spec.loader.exec_module = execute_and_lend  # type: ignore[method-assign]
        return spec
