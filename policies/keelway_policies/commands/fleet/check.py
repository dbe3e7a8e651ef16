"""`keelway fleet check`."""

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
def check(path: str, style: str, jobs: int | None) -> None:
    """Run the gate everywhere, and check the data that teams share.

    Exit status: 0 clean, 1 findings at error level, 2 a repository could not be checked.
    """
    from keelway_policies.fleet.report.documents import check_document
    from keelway_policies.fleet.report.terminal import print_check

    document = check_document(run_survey(path, jobs, with_rollout=False))
    show(document, style, print_check)
    sys.exit(2 if document["problems"] else 0 if document["passed"] else 1)
