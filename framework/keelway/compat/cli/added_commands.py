"""Commands from a project's `cli.py` and from Kedro plugins. Each comes as a click group."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from keelway.cli.boundary import error_boundary
from keelway.cli.commands.run.flags import run
from keelway.cli.options import PROJECT_KEY, SESSION_KEY
from keelway.compat import current
from keelway.compat.api.session import KedroSession
from keelway.compat.api.startup import (
    ProjectMetadata,
    _get_project_metadata,
    configure_project,
    project_at,
)
from keelway.compat.plugin_lists import enabled_entry_points
from keelway.masking import mask
from keelway.plugins import EntryPoint
from keelway.plugins.entry_points import PluginError
from keelway.project import Project
from keelway.project.metadata import find_root

_KINDS = {"global": "global_commands", "project": "project_commands"}
_KINDS |= {kind: kind for kind in ("init", "line_magic", "hooks", "cli_hooks", "starters")}
ENTRY_POINT_GROUPS = {name: f"kedro.{kind}" for name, kind in _KINDS.items()}


def open_project(ctx: click.Context) -> ProjectMetadata | None:
    """Make the project around the working folder, if there is one, the current project."""
    root = find_root(Path.cwd())
    if root is None:
        return None
    current.bind(ctx.meta.setdefault(PROJECT_KEY, Project(root)))
    return _get_project_metadata(root)


def command_groups(
    disabled: Iterable[str] | None = None, *, likely: str = ""
) -> Iterator[tuple[str, click.Group]]:
    """Groups and their sources, in order of precedence. Each is imported when it is reached.

    A plugin with `likely` in its name comes before the others, which can take seconds to import.
    """
    kinds = ["global_commands"]
    if current.package_name:
        kinds.insert(0, "project_commands")
        module = f"{current.package_name}.cli"
        if find_spec(module) and isinstance(own := _cli_of(module), click.Group):
            yield module, own
    entries = enabled_entry_points(*kinds, disabled=disabled)
    for entry in sorted(entries, key=lambda entry: likely not in entry.distribution):
        if isinstance(group := _loaded(entry), click.Group):
            yield entry.distribution, group


def added_command(
    ctx: click.Context, name: str, disabled: Iterable[str] | None = None
) -> click.Command | None:
    found = (group.get_command(ctx, name) for _, group in command_groups(disabled, likely=name))
    return next(filter(None, found), None)


def load_entry_points(name: str) -> list[Any]:
    """What the plugins declare under one key of `ENTRY_POINT_GROUPS`."""
    return [item for item in map(_loaded, enabled_entry_points(_KINDS[name])) if item is not None]


def find_run_command(package_name: str) -> Callable[..., Any]:
    """The `run` command of an installed project, for its `__main__.py`."""
    if current.package_name != package_name:
        configure_project(package_name)
    outer = click.Context(click.Group(), help_option_names=["-h", "--help"])
    outer.meta[PROJECT_KEY], outer.meta[SESSION_KEY] = project_at(None), lambda _: KedroSession
    command = added_command(outer, "run") or run

    def main(*args: Any, **kwargs: Any) -> Any:
        with error_boundary() if kwargs.get("standalone_mode", True) else nullcontext():
            return command.main(*args, parent=outer, **kwargs)

    return main


def _cli_of(module: str) -> Any:
    return getattr(import_module(module), "cli", None)


def _loaded(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except PluginError as error:
        click.echo(f"{error} Its commands are left out.", err=True)
        return None
    except Exception as error:  # One broken plugin must not take the others' commands away.
        cause = mask(f"{type(error).__name__}: {error}")
        click.echo(f"Left out the plugin {entry.distribution}, which fails: {cause}", err=True)
        return None
