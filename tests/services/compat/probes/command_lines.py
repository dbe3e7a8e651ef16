"""Every command, with each spelling of its flags."""

import json
from pathlib import Path

import click
import kedro

if hasattr(kedro, "__keelway__"):
    from keelway.__main__ import cli

    roots = [cli]
else:
    from kedro.framework.cli.cli import cli, global_commands, project_commands

    roots = [cli, global_commands, project_commands]


def spellings(command, path):
    for option in command.params:
        if isinstance(option, click.Option):
            yield from (f"{path} {flag}" for flag in option.opts)
    if isinstance(command, click.Group):
        ctx = click.Context(command)
        for name in command.list_commands(ctx):
            yield f"{path} {name}"
            yield from spellings(command.get_command(ctx, name), f"{path} {name}")


found = [line.strip() for root in roots for line in spellings(root, "")]
Path("observed.json").write_text(json.dumps(found))
