from pluggy import HookimplMarker, PluginManager

from keelway.hooks import specs
from keelway.kedro_names import PLUGGY_PROJECT

hook_impl = HookimplMarker(PLUGGY_PROJECT)
"""Marks a method as a hook. The method's name says when it is called.

It may leave out the arguments that it does not need. List an instance in `HOOKS` in `settings.py`.

Example:
    class Announce:
        @hook_impl
        def before_node_run(self, node):
            print("Starting", node.name)
"""


def create_hook_manager() -> PluginManager:
    """A manager that knows every hook and has no implementation registered."""
    manager = PluginManager(PLUGGY_PROJECT)
    for group in specs.ALL:
        manager.add_hookspecs(group)
    return manager
