"""`keelway runs`"""

import click

from keelway.cli.commands.runs.listing import list_runs, report
from keelway.cli.commands.runs.showing import diff, show
from keelway.cli.commands.runs.undoing import prune, rollback


@click.group(commands=[list_runs, show, diff, report, rollback, prune])
def runs() -> None:
    """Show the history of runs, and take one back."""
