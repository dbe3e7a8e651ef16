"""`keelway fleet impact`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import os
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
@click.argument("location")
@fleet_option
@format_option
@jobs_option
def impact(location: str, path: str, style: str, jobs: int | None) -> None:
    """List who is downstream of a file, a folder or a bucket."""

    from keelway_policies.fleet.report.documents import impact_document
    from keelway_policies.fleet.report.terminal import print_impact
    from keelway_policies.fleet.survey.locations import canonical

    survey = run_survey(path, jobs, with_rollout=False)
    show(impact_document(survey, canonical(location, os.getcwd())), style, print_impact)
    sys.exit(1 if survey.problems else 0)
