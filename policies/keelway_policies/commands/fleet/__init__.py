"""`keelway fleet`: every project of the organisation at once."""

import click

from keelway_policies.commands.fleet import check, exceptions, impact, report, status, upgrade, uses


@click.group(
    commands=[
        status.status,
        check.check,
        exceptions.exceptions,
        uses.uses,
        impact.impact,
        upgrade.upgrade,
        report.report,
    ]
)
def fleet() -> None:
    """Check, upgrade and report on many repositories."""
