"""Reads every repository once, without running its code, and keeps the facts."""

import shutil
from dataclasses import dataclass, field
from functools import partial

from keelway_policies.fleet import cross_checks
from keelway_policies.fleet.checkout import Checkout
from keelway_policies.fleet.errors import Problem, problem_from
from keelway_policies.fleet.facts import Project
from keelway_policies.fleet.forges import Request
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.lineage import Lineage
from keelway_policies.fleet.members import Member, Roster
from keelway_policies.fleet.project_reading import project_facts
from keelway_policies.fleet.stages import Stage, declined
from keelway_policies.fleet.upgrading import outstanding_target, projects_in
from keelway_policies.fleet.workers import Workers
from keelway_policies.gate import check


@dataclass(frozen=True)
class Surveyed:
    member: Member
    projects: list[Project] = field(default_factory=list)
    # None where the survey did not ask how the rollout stands.
    stage: Stage | None = None
    request: Request | None = None
    problem: Problem | None = None


@dataclass(frozen=True)
class Survey:
    repositories: list[Surveyed]
    lineage: Lineage
    waves: tuple[str | None, ...]

    @property
    def projects(self) -> list[Project]:
        return [project for repository in self.repositories for project in repository.projects]

    @property
    def problems(self) -> list[tuple[str, str]]:
        return [(it.member.name, it.problem.text) for it in self.repositories if it.problem]


def survey(roster: Roster, job: Job, jobs: int | None, *, with_rollout: bool) -> Survey:
    members = roster.members(with_requests=with_rollout)
    with Workers(jobs, len(members), "Reading") as workers:
        repositories = list(workers.map(partial(_survey_one, job, with_rollout), members))
    lineage = Lineage(project for it in repositories for project in it.projects)
    cross_checks.add_cross_findings(lineage)
    return Survey(repositories, lineage, roster.fleet.waves)


def _survey_one(job: Job, with_rollout: bool, member: Member) -> Surveyed:
    if member.problem or member.repository is None:
        return Surveyed(member, stage=Stage.PROBLEM, problem=member.problem)
    clone = job.new_folder()
    checkout, projects = Checkout(member.folder or clone, member.repository, job.login), []
    try:
        if not member.folder:
            checkout.clone()
        roots = projects_in(checkout.folder)
        gate = check(checkout.folder, job.policy)
        projects = [project_facts(member, gate, result) for result in gate.projects]
        if not with_rollout:
            return Surveyed(member, projects)
        target = outstanding_target(job, checkout.folder, roots)
        return Surveyed(member, projects, *_standing(member, checkout, target))
    except Exception as error:
        return Surveyed(member, projects, Stage.PROBLEM, problem=problem_from(error, clone))
    finally:
        shutil.rmtree(clone, ignore_errors=True)


def _standing(
    member: Member, checkout: Checkout, target: str | None
) -> tuple[Stage, Request | None]:
    if target is None:
        return Stage.CURRENT, next((it for it in member.requests if it.state == "merged"), None)
    if request := member.open_request:
        tip = checkout.tip(is_clone=not member.folder)
        if tip and tip.change is None:
            return Stage.TAKEN_OVER, request
        return Stage.DRAFT if request.proposal.draft else Stage.OPEN, request
    closed = declined(member, target)
    return Stage.DECLINED if closed else Stage.BEHIND, closed
