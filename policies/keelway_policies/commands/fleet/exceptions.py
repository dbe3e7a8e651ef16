"""`keelway fleet exceptions`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys

import click

from keelway_policies.commands.fleet.options import (
    fleet_option,
    format_option,
    jobs_option,
    run_survey,
    show,
)


@click.command()
@fleet_option
@format_option
@jobs_option
def exceptions(path: str, style: str, jobs: int | None) -> None:
    """List each waiver and baseline, with its rule, team, reason, age and end."""
    from keelway_policies.fleet.report.documents import exceptions_document
    from keelway_policies.fleet.report.gate_text import print_exceptions

    survey = run_survey(path, jobs, with_rollout=False, with_ages=True)
    show(exceptions_document(survey), style, print_exceptions)
    sys.exit(1 if survey.problems else 0)
