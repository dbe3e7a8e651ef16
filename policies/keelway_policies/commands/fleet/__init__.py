"""`keelway fleet`: every project of the organisation at once."""

import click

from keelway_policies.commands.fleet import check, exceptions, impact, report, status, upgrade


@click.group(
    commands=[
        status.status,
        check.check,
        exceptions.exceptions,
        impact.impact,
        upgrade.upgrade,
        report.report,
    ]
)
def fleet() -> None:
    """Check, upgrade and report on many repositories."""
