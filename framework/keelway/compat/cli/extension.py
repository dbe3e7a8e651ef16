"""Runs one command with Kedro's plugins, and the project's own `cli.py`, let in."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from keelway.compat import current
from keelway.compat.api.startup import start_logging
from keelway.compat.cli.added_commands import added_command, open_project
from keelway.compat.cli.hooks import get_cli_hook_manager
from keelway.compat.plugin_lists import enabled_entry_points
from keelway.kedro_names import GLOBAL_COMMANDS


@contextmanager
def extended(ctx: click.Context, args: list[str], is_ours: bool) -> Iterator[click.Command | None]:
    """Gives the command that takes the place of Keelway's own, if there is one."""
    name = args[0] if args else ""
    ctx.obj = None if name in GLOBAL_COMMANDS else open_project(ctx)
    for entry in enabled_entry_points("init"):
        entry.load()()
    # Turning a plugin's hooks off does not take its own commands away.
    command = added_command(ctx, name, None if is_ours else ())
    if command and current.project:
        start_logging(current.project)
    hooks = get_cli_hook_manager().hook
    hooks.before_command_run(project_metadata=ctx.obj, command_args=args)
    status: object = 1
    try:
        yield command
        status = 0
    except SystemExit as error:
        status = error.code or 0
        raise
    except (click.ClickException, click.exceptions.Exit) as error:
        status = error.exit_code
        raise
    finally:
        hooks.after_command_run(project_metadata=ctx.obj, command_args=args, exit_code=status)
