"""`keelway registry`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
import click

from keelway.cli.options import open_project, verbose_option
from keelway.cli.printing import echo_yaml


@click.group()
def registry() -> None:
    """Show the registered pipelines."""


@registry.command("list")
def list_pipelines() -> None:
    """List their names."""
    echo_yaml(sorted(open_project().pipelines()))


@registry.command()
@verbose_option
@click.argument("name", default="__default__")
def describe(name: str) -> None:
    """List the nodes of one, in the order that they run."""
    from keelway.session.run.selection import Selection

    nodes = Selection([name]).pipelines(open_project()).nodes
    echo_yaml({"Nodes": [f"{node.name} ({node.function_name})" for node in nodes]})
