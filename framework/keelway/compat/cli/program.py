"""The `keelway` program: the root command, with the alias on and Kedro's plugins let in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from keelway.cli import main as framework
from keelway.cli.boundary import error_boundary
from keelway.compat import alias, current
from keelway.compat.cli.compat import compat
from keelway.compat.cli.notebooks import ipython, jupyter
from keelway.compat.plugin_lists import declared_entry_points, enabled_entry_points

# Kedro's own commands, which its plugins may replace or watch. Keelway's other commands import
# neither plugins nor project code: `check` and `fleet` must be safe on any repository.
_ANYWHERE = frozenset({"info", "new", "starter"})
_IN_A_PROJECT = frozenset(
    {"catalog", "ipython", "jupyter", "package", "pipeline", "registry", "run", "server"}
)
_COMMAND_KINDS = ("global_commands", "project_commands")
_ADDED = "keelway.added_command"


class Program(framework.RootGroup):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["keelway.args"] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        args = ctx.meta["keelway.args"]
        name = args[0] if args else ""
        is_ours = name in self.list_commands(ctx)
        if not _may_be_extended(name, is_ours):
            return super().invoke(ctx)
        from keelway.compat.api.startup import start_logging
        from keelway.compat.cli import added_commands as added

        with error_boundary():
            ctx.obj = None if name in _ANYWHERE else added.open_project(ctx)
            for entry in enabled_entry_points("init"):
                entry.load()()
            # Turning a plugin's hooks off does not take its own commands away.
            ctx.meta[_ADDED] = added.added_command(ctx, name, None if is_ours else ())
            if ctx.meta[_ADDED] and current.project:
                start_logging(current.project)
            with _cli_hooks(ctx.obj, args):
                return super().invoke(ctx)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if command := ctx.meta.get(_ADDED):
            return args[0], command, args[1:]
        return super().resolve_command(ctx, args)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if names := {entry.distribution for entry in declared_entry_points(*_COMMAND_KINDS)}:
            formatter.write_paragraph()
            plugins = ", ".join(sorted(names))
            formatter.write_text(f"`keelway compat commands` lists those of {plugins}.")


def _may_be_extended(name: str, is_ours: bool) -> bool:
    if is_ours and name not in _ANYWHERE | _IN_A_PROJECT:
        return False
    if declared_entry_points(*_COMMAND_KINDS, "init", "cli_hooks"):
        return True
    return name not in _ANYWHERE and _project_has_commands()


def _project_has_commands() -> bool:
    from pathlib import Path

    from keelway.errors import ProjectError
    from keelway.project.metadata import find_root, read_metadata

    try:
        metadata = read_metadata(find_root(Path.cwd()) or Path.cwd())
    except ProjectError:
        return False  # The command says what is wrong, if it needs a project at all.
    module = metadata.source_dir.joinpath(*metadata.package_name.split("."), "cli")
    return module.is_dir() or module.with_suffix(".py").is_file()


@contextmanager
def _cli_hooks(metadata: Any, args: list[str]) -> Iterator[None]:
    from keelway.compat.cli.hooks import get_cli_hook_manager

    hooks = get_cli_hook_manager().hook
    hooks.before_command_run(project_metadata=metadata, command_args=args)
    status: object = 1
    try:
        yield
        status = 0
    except SystemExit as error:
        status = error.code or 0
        raise
    except (click.ClickException, click.exceptions.Exit) as error:
        status = error.exit_code
        raise
    finally:
        hooks.after_command_run(project_metadata=metadata, command_args=args, exit_code=status)


cli = Program(
    "keelway",
    [compat, ipython, jupyter],
    params=framework.cli.params,
    help=framework.cli.help,
    context_settings=framework.cli.context_settings,
)


def main() -> None:
    with error_boundary():
        alias.install()
    current.follow_sessions()
    cli.main(prog_name="keelway")
