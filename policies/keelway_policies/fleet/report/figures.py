"""The numbers in the report."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from statistics import median
from typing import NamedTuple

from keelway.graph.page import counted, duration, name_order
from keelway_policies.findings import Severity
from keelway_policies.fleet.rollout.stages import Stage
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.surveying import Survey, Surveyed

STAGE_TONES = {
    Stage.CURRENT: "good",
    Stage.OPEN: "info",
    Stage.DRAFT: "warn",
    Stage.TAKEN_OVER: "taken",
    Stage.DECLINED: "declined",
    Stage.DRIFTED: "warn",
    Stage.BEHIND: "idle",
    Stage.PROBLEM: "bad",
}


class Measure(NamedTuple):
    """Something that every project should do. `opposite` names those that do not."""

    title: str
    opposite: str
    is_met: Callable[[Project], bool]


MEASURES = {
    "unsupported": Measure(
        "On a supported Keelway", "Not on a supported Keelway", lambda it: it.is_supported
    ),
    "failing": Measure("Pass the gate", "Fail the gate", lambda it: not it.count(Severity.ERROR)),
    "excused": Measure(
        "Pass with no exception",
        "Fail, or need an exception",
        lambda it: not (it.count(Severity.ERROR) or it.waived or it.baselined),
    ),
    "unvalidated": Measure("Have validators", "Have no validator", lambda it: it.has_validators),
    "by-hand": Measure(
        "Use find_pipelines", "Do not use find_pipelines", lambda it: it.finds_pipelines
    ),
}


class Metric(NamedTuple):
    title: str
    value: str
    note: str
    share: float | None = None
    # Its name in MEASURES.
    key: str = ""


class RuleCount(NamedTuple):
    """A rule's findings. The projects and teams that have the most come first."""

    name: str
    severity: Severity
    findings: int
    projects: list[tuple[Project, int]]
    teams: list[tuple[str, int]]


def is_unread(repository: Surveyed) -> bool:
    """It counts against every share, or a team could raise the figures by breaking a file."""
    return bool(repository.problem and repository.problem.can_pass and not repository.projects)


def golden_path(survey: Survey) -> list[Metric]:
    projects, unread = survey.projects, sum(map(is_unread, survey.repositories))

    def share(key: str, measure: Measure) -> Metric:
        count, total = sum(map(measure.is_met, projects)), len(projects) + unread
        if not projects:
            return Metric(measure.title, "n/a", "no project could be read")
        # Rounded down: 100% must mean every project.
        value = f"{100 * count // total}%"
        note = f"{count} of {counted(total, 'project')}" + (f", {unread} unread" if unread else "")
        return Metric(measure.title, value, note, count / total, key)

    waits = [
        (request.merged_at - request.opened_at).total_seconds()
        for repository in survey.repositories
        for request in repository.member.requests
        if request.merged_at and request.opened_at
    ]
    return [
        *(share(key, measure) for key, measure in MEASURES.items()),
        Metric(
            "Time to merge",
            duration(median(waits)) if waits else "n/a",
            f"median of {counted(len(waits), 'upgrade')}" if waits else "no merged upgrade",
        ),
    ]


def waves(survey: Survey) -> dict[str | None, list[tuple[Stage, int]]]:
    stages: dict[str | None, Counter[Stage | None]] = {wave: Counter() for wave in survey.waves}
    for repository in survey.repositories:
        stages[repository.member.wave][repository.stage] += 1
    return {
        wave: [(stage, counts[stage]) for stage in STAGE_TONES if counts[stage]]
        for wave, counts in stages.items()
        if counts
    }


def shares(names: Iterable[str]) -> list[tuple[str, int]]:
    return sorted(Counter(names).items(), key=lambda item: (-item[1], name_order(item[0])))


def current_but_unsupported(survey: Survey) -> list[tuple[str, int]]:
    """The platforms of the projects that have nothing to upgrade, yet no supported Keelway."""
    current = (it for it in survey.repositories if it.stage is Stage.CURRENT)
    return shares(each.platform for it in current for each in it.projects if not each.is_supported)


def rule_counts(projects: list[Project]) -> list[RuleCount]:
    """The most severe come first, and then the most frequent."""
    found: dict[str, list[tuple[Project, Severity]]] = defaultdict(list)
    for project in projects:
        for finding in project.findings:
            found[finding.rule].append((project, finding.severity))
    counts = [
        RuleCount(
            name,
            max(severity for _, severity in pairs),
            len(pairs),
            Counter(project for project, _ in pairs).most_common(),
            shares(project.team for project, _ in pairs),
        )
        for name, pairs in found.items()
    ]
    return sorted(counts, key=lambda it: (-it.severity, -it.findings, it.name))
