"""`keelway info`"""

import sys

import click

from keelway import __version__, kedro_names
from keelway.masking import mask
from keelway.plugins import install_source
from keelway.plugins.entry_points import PLATFORM, entry_points, permitted_entry_points

_KINDS = (
    "hooks", "cli_hooks", "commands", "project_commands", "global_commands", "init", "line_magic",
    "starters", "datasets", "rules", "contracts", "approved_hooks", "validators", "schemas",
)  # fmt: skip


@click.command()
def info() -> None:
    """Show the version, its source, and the installed plugins."""

    click.echo(f"Keelway {__version__}, from {mask(install_source() or 'an unknown source')}")
    click.echo(f"Python {sys.version.split()[0]}, at {sys.executable}")
    groups = kedro_names.both_spellings(*_KINDS)
    permitted = set(permitted_entry_points(*groups))
    plugins: dict[str, set[str]] = {}
    for entry in entry_points(*groups):
        if entry.distribution not in (PLATFORM, kedro_names.PACKAGE):
            state = "" if entry in permitted else ", not loaded"
            label = f"{entry.distribution} {entry.version}{state}"
            plugins.setdefault(label, set()).add(entry.group.partition(".")[2])
    click.echo("Plugins:" if plugins else "No plugins are installed.")
    for label, kinds in sorted(plugins.items()):
        click.echo(f"  {label}: {', '.join(sorted(kinds))}")
