"""Commands from a project's `cli.py` and from Kedro plugins. Each comes as a click group."""

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from keelway.compat import current
from keelway.compat.plugin_lists import enabled_entry_points
from keelway.compat.startup import ProjectMetadata, bootstrap_project
from keelway.masking import mask
from keelway.plugins import EntryPoint
from keelway.project.metadata import find_root

_KINDS = {"global": "global_commands", "project": "project_commands"}
_KINDS |= {kind: kind for kind in ("init", "line_magic", "hooks", "cli_hooks", "starters")}
ENTRY_POINT_GROUPS = {name: f"kedro.{kind}" for name, kind in _KINDS.items()}


def open_project() -> ProjectMetadata | None:
    """Make the project around the working folder, if there is one, the current project."""
    root = find_root(Path.cwd())
    return bootstrap_project(root) if root else None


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
    from keelway.cli.run import run
    from keelway.compat.packaged import PackagedRun
    from keelway.compat.project_globals import configure_project

    if current.package_name != package_name:
        configure_project(package_name)
    return PackagedRun(added_command(click.Context(run), "run") or run)


def _cli_of(module: str) -> Any:
    return getattr(import_module(module), "cli", None)


def _loaded(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except Exception as error:
        cause = mask(f"{type(error).__name__}: {error}")
        click.echo(f"Left out the plugin {entry.distribution}, which fails: {cause}", err=True)
        return None
