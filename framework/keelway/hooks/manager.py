from pluggy import HookimplMarker, PluginManager

from keelway.hooks import specs
from keelway.kedro_names import PLUGGY_PROJECT

hook_impl = HookimplMarker(PLUGGY_PROJECT)


def create_hook_manager() -> PluginManager:
    """A manager that knows every hook and has no implementation registered."""
    manager = PluginManager(PLUGGY_PROJECT)
    for group in specs.ALL:
        manager.add_hookspecs(group)
    return manager
