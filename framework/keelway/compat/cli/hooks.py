"""Hooks that plugins put around a command."""

from functools import cache
from typing import Any

from pluggy import HookimplMarker, HookspecMarker, PluginManager

from keelway.compat.api.hooks_manager import _register_hooks
from keelway.compat.plugin_lists import enabled_entry_points

CLI_HOOK_NAMESPACE = "kedro_cli"
cli_hook_spec = HookspecMarker(CLI_HOOK_NAMESPACE)
cli_hook_impl = HookimplMarker(CLI_HOOK_NAMESPACE)


class CLICommandSpecs:
    @cli_hook_spec
    def before_command_run(self, project_metadata: Any, command_args: list[str]) -> None:
        """`project_metadata` is None outside a project."""

    @cli_hook_spec
    def after_command_run(
        self, project_metadata: Any, command_args: list[str], exit_code: int
    ) -> None:
        """Called whether the command succeeded or failed."""


class CLIHooksManager(PluginManager):
    def __init__(self) -> None:
        super().__init__(CLI_HOOK_NAMESPACE)
        self.add_hookspecs(CLICommandSpecs)
        _register_hooks(self, [entry.load() for entry in enabled_entry_points("cli_hooks")])


@cache
def get_cli_hook_manager() -> CLIHooksManager:
    return CLIHooksManager()
