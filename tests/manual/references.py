"""Writes the command reference and the list of the public API: python -m tests.manual.references"""

import inspect
from functools import cached_property
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import click

from keelway.__main__ import cli

ROOT = Path(__file__).parents[2]
PUBLIC_MODULES = """
    keelway keelway.config keelway.errors keelway.hooks keelway.io keelway.logging keelway.pipeline
    keelway.project keelway.runner keelway.server keelway.session keelway.tenancy keelway.validation
    keelway_starters keelway_policies.findings
"""
PUBLIC_NAMES = ["keelway_policies.rules.registry:rule"]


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


def public_api():
    paths = [
        f"{name}:{item}" for name in PUBLIC_MODULES.split() for item in import_module(name).__all__
    ]
    things = {path: _find(path) for path in [*paths, *PUBLIC_NAMES]}
    # A class stands whole under its longest path, and by name alone under the others.
    homes = {id(things[path]): path for path in sorted(things, key=len, reverse=True)[::-1]}
    lines = ["# Written by `python -m tests.manual.references`. A released line may only grow."]
    for path, thing in things.items():
        lines += _described(path, thing) if homes[id(thing)] == path else [path]
    for group in ("keelway.datasets", "keelway.approved_hooks"):
        for entry in sorted(entry_points(group=group), key=lambda entry: entry.name):
            lines.append(f"[{group}] {entry.name}{_parameters(entry.load().__init__)}")
    return "\n".join(lines) + "\n"


def _find(path):
    module, _, name = path.partition(":")
    return getattr(import_module(module), name)


def _described(path, thing):
    if not inspect.isclass(thing):
        return [path + _parameters(thing)]
    own = [cls for cls in reversed(thing.__mro__) if cls.__module__.startswith("keelway")]
    members = {name: member for cls in own for name, member in vars(cls).items()}
    lines = [path + _parameters(members.get("__init__"))]
    for name, member in sorted(members.items()):
        member = getattr(member, "__func__", member)
        is_code = inspect.isfunction(member) or isinstance(member, property | cached_property)
        if is_code and not name.startswith("_"):
            lines.append(f"    .{name}{_parameters(member)}")
    return lines


def _parameters(function):
    """Names, kinds and which are optional. How types and defaults print varies with Python."""
    if not inspect.isfunction(function) or not function.__module__.startswith("keelway"):
        return ""
    plain = [
        it.replace(annotation=it.empty, default=it.empty if it.default is it.empty else ...)
        for it in inspect.signature(function).parameters.values()
        if it.name not in ("self", "cls")
    ]
    return str(inspect.Signature(plain)).replace("=Ellipsis", "=")


GENERATED = {"docs/cli.md": command_reference, "tests/manual/public_api.txt": public_api}

if __name__ == "__main__":
    for name, write in GENERATED.items():
        (ROOT / name).write_text(write(), encoding="utf-8")
