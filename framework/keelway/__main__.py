"""The `keelway` program: the root command, with Kedro's projects and plugins let in.

`compat` is imported only for what needs it, so a project that knows nothing of Kedro loads none.
"""

import gc
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from keelway import kedro_names
from keelway.cli import main as framework
from keelway.cli.boundary import error_boundary
from keelway.cli.options import PROJECT_KEY, SESSION_KEY
from keelway.errors import ProjectError
from keelway.plugins import alias, entry_points

if TYPE_CHECKING:
    from keelway.project import Project
    from keelway.session import Session

__all__ = ["cli", "main", "run_package"]

_ADDED = "keelway.added_command"


class Program(framework.RootGroup):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["keelway.args"], ctx.meta[SESSION_KEY] = list(args), _session_class
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        args = ctx.meta["keelway.args"]
        name = args[0] if args else ""
        is_ours = name in self.list_commands(ctx)
        if not _may_be_extended(name, is_ours):
            return super().invoke(ctx)
        from keelway.compat.cli.extension import extended

        with error_boundary(), extended(ctx, args, is_ours) as ctx.meta[_ADDED]:
            return super().invoke(ctx)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if command := ctx.meta.get(_ADDED):
            return args[0], command, args[1:]
        return super().resolve_command(ctx, args)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if plugins := ", ".join(_plugins(*kedro_names.COMMAND_GROUPS)):
            formatter.write_paragraph()
            formatter.write_text(f"`keelway compat commands` lists those of {plugins}.")


def _plugins(*kinds: str) -> list[str]:
    declared = entry_points(*kedro_names.both_spellings(*kinds))
    return sorted({entry.distribution for entry in declared} - kedro_names.NEVER_LOADED)


def _may_be_extended(name: str, is_ours: bool) -> bool:
    """Keelway's other commands import neither plugins nor project code: `check` and `fleet` must
    be safe on any repository."""
    if is_ours and name not in kedro_names.GLOBAL_COMMANDS | kedro_names.PROJECT_COMMANDS:
        return False
    if _plugins(*kedro_names.COMMAND_GROUPS, "init", "cli_hooks"):
        return True
    return name not in kedro_names.GLOBAL_COMMANDS and _project_has_commands()


def _project_has_commands() -> bool:
    from keelway.project.metadata import find_root, read_metadata  # `--help` needs no project.

    try:
        metadata = read_metadata(find_root(Path.cwd()) or Path.cwd())
    except ProjectError:
        return False  # The command says what is wrong, if it needs a project at all.
    module = metadata.source_dir.joinpath(*metadata.package_name.split("."), "cli")
    return module.is_dir() or module.with_suffix(".py").is_file()


def _session_class(project: "Project") -> "type[Session] | None":
    """Called once the project's settings are imported."""
    if not (project.is_kedro or kedro_names.PACKAGE in sys.modules):
        return None
    from keelway.compat.api.session import KedroSession

    return KedroSession


cli = Program(
    "keelway",
    params=framework.cli.params,
    help=framework.cli.help,
    context_settings=framework.cli.context_settings,
)


def _import_without_collecting(module: str) -> None:
    """Our modules hold no garbage. Searching them for it took a tenth of a short run."""
    gc.disable()
    import_module(module)
    gc.freeze()
    gc.enable()


def main() -> None:
    with error_boundary():
        alias.install()
    if sys.argv[1:2] == ["run"]:
        _import_without_collecting("keelway.cli.commands.run.execute")
    cli.main(prog_name="keelway")


def run_package(
    package_name: str, args: Sequence[str] | None = None, *, standalone_mode: bool = False
) -> Any:
    """`keelway run` for an installed project. Config and data start at the working folder.

    Args:
        package_name: The project's package.
        args: The flags of `keelway run`. By default, those that the program was started with.
        standalone_mode: Print an error and exit, as a command does. Otherwise the run's outputs
            are returned, and an error is raised.
    """
    from importlib.util import find_spec

    from keelway.cli.commands.run.flags import run
    from keelway.project import Project

    options = {"prog_name": f"python -m {package_name}", "standalone_mode": standalone_mode}
    with error_boundary() if standalone_mode else nullcontext():
        alias.install()
        if find_spec(f"{package_name}.cli"):
            from keelway.compat.cli.added_commands import find_run_command

            return find_run_command(package_name)(args, **options)
        outer = click.Context(click.Group(), help_option_names=["-h", "--help"])
        outer.meta[PROJECT_KEY] = Project(package_name=package_name)
        outer.meta[SESSION_KEY] = _session_class
        return run.main(args, parent=outer, **options)  # type: ignore[call-overload]


if __name__ == "__main__":
    main()
