"""Writes the references of the commands and the Python API: python -m tests.manual.references"""

import inspect
from pathlib import Path

import click

from keelway.__main__ import cli
from tests.manual.python_api import Api, reference

ROOT = Path(__file__).parents[2]


def command_reference():
    lines = ["# Commands", "", "<!-- Written by `python -m tests.manual.references`. -->"]
    for path, command in _commands(cli, "keelway"):
        context = click.Context(command, info_name=path)
        usage = " ".join([path, *command.collect_usage_pieces(context)[1:]])
        lines += ["", f"## `{usage}`", "", inspect.cleandoc(command.help).replace("\b\n", "")]
        options = [it for it in command.params if isinstance(it, click.Option) and not it.hidden]
        if options:
            lines += ["", "| Option | Meaning |", "|---|---|"]
            lines += [_option_row(option, context) for option in options]
    return "\n".join(lines) + "\n"


def _commands(command, path):
    if not isinstance(command, click.Group):
        yield path, command
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from _commands(command.get_command(context, name), f"{path} {name}")


def _option_row(option, context):
    flags = ", ".join(sorted([*option.opts, *option.secondary_opts], key=len))
    value = "" if option.is_flag else f" {option.make_metavar(context).removesuffix(' RANGE')}"
    has_default = isinstance(option.default, str | int | float) and not option.is_flag
    default = f"Default: `{option.default}`." if has_default else None
    cells = f"`{flags}{value}`", " ".join(filter(None, [option.help, default]))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


GENERATED = {
    "docs/reference/cli.md": command_reference,
    "docs/reference/python-api.md": lambda: reference(Api(ROOT)),
}

if __name__ == "__main__":
    for name, write in GENERATED.items():
        (ROOT / name).write_text(write(), encoding="utf-8")
