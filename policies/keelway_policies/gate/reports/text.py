"""For a person."""

from collections import Counter
from pathlib import Path

import click

from keelway_policies.findings import Finding, Severity
from keelway_policies.gate.results import GateResult

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}
_EXCUSED = {"waived": "waived", "baselined": "in the baseline"}


def render(result: GateResult, here: Path) -> str:
    findings = [group.finding for group in result.groups_from(here)]
    # Errors go last, where a terminal leaves them in view.
    blocks = [_block(finding) for finding in sorted(findings, key=lambda each: each.severity)]
    return "\n\n".join([*blocks, summary(result)])


def statistics(result: GateResult) -> str:
    """A line for each rule that found something, the most frequent first."""
    lines = []
    for name, counts in (by_rule := result.statistics).items():
        kinds = [
            _count(counts[level.label], level.label) for level in _COLOURS if counts[level.label]
        ]
        kinds += [f"{counts[kind]} {words}" for kind, words in _EXCUSED.items() if counts[kind]]
        lines.append(f"{counts.total():6}  {name:{max(map(len, by_rule))}}  {', '.join(kinds)}")
    return "\n\n".join(filter(None, ["\n".join(lines), summary(result)]))


def summary(result: GateResult) -> str:
    findings, projects = result.findings, result.projects
    levels = Counter(finding.severity for finding in findings)
    counts = [_count(levels[level], level.label) for level in _COLOURS if levels[level]]
    aside = {
        "fixed": sum(len(project.fixed) for project in projects),
        "waived": sum(len(project.waived) for project in projects),
        "in the baseline": sum(len(project.baselined) for project in projects),
        "fixable with --fix": sum(bool(finding.edits) for finding in findings),
    }
    notes = ", ".join(f"{number} {what}" for what, number in aside.items() if number)
    verdict = click.style(*(("Passed", "green") if result.passed else ("Failed", "red")), bold=True)
    return (
        f"{verdict}: {', '.join(counts) or 'no findings'} in {_count(len(projects), 'project')}"
        f"{f' ({notes})' if notes else ''}."
    )


def _block(finding: Finding) -> str:
    place = "".join(c if c.isprintable() else "?" for c in str(finding.position))
    level = "" if finding.severity is Severity.ERROR else f" ({finding.severity.label})"
    title = click.style(finding.rule + level, _COLOURS[finding.severity])
    lines = [f"{click.style(place, bold=True)}: {title}", finding.message, finding.fix]
    return "\n  ".join(filter(None, lines))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
