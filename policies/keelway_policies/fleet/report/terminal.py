"""Prints the fleet's documents for a person."""

from collections import Counter
from collections.abc import Sequence

import click

from keelway.errors import listed
from keelway.graph.page import counted
from keelway.masking import mask
from keelway_policies.fleet.checkout import BRANCH
from keelway_policies.fleet.report.documents import Document

_COLOURS = {
    **dict.fromkeys(("up to date", "passed", "Passed"), "green"),
    **dict.fromkeys(("draft", "declined", "left alone", "behind", "warning"), "yellow"),
    **dict.fromkeys(("problem", "failed", "Failed", "error"), "red"),
    "request open": "cyan",
}
_MOST_STEPS = 5


def print_status(document: Document) -> None:
    _table(
        ("Project", "Team", "Platform", "Starter", "Gate", "Errors", "Warnings", "Upgrade", ""),
        [
            (
                *(row[key] or "-" for key in ("project", "team", "platform", "starter")),
                "failed" if row["errors"] else "passed",
                str(row["errors"]),
                str(row["warnings"]),
                row["upgrade"],
                _link(row["request"]) if row["upgrade"] != "up to date" else "",
            )
            for row in document["projects"]
        ],
    )
    print_problems(document)


def print_check(document: Document) -> None:
    findings = document["findings"]
    for it in sorted(findings, key=lambda finding: finding["severity"] == "error"):
        place = click.style(_plain(f"{it['repository']}: {it['path']}:{it['line']}"), bold=True)
        click.echo(f"{place}: {it['rule']} ({_cell(it['severity'])})\n  {_plain(it['message'])}\n")
    print_problems(document)
    levels = Counter(finding["severity"] for finding in findings)
    tally = ", ".join(counted(count, level) for level, count in sorted(levels.items()))
    unread = counted(len(document["problems"]), "repository", "repositories")
    click.echo(
        f"{_cell('Passed' if document['passed'] else 'Failed')}: {tally or 'no findings'} in "
        f"{counted(document['projects'], 'project')}."
        + (f" {unread} could not be checked." if document["problems"] else "")
    )


def print_impact(document: Document) -> None:
    writers = dict.fromkeys(f"{it['project']} (team {it['team']})" for it in document["writers"])
    written = f"is written by {', '.join(writers)}" if writers else "has no writer in the fleet"
    click.echo(_plain(f"{document['location']} {written}.") + "\n")
    if rows := document["downstream"]:
        _table(
            ("Distance", "Project", "Team", "Reads", "Then writes"),
            [
                (str(it["distance"]), it["project"], it["team"], it["reads"], _few(it["writes"]))
                for it in rows
            ],
        )
        projects, teams = (len({row[key] for row in rows}) for key in ("project", "team"))
        click.echo(f"\nDownstream: {counted(projects, 'project')} in {counted(teams, 'team')}.")
    else:
        click.echo("Nothing is downstream of it.")
    if incomplete := document["incomplete"]:
        note = f"Some datasets or pipelines of {listed(incomplete)} are known only in a run."
        click.echo(_plain(f"{note} They were not followed."))
    print_problems(document)


def print_outcome(row: Document, *, dry_run: bool) -> None:
    action = row["action"] and ("would be " if dry_run else "") + row["action"]
    notes = "; ".join(filter(None, (action, row["detail"], _link(row["request"]))))
    line = f"{_cell(row['upgrade'], 12)}  {_plain(row['repository'])}"
    click.echo(f"{line}  ({_plain(notes)})" if notes else line)
    for step in row["left_to_do"][:_MOST_STEPS]:
        click.echo(f"{'':16}to do: {_plain(step)}")
    if (more := len(row["left_to_do"]) - _MOST_STEPS) > 0:
        click.echo(f"{'':16}and {more} more")
    if row["diff"]:
        click.echo("\n".join(_plain(line.expandtabs()) for line in row["diff"].splitlines()) + "\n")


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
        text = _plain(f"{it['repository']}: {it['problem']}")
        click.echo(f"{_cell('problem')}: {text}", err=True)


def _link(request: Document | None) -> str:
    return "" if request is None else request["url"] or f"branch {BRANCH}"


def _few(names: list[str]) -> str:
    return f"{names[0]} and {len(names) - 1} more" if len(names) > 1 else "".join(names) or "-"


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Never wrapped or cut, so that a row can be searched for and a link can be clicked."""
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    for row in (heading, *rows):
        line = "  ".join(map(_cell, row, widths)).rstrip()
        click.echo(click.style(line, bold=True) if row is heading else line)


def _cell(text: str, width: int = 0) -> str:
    shown = click.style(text, _COLOURS[text]) if text in _COLOURS else _plain(text)
    return shown + " " * (width - len(text))


def _plain(text: str) -> str:
    """A repository's text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in mask(text))
