"""`keelway fleet`: every project of the organisation at once."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from keelway_policies.fleet.documents import Document
    from keelway_policies.fleet.members import Roster
    from keelway_policies.fleet.survey import Survey
    from keelway_policies.policy import Policy

_fleet_file = click.option(
    "--fleet",
    "path",
    default="fleet.yml",
    envvar="KEELWAY_FLEET",
    show_default=True,
    metavar="FILE",
    help="The file that lists the repositories.",
)
_jobs = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1),
    help="Repositories at a time. Default: one a core, to 8.",
)
_to = click.option(
    "--to", metavar="REF", help="The starter revision to aim for. Default: the newest."
)
_format = click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    show_default=True,
)


@click.group()
def fleet() -> None:
    """Check, upgrade and report on many repositories."""


@fleet.command()
@_fleet_file
@_to
@_format
@_jobs
def status(path: str, to: str | None, style: str, jobs: int | None) -> None:
    """Show each project's versions, gate result and pull request."""
    from keelway_policies.fleet.documents import status_document
    from keelway_policies.fleet.terminal import print_status

    survey = _survey(path, jobs, with_rollout=True, to=to)
    _show(status_document(survey), style, print_status)
    sys.exit(1 if survey.problems else 0)


@fleet.command()
@_fleet_file
@_format
@_jobs
def check(path: str, style: str, jobs: int | None) -> None:
    """Run the gate everywhere, and check the data that teams share.

    Exit status: 0 clean, 1 findings at error level, 2 a repository could not be checked.
    """
    from keelway_policies.fleet.documents import check_document
    from keelway_policies.fleet.terminal import print_check

    document = check_document(_survey(path, jobs, with_rollout=False))
    _show(document, style, print_check)
    sys.exit(2 if document["problems"] else 0 if document["passed"] else 1)


@fleet.command()
@click.argument("location")
@_fleet_file
@_format
@_jobs
def impact(location: str, path: str, style: str, jobs: int | None) -> None:
    """List who is downstream of a file, a folder or a bucket."""
    import os

    from keelway_policies.fleet.documents import impact_document
    from keelway_policies.fleet.locations import canonical
    from keelway_policies.fleet.terminal import print_impact

    survey = _survey(path, jobs, with_rollout=False)
    _show(impact_document(survey, canonical(location, os.getcwd())), style, print_impact)
    sys.exit(1 if survey.problems else 0)


@fleet.command()
@_fleet_file
@_to
@click.option("--dry-run", is_flag=True, help="Show the diffs. Push and open nothing.")
@click.option(
    "--max-open", type=click.IntRange(0), help="Open no more while this many requests are open."
)
@click.option(
    "--verify",
    metavar="COMMAND",
    help="Run this in each upgraded project, which runs its code. A failure makes a draft.",
)
@_format
@_jobs
def upgrade(
    path: str,
    to: str | None,
    dry_run: bool,
    max_open: int | None,
    verify: str | None,
    style: str,
    jobs: int | None,
) -> None:
    """Open or update one upgrade pull request in each repository.

    Safe to stop and to run again. Exit status: 0 all is well, 1 a repository needs a person.
    """
    from keelway_policies.fleet.documents import outcome_row, upgrade_document
    from keelway_policies.fleet.job import Job, scratch_folder
    from keelway_policies.fleet.rollout import Rollout
    from keelway_policies.fleet.terminal import print_outcome, print_upgrade_summary

    roster, policy = _open(path)
    rows, needs_attention = [], False
    with scratch_folder() as scratch:
        job = Job(scratch, policy, roster.login, to, verify, dry_run)
        for outcome in Rollout(roster, job, max_open).run(jobs):
            rows.append(outcome_row(outcome))
            needs_attention |= outcome.needs_attention
            if style == "text":
                print_outcome(rows[-1], dry_run=dry_run)
    _show(upgrade_document(rows, dry_run=dry_run), style, print_upgrade_summary)
    sys.exit(1 if needs_attention else 0)


@fleet.command()
@_fleet_file
@click.option(
    "--output",
    "-o",
    type=click.File("w", encoding="utf-8", lazy=True),
    default="fleet-report.html",
    show_default=True,
)
@_to
@_jobs
def report(path: str, output: Any, to: str | None, jobs: int | None) -> None:
    """Write one HTML page on the state of the fleet."""
    from keelway_policies.fleet.documents import status_document
    from keelway_policies.fleet.report import report_page
    from keelway_policies.fleet.terminal import print_problems

    survey = _survey(path, jobs, with_rollout=True, to=to)
    output.write(report_page(survey))
    print_problems(status_document(survey))
    click.echo(f"Wrote {output.name}.", err=True)


def _open(path: str) -> "tuple[Roster, Policy]":
    from pathlib import Path

    from keelway_policies.fleet.fleet_file import read_fleet
    from keelway_policies.fleet.members import Roster
    from keelway_policies.policy import load_policy

    listed = read_fleet(Path(path))
    policy = load_policy(listed.policy)
    return Roster(listed), policy


def _survey(path: str, jobs: int | None, *, with_rollout: bool, to: str | None = None) -> "Survey":
    from keelway_policies.fleet.job import Job, scratch_folder
    from keelway_policies.fleet.survey import survey

    roster, policy = _open(path)
    with scratch_folder() as scratch:
        return survey(
            roster, Job(scratch, policy, roster.login, to), jobs, with_rollout=with_rollout
        )


def _show(document: "Document", style: str, print_text: "Callable[[Document], None]") -> None:
    import json

    from keelway.masking import mask_values

    if style == "json":
        click.echo(json.dumps(mask_values(document), indent=2))
    else:
        print_text(document)
