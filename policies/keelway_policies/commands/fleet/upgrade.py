"""`keelway fleet upgrade`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys

import click

from keelway_policies.commands.fleet.options import (
    fleet_option,
    format_option,
    jobs_option,
    open_fleet,
    show,
    to_option,
)


@click.command()
@fleet_option
@to_option
@click.option("--dry-run", is_flag=True, help="Show the diffs. Push and open nothing.")
@click.option(
    "--max-open", type=click.IntRange(0), help="Open no more while this many requests are open."
)
@click.option(
    "--relock", is_flag=True, help="Refresh stale lock files with their tool, which can run code."
)
@click.option(
    "--verify",
    metavar="COMMAND",
    help="Run this in each upgraded project, which runs its code. A failure makes a draft.",
)
@format_option
@jobs_option
def upgrade(
    path: str,
    to: str | None,
    dry_run: bool,
    max_open: int | None,
    relock: bool,
    verify: str | None,
    style: str,
    jobs: int | None,
) -> None:
    """Open, update or merge one upgrade pull request in each repository.

    Safe to stop and to run again. Exit status: 0 all is well, 1 a repository needs a person.
    """
    from keelway_policies.fleet.job import Job, scratch_folder
    from keelway_policies.fleet.report.documents import outcome_row, upgrade_document
    from keelway_policies.fleet.report.terminal import print_outcome, print_upgrade_summary
    from keelway_policies.fleet.rollout.waves import Rollout

    repositories, policy = open_fleet(path)
    rows, needs_attention = [], False
    with scratch_folder() as scratch:
        job = Job(scratch, policy, repositories.login, to, verify, dry_run, relock)
        for outcome in Rollout(repositories, job, max_open).run(jobs):
            rows.append(outcome_row(outcome))
            needs_attention |= outcome.needs_attention
            if style == "text":
                print_outcome(rows[-1], dry_run=dry_run)
    show(upgrade_document(rows, dry_run=dry_run), style, print_upgrade_summary)
    sys.exit(1 if needs_attention else 0)
