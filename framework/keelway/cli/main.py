"""The root command, which imports a subcommand only when it is named or listed."""

from typing import Any

import click

from keelway import __version__
from keelway.cli.boundary import error_boundary
from keelway.errors import did_you_mean
from keelway.plugins.entry_points import PLATFORM, EntryPoint, entry_points, permitted_entry_points

_GROUP = "keelway.commands"
_FRAMEWORK_COMMANDS = (
    "catalog", "completion", "graph", "info", "package", "registry", "run", "runs", "schema",
    "server", "tenant",
)  # fmt: skip


class RootGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *_declared(entry_points(_GROUP))})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        entry = _declared(entry_points(_GROUP)).get(cmd_name)
        if entry and entry.distribution != PLATFORM:
            entry = _declared(permitted_entry_points(_GROUP)).get(cmd_name)
        return entry.load() if entry else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            ctx.fail(f"No such command '{args[0]}'.{did_you_mean(args[0], names)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {name: _summary(entry) for name, entry in _declared(entry_points(_GROUP)).items()}
        rows |= {name: command.get_short_help_str(70) for name, command in self.commands.items()}
        with formatter.section("Commands"):
            formatter.write_dl(sorted(rows.items()))

    def invoke(self, ctx: click.Context) -> Any:
        with error_boundary():
            return super().invoke(ctx)


def _declared(entries: list[EntryPoint]) -> dict[str, EntryPoint]:
    """Commands by name. A plugin's command replaces the platform's of the same name."""
    own = [
        EntryPoint(_GROUP, name, f"keelway.cli.commands.{name}:{name}", PLATFORM, __version__)
        for name in _FRAMEWORK_COMMANDS
    ]
    ordered = own + sorted(entries, key=lambda entry: entry.distribution != PLATFORM)
    return {entry.name: entry for entry in ordered}


def _summary(entry: EntryPoint) -> str:
    if entry.distribution != PLATFORM:
        return f"From the plugin {entry.distribution}."
    command: click.Command = entry.load()
    return command.get_short_help_str(70)


@click.group(cls=RootGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", prog_name="keelway")
def cli() -> None:
    """Create, run, check and upgrade data pipelines."""
