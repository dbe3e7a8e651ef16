"""Who needs attention, and what they must do."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from enum import IntEnum
from typing import NamedTuple

from keelway.graph.page import counted, name_order
from keelway_policies.findings import Finding, Severity
from keelway_policies.fleet.rollout.stages import Stage
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.surveying import Survey, Surveyed

NOTICE_DAYS = 30


class Urgency(IntEnum):
    NONE = 0
    # The next step of a rollout that goes well.
    ROUTINE = 1
    # It will fail the gate on a known day, or it holds up an upgrade.
    SOON = 2
    NOW = 3


class Task(NamedTuple):
    urgency: Urgency
    action: str
    detail: str = ""
    # Whether the detail quotes a finding.
    is_finding: bool = False


class Row(NamedTuple):
    """A project, or a repository in which none could be read. Its most urgent task is first."""

    name: str
    repository: Surveyed
    project: Project | None
    tasks: list[Task]

    @property
    def urgency(self) -> Urgency:
        return self.tasks[0].urgency if self.tasks else Urgency.NONE

    @property
    def needs_attention(self) -> bool:
        return self.urgency >= Urgency.SOON


_UPGRADE_TASKS = {
    Stage.BEHIND: Task(
        Urgency.ROUTINE, "Propose the upgrade.", "Run `keelway fleet upgrade` to open a request."
    ),
    Stage.OPEN: Task(Urgency.ROUTINE, "Review and merge the upgrade request."),
    Stage.DRAFT: Task(
        Urgency.SOON, "Finish the draft upgrade request.", "Its first lines say what is left."
    ),
    Stage.DECLINED: Task(
        Urgency.SOON,
        "Ask the team why it closed the upgrade request.",
        "These versions are not proposed again unless the request is reopened.",
    ),
}


def rows(survey: Survey) -> list[Row]:
    """The most urgent come first."""
    found = []
    for repository in survey.repositories:
        projects: list[Project | None] = [*repository.projects] or [None]
        for project in projects:
            tasks = [*_of_repository(repository), *(_of_project(repository, project))]
            tasks.sort(key=lambda it: -it.urgency)
            name = project.name if project else repository.member.name
            found.append(Row(name, repository, project, tasks))
    return sorted(found, key=lambda it: (-it.urgency, name_order(it.name)))


def _of_repository(repository: Surveyed) -> Iterator[Task]:
    if problem := repository.problem:
        if problem.can_pass:
            yield Task(Urgency.NOW, "Mend what keeps Keelway from reading it.", problem.text)
        else:
            yield Task(Urgency.ROUTINE, "Take it out of the fleet, or ignore it.", problem.text)
    for check in repository.member.failed_checks:
        yield Task(Urgency.SOON, f"Mend the check '{check}', which failed on the upgrade request.")
    if repository.stage in _UPGRADE_TASKS:
        yield _UPGRADE_TASKS[repository.stage]


def _of_project(repository: Surveyed, project: Project | None) -> Iterator[Task]:
    if project is None:
        return
    by_rule: dict[tuple[str, date | None], list[Finding]] = {}
    for finding in project.findings:
        if finding.severity == Severity.ERROR:
            by_rule.setdefault((finding.rule, None), []).append(finding)
        elif finding.fails_on:
            by_rule.setdefault((finding.rule, finding.fails_on), []).append(finding)
    for (rule, day), found in by_rule.items():
        if day:
            action = f"Fix {counted(len(found), 'warning')} of `{rule}`, which fails from {day}."
        else:
            action = f"Fix {counted(len(found), 'error')} of `{rule}`."
        yield Task(Urgency.SOON if day else Urgency.NOW, action, found[0].text, is_finding=True)

    for waiver, count in Counter(waiver for _, waiver in project.waived).items():
        if (waiver.expires - date.today()).days <= NOTICE_DAYS:
            action = f"Fix {counted(count, 'finding')} of `{waiver.rule}` by {waiver.expires}."
            yield Task(Urgency.SOON, action, f"The waiver ends then. Its owner is {waiver.owner}.")
    for lack in repository.lacks.get(project.folder, ()):
        yield Task(Urgency.SOON, "Restore what it lacks of its starter.", lack)
    if not project.is_supported and not project.count(Severity.ERROR):
        detail = f"It is on {project.platform}."
        yield Task(Urgency.ROUTINE, "Move it to a supported Keelway.", detail)
