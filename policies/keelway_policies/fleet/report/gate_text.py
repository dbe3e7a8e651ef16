"""Prints for a person what the gate found in a fleet, and what was excused."""

from collections import Counter

import click

from keelway.errors import listed
from keelway.graph.page import counted
from keelway_policies.fleet.report.cells import cell, plain, table
from keelway_policies.fleet.report.documents import Document
from keelway_policies.fleet.report.terminal import print_problems


def print_check(document: Document) -> None:
    levels: Counter[str] = Counter()
    for it in sorted(document["findings"], key=lambda finding: finding["severity"] == "error"):
        levels[it["severity"]] += it["count"]
        place = click.style(plain(f"{it['repository']}: {it['path']}:{it['line']}"), bold=True)
        click.echo(f"{place}: {it['rule']} ({cell(it['severity'])})\n  {plain(it['message'])}\n")
    for it in document["excused"]:
        click.echo(plain(f"{it['project']}: {_excused(it)}"))
    if document["excused"]:
        click.echo("`keelway fleet exceptions` lists the waivers and baselines.\n")
    tally = ", ".join(counted(count, level) for level, count in sorted(levels.items()))
    aside = f" ({_excused(document)})" if document["excused"] else ""
    _verdict(
        document, f"{tally or 'no findings'} in {counted(document['projects'], 'project')}{aside}"
    )


def print_change(document: Document) -> None:
    for change in document["changes"]:
        title = plain(f"{change['project']} (team {change['team']})")
        click.echo(f"{click.style(title, bold=True)}: {change['effect']}")
        for it in change["findings"]:
            click.echo(plain(f"  {it['path']}:{it['line']}: {it['rule']}: {it['message']}"))
        if change["refuses"]:
            refusal = f"  {change['platform']} refuses a policy with {listed(change['refuses'])}."
            click.echo(plain(f"{refusal} Its gate and its runs would stop. Upgrade it first."))
        click.echo()
    if unknown := document["unknown_to_this_version"]:
        click.echo(
            plain(f"This Keelway does not know {listed(unknown)}. Check the spelling.") + "\n"
        )
    effects = Counter(change["effect"] for change in document["changes"])
    tally = "; ".join(f"{effect}: {count}" for effect, count in effects.items())
    _verdict(
        document, f"of {counted(document['projects'], 'project')}, {tally or 'none is affected'}"
    )


def print_exceptions(document: Document) -> None:
    rows = document["exceptions"]
    if rows:
        heading = ("Kind", "Rule", "Team", "Project", "Findings", "Age", "Ends", "Owner", "Reason")
        table(heading, [*map(_exception, rows)])
        click.echo()
    print_problems(document)
    kinds = Counter(row["kind"] for row in rows)
    baselines = {row["projects"][0] for row in rows if row["kind"] == "baseline"}
    click.echo(
        f"{counted(kinds['waiver'], 'waiver')} and {counted(len(baselines), 'baseline')} excuse "
        f"{counted(sum(row['findings'] for row in rows), 'finding')}."
    )


def _exception(row: Document) -> tuple[str, ...]:
    projects = row["projects"]
    return (
        "platform's waiver" if row["set_by"] == "platform" else row["kind"],
        row["rule"],
        row["team"] or "-",
        ", ".join(projects) if 0 < len(projects) < 4 else counted(len(projects), "project"),
        str(row["findings"]),
        "unknown" if row["age_days"] is None else counted(row["age_days"], "day"),
        (row["ends"] or "never") + (f" (void: {row['void']})" if row["void"] else ""),
        row["owner"] or "-",
        row["reason"],
    )


def _excused(counts: Document) -> str:
    kinds = {"waived": counts["waived"], "in the baseline": counts["baselined"]}
    return ", ".join(f"{number} {words}" for words, number in kinds.items() if number)


def _verdict(document: Document, result: str) -> None:
    print_problems(document)
    unread = counted(len(document["problems"]), "repository", "repositories")
    click.echo(
        f"{cell('Passed' if document['passed'] else 'Failed')}: {result}."
        + (f" {unread} could not be checked." if document["problems"] else "")
    )
