"""Runs the single-project upgrade over the projects of a repository."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from keelway_policies.fleet.errors import NothingToDoError
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.login import logged_in
from keelway_policies.model import ProjectModel, find_projects
from keelway_policies.model.repository.discovery import why_too_old
from keelway_policies.upgrade import Item, Plan, Upgrader, read_record


@dataclass(frozen=True)
class ProjectUpgrade:
    """What a plan did, with paths from the repository's root."""

    folder: str
    keelway_version: str
    starter: str | None
    old_revision: str
    new_revision: str
    tag: str | None
    has_adopted: bool
    reasons: list[str]
    changes: list[Item]
    conflicts: list[Item]
    manual_steps: list[Item]
    notes: list[Item]
    lacks: list[Item]


def projects_in(folder: Path) -> list[Path]:
    if not (roots := find_projects(folder)):
        raise NothingToDoError(f"it {why_too_old(folder) or 'holds no Keelway or Kedro project'}")
    return roots


def upgrade_projects(job: Job, projects: Sequence[ProjectModel]) -> list[Plan]:
    """Each plan is applied before the next is made, since projects may share files."""
    plans: list[Plan] = []
    for project in projects:
        # What the gate has read holds only until the first is written.
        plans.append(plan_for(job, project.root, None if plans else project))
        plans[-1].apply()
    return plans


def summaries(plans: Sequence[Plan], folder: Path) -> list[ProjectUpgrade]:
    return [_summary(plan, plan.root.relative_to(folder).as_posix()) for plan in plans]


def target_of(upgrades: Sequence[ProjectUpgrade], *, by_tag: bool = False) -> str:
    """The versions in words. A team that declines a request declines exactly these.

    A tag can move, or come later, so it is only for people to read.
    """
    platforms = {f"Keelway {it.keelway_version}" for it in upgrades}
    # A title is not a code span, and the record is the repository's text.
    starters = {
        re.sub(r"[^\w. -]", "-", f"{it.starter} {(by_tag and it.tag) or it.new_revision}")
        for it in upgrades
        if it.starter
    }
    return " and ".join([*sorted(platforms), *sorted(starters)])


def in_words(items: Iterable[Item]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"{item.place}: {item.text}" for item in items))


def starter_of(root: Path) -> str | None:
    record = read_record(root)
    return f"{_short_name(record.starter)} {_short(record.revision)}" if record else None


def plan_for(job: Job, root: Path, earlier: ProjectModel | None = None) -> Plan:
    with logged_in(job.login):
        return _upgrader(job).plan(root, earlier=earlier)


@lru_cache(maxsize=1)
def _upgrader(job: Job) -> Upgrader:
    """One for each worker, which so fetches and compiles each starter once."""
    return Upgrader(job.policy, job.new_folder(), to=job.to, markers=False)


def _summary(plan: Plan, folder: str) -> ProjectUpgrade:
    def moved(items: list[Item]) -> list[Item]:
        return [it._replace(path=posixpath.normpath(f"{folder}/{it.path}")) for it in items]

    return ProjectUpgrade(
        folder,
        plan.keelway_version,
        plan.starter and _short_name(plan.starter),
        _short(plan.old_revision),
        _short(plan.new_revision),
        plan.tag,
        plan.has_adopted,
        plan.reasons,
        *map(moved, (plan.changes, plan.conflicts, plan.steps, plan.notes, plan.lacks)),
    )


def _short_name(starter: str) -> str:
    return starter.rstrip("/").rpartition("/")[2].removesuffix(".git")


def _short(revision: str | None) -> str:
    return re.sub(r"^([\da-f]{10})[\da-f]{30,}$", r"\1", revision or "")
