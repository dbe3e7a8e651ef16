"""The building blocks that Kedro gives to authors of commands."""

import subprocess
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from typing import Any

import click

from keelway.compat.api.utils_module import load_obj
from keelway.masking import mask


class KedroCliError(click.ClickException):
    VERBOSE_ERROR = False

    def format_message(self) -> str:
        return mask(self.message)

    def show(self, file: Any = None) -> None:
        if self.VERBOSE_ERROR:
            click.echo(mask("".join(traceback.format_exception(self))), err=True, nl=False)
        super().show(file)


class CommandCollection(click.CommandCollection):
    """Takes pairs of a title and groups. Of commands with one name, the first group's counts."""

    def __init__(self, *groups: tuple[str, Sequence[click.Group]]) -> None:
        super().__init__(sources=[group for _, titled in groups for group in titled])


class LazyGroup(click.Group):
    """`lazy_subcommands` gives the dotted path of each command that is imported when named."""

    def __init__(
        self, *args: Any, lazy_subcommands: dict[str, str] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.lazy_subcommands = lazy_subcommands or {}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *self.lazy_subcommands})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        path = self.lazy_subcommands.get(cmd_name)
        return load_obj(path) if path else super().get_command(ctx, cmd_name)


def call(cmd: list[str], **kwargs: Any) -> None:
    """Run a program. If it fails, the command ends with its status."""
    if status := subprocess.run(cmd, **kwargs).returncode:
        raise click.exceptions.Exit(status)


def python_call(module: str, arguments: Iterable[str], **kwargs: Any) -> None:
    call([sys.executable, "-m", module, *arguments], **kwargs)


def command_with_verbosity(group: click.Group, *args: Any, **kwargs: Any) -> Callable[..., Any]:
    """Like `group.command`, with a `--verbose` flag that adds a traceback to errors."""

    def remember(ctx: click.Context, param: click.Parameter, value: bool) -> bool:
        KedroCliError.VERBOSE_ERROR = value
        return value

    verbose = click.option(
        "--verbose", "-v", is_flag=True, callback=remember, help="Show tracebacks."
    )
    return lambda function: group.command(*args, **kwargs)(verbose(function))


def forward_command(
    group: click.Group, name: str | None = None, forward_help: bool = False
) -> Callable[..., Any]:
    """A command that gets what it does not know as `args`, to hand to another program."""
    settings = {
        "ignore_unknown_options": True,
        "help_option_names": [] if forward_help else ["-h", "--help"],
    }
    rest = click.argument("args", nargs=-1, type=click.UNPROCESSED)
    command = command_with_verbosity(group, name=name, context_settings=settings)
    return lambda function: command(rest(function))


def _check_module_importable(module_name: str) -> None:
    if find_spec(module_name) is None:
        raise KedroCliError(f"This command needs the module '{module_name}'. Install it.")
