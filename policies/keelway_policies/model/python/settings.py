"""What `settings.py` says about where config is and how it is loaded."""

import posixpath
import warnings
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from keelway.errors import Position
from keelway_policies.model.python.evaluator.machine import Exhausted, Machine
from keelway_policies.model.python.evaluator.values import (
    External,
    Scope,
    Unknown,
    Unresolved,
    Variable,
)
from keelway_policies.model.python.setting_values import HookClass, hook_classes, refusal_of
from keelway_policies.model.repository.files import Files

_PLAIN_ARGUMENTS = {
    "base_env": str, "default_run_env": str, "config_patterns": dict, "merge_strategy": dict,
    "ignore_hidden": bool, "globals_pattern": str,
}  # fmt: skip
_MOST_WILDCARDS = 8


@dataclass
class Settings:
    conf_source: str = "conf"
    #: Those of `CONFIG_LOADER_ARGS` that are plain data.
    loader_arguments: dict[str, Any] = field(default_factory=dict)
    #: Each setting as the evaluator has it; it may be an `Unknown`.
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def base_env(self) -> str:
        return str(self.loader_arguments.get("base_env", "base"))

    @property
    def refusal(self) -> str | None:
        """Why a run would not start with these settings."""
        return refusal_of(self.values) if self.values else None

    @property
    def hook_classes(self) -> list[HookClass]:
        """The project's own classes in `HOOKS`."""
        return list(hook_classes(self.values.get("HOOKS")))

    @property
    def has_templated_loader(self) -> bool:
        loader = self.values.get("CONFIG_LOADER_CLASS")
        return isinstance(loader, External) and loader.name.endswith(".TemplatedConfigLoader")

    @property
    def has_own_loader(self) -> bool:
        loader = self.values.get("CONFIG_LOADER_CLASS")
        is_packaged = isinstance(loader, External) and loader.name.startswith(
            ("kedro.", "keelway.")
        )
        return loader is not None and not is_packaged


def read_settings(machine: Machine, files: Files, path: str) -> Settings:
    if not files.exists(path):
        return Settings()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = machine.load(f"{machine.package}.settings")

    def unreadable(name: str, cause: Unknown) -> None:
        source = files.read(path)
        position = source.find(rf"^\s*{name}\b") if source else Position(path, 1)
        files.report(position, f"{name} cannot be told without running it, since {cause.reason}")

    def plain(name: str, value: Any, kind: type) -> Any:
        # As with --env, a deployment may choose otherwise. The gate checks the default.
        if isinstance(value, Variable) and value.default is not None:
            value = value.default
        try:
            value = machine.plain(value)
            if isinstance(value := str(value) if isinstance(value, PurePath) else value, kind):
                return value
            unreadable(name, Unknown(f"it is not a {kind.__name__}"))
        except Unresolved as error:
            unreadable(name, error.unknown)
        except Exhausted:
            unreadable(name, Unknown("it is too large"))
        return None

    if not isinstance(module, Scope):
        unreadable("CONF_SOURCE", module)
        return Settings()
    settings = Settings(values=module.names)
    if source := plain("CONF_SOURCE", module.names.get("CONF_SOURCE", "conf"), str):
        source = posixpath.normpath(source.replace("\0", ""))
        is_inside = Path(source).is_relative_to(files.boundary)
        settings.conf_source = (
            posixpath.relpath(source, files.root.as_posix()) if is_inside else source
        )
    arguments = machine.trusted(module.names.get("CONFIG_LOADER_ARGS", {}))
    if not isinstance(arguments, dict):
        arguments = plain("CONFIG_LOADER_ARGS", arguments, dict) or {}
    for key, kind in _PLAIN_ARGUMENTS.items():
        if arguments.get(key) is not None:
            value = plain("CONFIG_LOADER_ARGS", arguments[key], kind)
            settings.loader_arguments |= {} if value is None else {key: value}
    patterns = settings.loader_arguments.setdefault("config_patterns", {})
    if pattern := settings.loader_arguments.pop("globals_pattern", None):
        patterns["globals"] = [pattern]
    for kind, each in list(patterns.items()):
        if not isinstance(each, list | tuple) or not all(map(_is_glob, each)):
            unreadable("CONFIG_LOADER_ARGS", Unknown(f"'{kind}' is not a list of simple patterns"))
            del patterns[kind]
    return settings


def _is_glob(pattern: object) -> bool:
    # The time that a match takes grows as a power of the number of wildcards.
    return isinstance(pattern, str) and pattern.count("*") <= _MOST_WILDCARDS
