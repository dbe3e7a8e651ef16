"""`keelway fleet check`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys
from pathlib import Path

import click

from keelway_policies.commands.fleet.options import (
    fleet_option,
    format_option,
    jobs_option,
    run_survey,
    show,
    tenants_option,
)


@click.command()
@fleet_option
@click.option("--policy", metavar="PATH_OR_URL", help="In place of the fleet file's policy.")
@click.option(
    "--against",
    metavar="PATH_OR_URL",
    help="The policy of today. Show only what a change from it to --policy would do.",
)
@click.option(
    "--with",
    "checkout",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="PATH",
    help="A team's checkout. Show only what its change would do to data that other teams read.",
)
@click.option(
    "--repository",
    metavar="NAME",
    help="The repository that --with replaces. Default: the one that it was cloned from.",
)
@tenants_option
@format_option
@jobs_option
def check(
    path: str,
    policy: str | None,
    against: str | None,
    checkout: Path | None,
    repository: str | None,
    tenants: str | None,
    style: str,
    jobs: int | None,
) -> None:
    """Run the gate everywhere, and check the data that teams share.

    Exit status: 0 clean, 1 findings at error level or, with --against, new ones or, with --with,
    harm to another team, 2 a repository could not be checked.
    """
    if checkout and against:
        raise click.UsageError("Try one change at a time: give --with or --against.")
    if repository and not checkout:
        raise click.UsageError("--repository names what --with replaces. Give --with PATH too.")
    if checkout:
        from keelway_policies.fleet.report.answer_text import print_checkout
        from keelway_policies.fleet.report.answers import checkout_document
        from keelway_policies.fleet.survey.surveying import read_checkout

        survey = run_survey(path, jobs, with_rollout=False, policy_source=policy, tenants=tenants)
        document = checkout_document(survey, *read_checkout(survey, checkout, repository))
        show(document, style, print_checkout)
        sys.exit(0 if document["passed"] else 1 if document["breaks"] else 2)

    from keelway_policies.fleet.report.documents import change_document, check_document
    from keelway_policies.fleet.report.gate_text import print_change, print_check
    from keelway_policies.policy import load_policy

    old = load_policy(against) if against else None
    survey = run_survey(
        path, jobs, with_rollout=False, policy_source=policy, against=old, tenants=tenants
    )
    document = change_document(survey, old) if old else check_document(survey)
    show(document, style, print_change if old else print_check)
    sys.exit(2 if document["problems"] else 0 if document["passed"] else 1)
