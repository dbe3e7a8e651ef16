"""Folds the repeats of one cause into one finding with a count."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from keelway.errors import listed
from keelway_policies.findings import Finding

_FEWEST_FOLDED = 4
_PLACES_SHOWN = 5


class Group(NamedTuple):
    #: What is shown: the only member, or the first with a message that speaks for all.
    finding: Finding
    members: list[Finding]


def folded(findings: Iterable[Finding]) -> list[Group]:
    """In the order of their first members. A few repeats read better one by one."""
    findings = list(findings)
    by_cause: dict[object, list[Finding]] = {}
    for finding in findings:
        by_cause.setdefault(_cause(finding), []).append(finding)
    groups = []
    for finding in findings:
        members = by_cause[_cause(finding)]
        if len(members) < _FEWEST_FOLDED:
            groups.append(Group(finding, [finding]))
        elif finding is members[0]:
            groups.append(Group(replace(finding, message=_message(members)), members))
    return groups


def _cause(finding: Finding) -> object:
    return finding.rule, finding.severity, finding.cause or finding.message, finding.fix


def _message(members: list[Finding]) -> str:
    subjects = {each.subject for each in members}
    which = listed(subjects, _PLACES_SHOWN)
    if len(subjects) < len(members):
        which = ", ".join(str(each.position) for each in members[:_PLACES_SHOWN])
        which += f" and {len(members) - _PLACES_SHOWN} more" * (len(members) > _PLACES_SHOWN)
        which = "".join(filter(str.isprintable, which))
    return f"{members[0].cause or members[0].message} There are {len(members)}: {which}."
