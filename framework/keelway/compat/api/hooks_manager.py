"""Private parts of Kedro that scripts and plugins use to assemble a hook manager by hand."""

from collections.abc import Iterable
from typing import Any

from pluggy import PluginManager

from keelway.compat.plugin_lists import enabled_entry_points
from keelway.errors import InvalidTypeError


class _NullPluginManager:
    """Takes any call, and does nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        return None

    def __getattr__(self, name: str) -> "_NullPluginManager":
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        return None

    def __bool__(self) -> bool:
        return False


def _register_hooks(hook_manager: PluginManager, hooks: Iterable[Any]) -> None:
    for hook in hooks:
        if isinstance(hook, type):
            raise InvalidTypeError(f"Hooks are instances. Write {hook.__name__}().")
        if not hook_manager.is_registered(hook):
            hook_manager.register(hook)


def _register_hooks_entry_points(
    hook_manager: PluginManager, disabled_plugins: Iterable[str]
) -> None:
    entries = enabled_entry_points("hooks", disabled=disabled_plugins)
    _register_hooks(hook_manager, [entry.load() for entry in entries])
