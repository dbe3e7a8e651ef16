"""Kedro's `settings` and `pipelines`: process-wide views of the current project."""

import sys
from collections.abc import Collection, Iterator, MutableMapping
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

from keelway.compat import current
from keelway.errors import InvalidValueError
from keelway.pipeline import Pipeline
from keelway.project import discovery
from keelway.project.settings import Settings

_DEFAULT_CLASSES = {
    "CONFIG_LOADER_CLASS": ("keelway.config", "OmegaConfigLoader"),
    "CONTEXT_CLASS": ("keelway.session", "Context"),
    "DATA_CATALOG_CLASS": ("keelway.compat.api.catalog_mixins", "ProjectCatalog"),
    "SESSION_CLASS": ("keelway.compat.api.session", "KedroSession"),
    "SESSION_STORE_CLASS": ("keelway.compat.api.session_store", "BaseSessionStore"),
}
_WITHOUT_PROJECT = Settings({})
# By a setting's name, the values that assignments have replaced, with the latest last.
_replaced: WeakKeyDictionary[Settings, dict[str, list[Any]]] = WeakKeyDictionary()


def _settings() -> Settings:
    return current.project.settings if current.project else _WITHOUT_PROJECT


class _ProjectSettings:
    """What is set here reaches the sessions that are created afterwards."""

    def __getattr__(self, name: str) -> Any:
        if name in _DEFAULT_CLASSES and getattr(_settings(), name, None) is None:
            module, attribute = _DEFAULT_CLASSES[name]
            return getattr(import_module(module), attribute)
        if name == "SESSION_STORE_ARGS":
            return vars(_settings()).setdefault(name, {})
        return getattr(_settings(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        own = _settings()
        if name in vars(own):
            _replaced.setdefault(own, {}).setdefault(name, []).append(vars(own)[name])
        setattr(own, name, value)

    def __delattr__(self, name: str) -> None:
        """Undo the last assignment, which is what a test's patch means by this as it ends."""
        own = _settings()
        if earlier := _replaced.get(own, {}).get(name):
            setattr(own, name, earlier.pop())
        else:
            vars(own).pop(name, None)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name.upper())

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key.upper(), default)

    def set(self, key: str, value: Any) -> None:
        setattr(self, key.upper(), value)

    def as_dict(self) -> dict[str, Any]:
        names = [*Settings.__annotations__, *_DEFAULT_CLASSES, *vars(_settings())]
        return {name: getattr(self, name) for name in names}

    to_dict = as_dict


class _ProjectPipelines(MutableMapping[str, Pipeline]):
    """The registry is called when this is first read."""

    def __init__(self) -> None:
        self._without_project: dict[str, Pipeline] = {}

    def _registered(self) -> dict[str, Pipeline]:
        return current.project.pipelines() if current.project else self._without_project

    def configure(self, pipelines_module: str | None = None) -> None:
        """Hold the pipelines of this registry, or none, until another project is opened."""
        given = import_module(pipelines_module).register_pipelines() if pipelines_module else {}
        self.clear()
        self.update(given)

    def set_requested(self, pipeline_names: Collection[str] | None) -> None:
        """Accepted and not needed: a run imports only the pipelines that it asks for."""

    def __getitem__(self, name: str) -> Pipeline:
        return self._registered()[name]

    def __setitem__(self, name: str, pipeline: Pipeline) -> None:
        self._registered()[name] = pipeline

    def __delitem__(self, name: str) -> None:
        del self._registered()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._registered())

    def __len__(self) -> int:
        return len(self._registered())

    def __repr__(self) -> str:
        return repr(self._registered())


settings = _ProjectSettings()
pipelines = _ProjectPipelines()


def validate_settings() -> None:
    if current.project is None:
        raise InvalidValueError(
            "No project is open. Call bootstrap_project(path) or configure_project(package) first."
        )
    _settings()


def find_pipelines(
    raise_errors: bool = False, pipelines_to_find: Collection[str] | None = None
) -> dict[str, Pipeline]:
    """As Keelway's, but a script or a notebook gets the pipelines of the current project."""
    caller = sys._getframe(1).f_globals["__name__"].partition(".")[0]
    search = discovery.being_registered.get(
        discovery.Search(current.package_name or caller, None, {})
    )
    token = discovery.being_registered.set(search)
    try:
        return discovery.find_pipelines(raise_errors, pipelines_to_find)
    finally:
        discovery.being_registered.reset(token)
