"""Builds the `kedro.*` modules. Each name in them is looked up in Keelway when it is asked for."""

import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from keelway.compat import surface

# Projects set levels and handlers on these by name.
_LOGGERS = {
    "kedro": "keelway",
    "kedro.config": "keelway.config",
    "kedro.io": "keelway.io",
    "kedro.io.data_catalog": "keelway.io.data_catalog",
    "kedro.runner": "keelway.runner",
    "kedro.framework.session": "keelway.session",
}


class AliasModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if home := surface.names(self.__name__).get(name):
            module, attribute = home
            return getattr(import_module(module), attribute)
        if surface.exists(f"{self.__name__}.{name}"):
            return import_module(f"{self.__name__}.{name}")
        if name == "__all__":
            return [key for key in surface.names(self.__name__) if not key.startswith("_")]
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the module `kedro.pipeline.node` must not hide the function of that name.
        if not (isinstance(value, AliasModule) and name in surface.names(self.__name__)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*vars(self), *surface.names(self.__name__)]


class _Importer:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("kedro.") or not surface.exists(name):
            return None
        return ModuleSpec(name, self, is_package=surface.is_package(name))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return AliasModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ == "kedro.config":
            import_module("keelway.compat.shared_resolvers").start()


def serve(package: str) -> None:
    """Called once, by the package `kedro` as it is imported."""
    sys.modules[package].__class__ = AliasModule
    if not any(isinstance(finder, _Importer) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Importer())
    for theirs, ours in _LOGGERS.items():
        logging.root.manager.loggerDict[theirs] = logging.getLogger(ours)
