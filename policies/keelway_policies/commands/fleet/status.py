"""`keelway fleet status`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys

import click

from keelway_policies.commands.fleet.options import (
    fleet_option,
    format_option,
    jobs_option,
    run_survey,
    show,
    to_option,
)


@click.command()
@fleet_option
@to_option
@format_option
@jobs_option
def status(path: str, to: str | None, style: str, jobs: int | None) -> None:
    """Show each project's versions, gate result and pull request."""
    from keelway_policies.fleet.report.documents import status_document
    from keelway_policies.fleet.report.terminal import print_status

    survey = run_survey(path, jobs, with_rollout=True, to=to)
    show(status_document(survey), style, print_status)
    sys.exit(1 if survey.problems else 0)
