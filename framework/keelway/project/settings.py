"""A project's `settings.py`, over the defaults."""

from collections.abc import Mapping, Sequence
from typing import Any

from keelway.errors import ProjectError, nearest


class Settings:
    """A class setting of None means Keelway's own. Names that are not listed here are kept too."""

    HOOKS: Sequence[Any] = ()
    DISABLE_HOOKS_FOR_PLUGINS: Sequence[str] = ()
    CONF_SOURCE: str = "conf"
    CONFIG_LOADER_CLASS: Any = None
    CONFIG_LOADER_ARGS: dict[str, Any]
    DATA_CATALOG_CLASS: Any = None
    CONTEXT_CLASS: Any = None
    SESSION_CLASS: Any = None
    DATASET_VALIDATION: bool = True
    DISCARDED_OUTPUTS: str = "warn"
    STATE_DIR: str = ".keelway"
    RUNNER_MODULE_ALLOWLIST: Sequence[str] = ()

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        given = {name: value for name, value in namespace.items() if name.isupper()}
        vars(self).update(given)
        environments = {"base_env": "base", "default_run_env": "local"}
        self.CONFIG_LOADER_ARGS = environments | given.get("CONFIG_LOADER_ARGS", {})
        place = namespace.get("__file__", "settings.py")
        self._check(place)
        unset = Settings.__annotations__.keys() - given.keys()
        for name in sorted(namespace.keys() - Settings.__annotations__.keys()):
            if name.startswith(("_", "SESSION_STORE")):
                continue
            meant = nearest(name, unset) if name.isupper() else name.upper()
            if meant in unset and _could_be(meant, namespace[name]):
                raise ProjectError(f"{place}: {name} is not a setting. Did you mean {meant}?")

    def _check(self, place: str) -> None:
        for name in ("HOOKS", "DISABLE_HOOKS_FOR_PLUGINS", "RUNNER_MODULE_ALLOWLIST"):
            if not isinstance(getattr(self, name), list | tuple | set):
                raise ProjectError(f"{place}: {name} must be a tuple. Is a comma missing?")
        for hook in self.HOOKS:
            if isinstance(hook, type):
                raise ProjectError(f"{place}: HOOKS takes instances. Write {hook.__name__}().")
        for name in ("CONFIG_LOADER_CLASS", "DATA_CATALOG_CLASS", "CONTEXT_CLASS", "SESSION_CLASS"):
            if not isinstance(getattr(self, name), type | None):
                raise ProjectError(f"{place}: {name} must be a class, not {getattr(self, name)!r}.")
        if self.DISCARDED_OUTPUTS not in ("error", "warn", "ignore"):
            raise ProjectError(f'{place}: DISCARDED_OUTPUTS is "error", "warn" or "ignore".')


def _could_be(setting: str, value: Any) -> bool:
    """A project's own constant may happen to have a name that is near a setting's."""
    if setting == "HOOKS":
        hooks = value if isinstance(value, list | tuple) else [value]
        kinds = (it if isinstance(it, type) else type(it) for it in hooks)
        return any(
            name.startswith(("before_", "after_", "on_")) for it in kinds for name in dir(it)
        )
    default = getattr(Settings, setting, {})
    kind = type if default is None else (list, tuple) if default == () else type(default)
    return isinstance(value, kind)
