"""`keelway fleet check`."""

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
@click.option("--policy", metavar="PATH_OR_URL", help="In place of the fleet file's policy.")
@click.option(
    "--against",
    metavar="PATH_OR_URL",
    help="The policy of today. Show only what a change from it to --policy would do.",
)
@format_option
@jobs_option
def check(path: str, policy: str | None, against: str | None, style: str, jobs: int | None) -> None:
    """Run the gate everywhere, and check the data that teams share.

    Exit status: 0 clean, 1 findings at error level or, with --against, new ones, 2 a repository
    could not be checked.
    """
    from keelway_policies.fleet.report.documents import change_document, check_document
    from keelway_policies.fleet.report.gate_text import print_change, print_check
    from keelway_policies.policy import load_policy

    old = load_policy(against) if against else None
    survey = run_survey(path, jobs, with_rollout=False, policy_source=policy, against=old)
    document = change_document(survey, old) if old else check_document(survey)
    show(document, style, print_change if old else print_check)
    sys.exit(2 if document["problems"] else 0 if document["passed"] else 1)
