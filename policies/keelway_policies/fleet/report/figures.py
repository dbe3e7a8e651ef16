"""The numbers in the report."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import median
from typing import NamedTuple

from keelway.graph.page import counted, duration
from keelway_policies.findings import Severity
from keelway_policies.fleet.rollout.stages import Stage
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.surveying import Survey

NOTICE_DAYS = 30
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


class Metric(NamedTuple):
    title: str
    value: str
    note: str
    share: float | None = None


class Grid(NamedTuple):
    """Findings by rule and team, the most frequent first."""

    rules: list[tuple[str, int]]
    teams: list[str]
    cells: dict[tuple[str, str], list[Severity]]


def golden_path(survey: Survey) -> list[Metric]:
    projects = survey.projects
    # They count against every share, or a team could raise the figures by breaking a file.
    unread = sum(
        bool(it.problem and it.problem.can_pass and not it.projects) for it in survey.repositories
    )

    def share(title: str, flags: Iterable[bool]) -> Metric:
        count, total = sum(flags), len(projects) + unread
        if not projects:
            return Metric(title, "n/a", "no project could be read")
        # Rounded down: 100% must mean every project.
        value = f"{100 * count // total}%"
        note = f"{count} of {counted(total, 'project')}" + (f", {unread} unread" if unread else "")
        return Metric(title, value, note, count / total)

    waits = [
        (request.merged_at - request.opened_at).total_seconds()
        for repository in survey.repositories
        for request in repository.member.requests
        if request.merged_at and request.opened_at
    ]
    return [
        share("On a supported Keelway", (it.is_supported for it in projects)),
        share("Pass the gate", (not it.count(Severity.ERROR) for it in projects)),
        share(
            "Pass with no exception",
            (not (it.count(Severity.ERROR) or it.waived or it.baselined) for it in projects),
        ),
        share("Have validators", (it.has_validators for it in projects)),
        share("Use find_pipelines", (it.finds_pipelines for it in projects)),
        Metric(
            "Time to merge an upgrade",
            duration(median(waits)) if waits else "n/a",
            f"median of {counted(len(waits), 'request')}" if waits else "none merged on a forge",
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
    return sorted(Counter(names).items(), key=lambda item: (-item[1], item[0]))


def findings_grid(projects: list[Project]) -> Grid:
    cells = defaultdict(list)
    for project in projects:
        for finding in project.findings:
            cells[finding.rule, project.team].append(finding.severity)
    pairs = [pair for pair, findings in cells.items() for _ in findings]
    teams = [team for team, _ in shares(team for _, team in pairs)]
    return Grid(shares(rule for rule, _ in pairs), teams, dict(cells))
