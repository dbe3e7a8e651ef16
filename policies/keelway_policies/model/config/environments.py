"""Each config environment, loaded by the framework's own loader without running project code."""

import posixpath
import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from functools import cache, cached_property
from typing import Any

from keelway.config import OmegaConfigLoader
from keelway.config.files import ConfigFiles
from keelway.config.resolvers import globals_resolver
from keelway.config.unread_params import unread_params
from keelway.errors import KeelwayError, Position
from keelway_policies.model.config.folder import ConfigFolder
from keelway_policies.model.config.loader_files import UNKNOWN, loader_files
from keelway_policies.model.repository.files import cause_of
from keelway_policies.model.repository.tracking import Repository

__all__ = [
    "RUNTIME_MARK",
    "TENANT_MARK",
    "UNKNOWN",
    "Environment",
    "is_unresolved",
    "read_environments",
]

RUNTIME_MARK = "<runtime parameter>"
TENANT_MARK = "<tenant {}>"


def is_unresolved(value: object) -> bool:
    return isinstance(value, str) and UNKNOWN in value


class Environment:
    def __init__(self, name: str, folder: ConfigFolder, files: ConfigFiles) -> None:
        self.name = name
        #: The kinds of config that could not be loaded.
        self.unreadable: set[str] = set()
        self._folder = folder
        self._files = files
        self._loader = self._new_loader(lambda key, default=UNKNOWN: default)
        self.catalog = self._load(self._loader, "catalog")
        self.parameters = self._load(self._loader, "parameters")

    def locate(self, kind: str, *keys: str) -> Position:
        places = (self._loader.locate(kind, *keys[:size]) for size in range(len(keys), 0, -1))
        return next(filter(None, places), Position(self._folder.settings.conf_source, 1))

    @cached_property
    def catalog_with_runtime_marks(self) -> dict[str, Any]:
        """With `RUNTIME_MARK` wherever a runtime parameter would go. Empty if none is used."""
        if not any("runtime_params" in file.source.text for file in self._folder.config_files):
            return {}
        return self._load(self._new_loader(lambda *_: RUNTIME_MARK), "catalog")

    def calls(self, resolver: str) -> bool:
        """Whether any config file of the project has a `${resolver:…}`."""
        call = re.compile(rf"\$\{{\s*{resolver}\s*:")
        return any(call.search(it.source.text) for it in self._folder.config_files)

    def with_tenant_marks(self, *, has_defaults: bool = True) -> "Environment":
        """A copy whose catalog has `TENANT_MARK` for each `${tenant:key}`.

        Without `has_defaults`, a runtime parameter is unknown even where it has a default.
        """
        marked = copy(self)
        loader = self._new_loader(
            lambda key, default=UNKNOWN: default if has_defaults else UNKNOWN,
            tenant=TENANT_MARK.format,
        )
        marked.catalog = self._load(loader, "catalog")
        return marked

    @cached_property
    def parameter_names(self) -> dict[str, Any]:
        """Every value under each dotted name that follows `params:`."""
        found = {}
        pending = [(str(key), value) for key, value in self.parameters.items()]
        while pending:
            name, value = pending.pop()
            found[name] = value
            if isinstance(value, dict):
                pending += [(f"{name}.{key}", item) for key, item in value.items()]
        return found

    def has_parameter(self, name: str) -> bool:
        """Also where it may lie inside a value that only a run knows."""
        parents = (name[: dot.start()] for dot in re.finditer(r"\.", name))
        known = self.parameter_names
        return name in known or any(is_unresolved(known.get(parent)) for parent in parents)

    @cached_property
    def approved_hooks(self) -> dict[str, Any]:
        """What `hooks.yml` holds. It is empty if only a run can read that."""
        with suppress(KeelwayError):
            return dict(self._loader.lazy("hooks", ["hooks.yml", "hooks.yaml"]))
        return {}

    def refusal_of(self, runtime_params: dict[str, Any], inputs: Collection[str]) -> str | None:
        """What a run of nodes with these inputs would say against these runtime parameters."""
        loader = self._new_loader(lambda key, default=UNKNOWN: default, runtime_params)
        texts = " ".join(file.source.text for file in self._folder.config_files)
        loader.runtime_params_read |= set(re.findall(r"runtime_params:\s*([\w.-]+)", texts))
        if self.unreadable:
            return None
        try:
            list(unread_params(loader, inputs))
        except KeelwayError as error:
            return cause if "runtime parameter" in (cause := cause_of(error)) else None
        return None

    def _new_loader(
        self, runtime_parameter: Any, given: dict[str, Any] | None = None, **others: Any
    ) -> OmegaConfigLoader:
        folder = self._folder
        texts = (file.source.text for file in folder.config_files)
        names = {name for text in texts for name in re.findall(r"\$\{\s*([\w.-]+)\s*:", text)}
        resolvers: dict[str, Any] = {name: lambda *_: UNKNOWN for name in names - {"oc.select"}}
        look_up = globals_resolver(cache(lambda: loader["globals"]))
        resolvers["globals"] = lambda path, *given: look_up(path, *given or self._default(path))
        arguments: dict[str, Any] = {
            **folder.settings.loader_arguments,
            "base_env": folder.settings.base_env,
            "default_run_env": self.name,
            "runtime_params": given,
            "custom_resolvers": resolvers | others | {"runtime_params": runtime_parameter},
        }
        loader = OmegaConfigLoader(self._files.location, **arguments)
        loader.files = self._files
        return loader

    def _default(self, path: str) -> list[str]:
        """The base may leave a global to the other environments, and a template to the code."""
        settings = self._folder.settings
        files = (file for file in self._folder.config_files if "globals" in file.path)
        is_left = self.name == settings.base_env and any(
            file.document.locate(*str(path).split(".")) for file in files
        )
        return [UNKNOWN] if is_left or settings.has_templated_loader else []

    def _load(self, loader: OmegaConfigLoader, kind: str) -> dict[str, Any]:
        if not self._folder.is_within:
            self.unreadable.add(kind)
            return {}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return {str(key): value for key, value in loader.lazy(kind).items()}
            except KeelwayError as error:
                self.unreadable.add(kind)
                position = getattr(error, "position", None) or self.locate(kind)
                self._folder.files.report(position, cause_of(error))
                return {}


def read_environments(folder: ConfigFolder, repository: Repository) -> dict[str, Environment]:
    """The environments that a run from a fresh clone can have."""
    base, files = folder.settings.base_env, loader_files(folder)
    default = folder.settings.loader_arguments.get("default_run_env", "local")
    # One whose only file is broken is an environment all the same.
    paths = {file.path for file in folder.config_files} | (
        folder.files.problems.keys() & folder.paths
    )
    names = set()
    for path in paths:
        name, slash, _ = posixpath.relpath(path, folder.settings.conf_source).partition("/")
        if slash and (name != "local" or repository.tracks(path)):
            names.add(name)
    # A project whose default is some other folder never runs on the base alone.
    is_base_enough = default in ("local", base) or default not in names
    chosen = [base] * is_base_enough + sorted(names - {base})
    return {name: Environment(name, folder, files) for name in chosen}
