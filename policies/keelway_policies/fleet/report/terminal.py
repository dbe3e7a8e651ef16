"""Prints the fleet's documents for a person."""

from collections import Counter

import click

from keelway.graph.page import counted
from keelway_policies.fleet.checkout import BRANCH
from keelway_policies.fleet.report.cells import cell, plain, table
from keelway_policies.fleet.report.documents import Document

_MOST_STEPS = 5


def print_status(document: Document) -> None:
    table(
        (
            "Project",
            "Team",
            "Platform",
            "Starter",
            "Gate",
            "Errors",
            "Warnings",
            "Waived",
            "Baselined",
            "Upgrade",
            "",
        ),
        [
            (
                *(row[key] or "-" for key in ("project", "team", "platform", "starter")),
                "failed" if row["errors"] else "passed",
                *(str(row[key]) for key in ("errors", "warnings", "waived", "baselined")),
                row["upgrade"],
                _link(row["request"]) if row["upgrade"] != "up to date" else "",
            )
            for row in document["projects"]
        ],
    )
    for row in document["projects"]:
        notes = [f"the check '{name}' failed on its request" for name in row["failed_checks"]]
        for note in (*notes, *(f"drifted at {each}" for each in row["lacks"])):
            click.echo(plain(f"{row['project']}: {note}"))
    print_problems(document)


def print_outcome(row: Document, *, dry_run: bool) -> None:
    action = row["action"] and ("would be " if dry_run else "") + row["action"]
    notes = "; ".join(filter(None, (action, row["detail"], _link(row["request"]))))
    line = f"{cell(row['upgrade'], 12)}  {plain(row['repository'])}"
    click.echo(f"{line}  ({plain(notes)})" if notes else line)
    for step in row["left_to_do"][:_MOST_STEPS]:
        click.echo(f"{'':16}to do: {plain(step)}")
    if (more := len(row["left_to_do"]) - _MOST_STEPS) > 0:
        click.echo(f"{'':16}and {more} more")
    if row["diff"]:
        click.echo("\n".join(plain(line.expandtabs()) for line in row["diff"].splitlines()) + "\n")


def print_upgrade_summary(document: Document) -> None:
    rows = document["repositories"]
    stages = Counter(row["upgrade"] for row in rows)
    actions = Counter(row["action"] for row in rows if row["action"])
    done = ", ".join(f"{count} {action}" for action, count in actions.items())
    click.echo(
        f"\n{counted(len(rows), 'repository', 'repositories')}: "
        f"{', '.join(f'{stage} {count}' for stage, count in stages.most_common())}. "
        + (f"Requests: {done}." if done and not document["dry_run"] else "Nothing was changed.")
    )


def print_problems(document: Document) -> None:
    for it in document["problems"]:
        text = plain(f"{it['repository']}: {it['problem']}")
        click.echo(f"{cell('problem')}: {text}", err=True)


def _link(request: Document | None) -> str:
    return "" if request is None else request["url"] or f"branch {BRANCH}"
