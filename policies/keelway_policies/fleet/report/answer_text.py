"""Prints for a person the answers to questions about a fleet."""

import click

from keelway.errors import listed
from keelway.graph.page import counted
from keelway_policies.fleet.report.cells import cell, plain, table
from keelway_policies.fleet.report.documents import Document
from keelway_policies.fleet.report.terminal import print_problems
from keelway_policies.fleet.survey.facts import Gap


def print_uses(document: Document) -> None:
    if rows := document["uses"]:
        table(
            ("Project", "Team", "Kind", "Where", "What"),
            [(it["project"], it["team"], it["kind"], _where(it), it["detail"]) for it in rows],
        )
        click.echo()
    if doubts := document["cannot_tell"]:
        click.echo("Cannot tell:")
        table(
            ("Project", "Team", "Where", "Why"),
            [(it["project"], it["team"], _where(it), it["detail"]) for it in doubts],
        )
        click.echo()
    unclear = len({it["project"] for it in doubts})
    click.echo(
        plain(f"{document['query']} is used by {_tally(rows)}. ")
        + f"Cannot tell: {unclear}. Not used: {len(document['does_not_use'])}."
    )


def print_impact(document: Document) -> None:
    writers = document["writers"]
    names = dict.fromkeys(f"{it['project']} (team {it['team']}){_star(it)}" for it in writers)
    written = f"is written by {', '.join(names)}" if names else "has no writer in the fleet"
    click.echo(plain(f"{document['location']} {written}.") + "\n")
    way = "upstream" if "upstream" in document else "downstream"
    near, far = ("writes", "reads") if way == "upstream" else ("reads", "writes")
    if rows := document[way]:
        table(
            (
                "Distance",
                "Project",
                "Team",
                near.title(),
                "Then writes" if far == "writes" else "From",
            ),
            [
                (str(it["distance"]), it["project"], it["team"], it[near] + _star(it), place)
                for it in rows
                for place in it[far] or ["-"]
            ],
        )
        click.echo(f"\n{way.title()}: {_tally(rows)}.")
    else:
        click.echo(f"Nothing is {way} of it.")
    _print_limits(document, [*writers, *rows])


def print_tag(document: Document) -> None:
    rows = document["holders"]
    table(
        ("Project", "Team", "Dataset", "Where", "Gets it from"),
        [
            (it["project"], it["team"], it["dataset"], place, _source(it))
            for it in rows
            for place in it["locations"] or ["cannot tell" if it["is_stored"] else "in memory"]
        ],
    )
    if dropped := document["dropped"]:
        click.echo("\n" + plain(f"These state that they no longer hold {document['tag']}:"))
        table(
            ("Project", "Team", "Dataset", "Where", "Reason"),
            [
                (it["project"], it["team"], it["dataset"], _where(it), it["reason"] or "none given")
                for it in dropped
            ],
        )
    click.echo("\n" + plain(f"{document['tag']} can reach {_tally(rows)}."))
    _print_limits(document, rows)


def print_checkout(document: Document) -> None:
    for it in document["breaks"]:
        click.echo(f"{click.style(plain(_where(it)), bold=True)}: {it['change']}")
        click.echo(plain(f"  '{it['dataset']}' at {it['location']}: {it['detail']}."))
        for reader in it["readers"]:
            who = f"{reader['project']} (team {reader['team']})"
            click.echo(plain(f"  It is read by {who}, as '{reader['dataset']}'.{_star(reader)}"))
        click.echo()
    _print_limits(document, [reader for it in document["breaks"] for reader in it["readers"]])
    if teams := document["teams"]:
        result = f"the change affects data that other teams read. Agree on it with {listed(teams)}"
    elif document["unverified"]:
        result = f"a repository that could not be read may need {listed(document['unverified'])}"
    else:
        result = f"the change to {document['repository']} harms no known reader in another team"
    click.echo(f"{cell('Passed' if document['passed'] else 'Failed')}: {plain(result)}.")


def _print_limits(document: Document, rows: list[Document]) -> None:
    if any(map(_star, rows)):
        click.echo("* Joined by schema and table alone, since the server is unknown.")
    if gaps := document["not_followed"]:
        click.echo("Not followed:")
        for it in gaps:
            click.echo(plain(f"  {it['project']}: {Gap(it['dataset'], it['cause'])}"))
    print_problems(document)


def _source(row: Document) -> str:
    source = row["from"]
    return f"{source['project']}: {source['dataset']}{_star(row)}" if source else "its own tag"


def _star(row: Document) -> str:
    return "" if row["joined_by"] == "location" else " *"


def _where(row: Document) -> str:
    return f"{row['path']}:{row['line']}" if row["path"] else "-"


def _tally(rows: list[Document]) -> str:
    projects, teams = (len({row[key] for row in rows}) for key in ("project", "team"))
    return f"{counted(projects, 'project')} in {counted(teams, 'team')}"
