"""Every waiver and baseline of a fleet."""

import os
from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from keelway_policies.fleet.survey.ages import line_written
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.surveying import Survey
from keelway_policies.policy import Waiver


class Exemption(NamedTuple):
    """A waiver, or what one baseline holds of one rule."""

    rule: str
    projects: list[Project]
    #: How many findings it excuses today.
    findings: int
    since: date | None
    #: None for a baseline.
    waiver: Waiver | None = None
    #: Why it excuses nothing, if the policy says so.
    void: str = ""


def exemptions(survey: Survey) -> list[Exemption]:
    """Those that end soonest come first, and baselines, which have no end, last."""
    found = [*_of_platform(survey), *(it for each in survey.projects for it in _of_project(each))]
    return sorted(found, key=lambda it: it.waiver.expires if it.waiver else date.max)


def _of_project(project: Project) -> Iterator[Exemption]:
    waived = Counter(waiver for _, waiver in project.waived)
    for waiver in filter(lambda it: it.by_project, project.waivers):
        since, void = project.since.get(waiver), project.policy.why_void(waiver)
        yield Exemption(waiver.rule, [project], waived[waiver], since, waiver, void)
    baselined = Counter(finding.rule for finding in project.baselined)
    for rule in project.baseline_rules:
        void = "locked" if rule in project.policy.locked else ""
        yield Exemption(rule, [project], baselined[rule], project.since.get(rule), void=void)


def _of_platform(survey: Survey) -> Iterator[Exemption]:
    """Each is one row, with the projects that it names or that need it."""
    policy, file = survey.policy, Path(survey.policy.source)
    file = file / "policy.yml" if os.path.isdir(file) else file
    for waiver in policy.waivers:
        counts = {each: sum(it == waiver for _, it in each.waived) for each in survey.projects}
        projects = [
            each
            for each, count in counts.items()
            if count or (waiver.project != "*" and waiver in each.waivers)
        ]
        since = line_written(file, waiver.position.line) if os.path.isfile(file) else None
        total = sum(counts.values())
        yield Exemption(waiver.rule, projects, total, since, waiver, policy.why_void(waiver))
