"""`keelway starter`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from itertools import groupby
from pathlib import Path

import click


@click.group()
def starter() -> None:
    """Show the starters that projects can be created from."""


@starter.command("list")
def list_starters() -> None:
    """List the aliases that `keelway new --starter` takes."""

    from keelway_starters.aliases import aliases
    from keelway_starters.layers import Layer

    page = click.HelpFormatter(max_width=120)
    for package, named in groupby(aliases().items(), lambda item: item[1].distribution):
        rows = []
        for name, ((path, directory), _, _) in named:
            place = f"{path}, in {directory}" if directory else path
            rows.append((name, Layer(Path(path, directory or "")).description or place))
        with page.section(f"Starters from {package}"):
            page.write_dl(rows)
    click.echo(page.getvalue(), nl=False)
