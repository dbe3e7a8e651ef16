"""Reads every repository once, without running its code, and keeps the facts."""

import shutil
from dataclasses import dataclass, field
from functools import partial

from keelway_policies.fleet.checkout import Checkout
from keelway_policies.fleet.errors import Problem, problem_from
from keelway_policies.fleet.forges import PullRequest
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.repositories import Member, Repositories
from keelway_policies.fleet.rollout.stages import Stage
from keelway_policies.fleet.rollout.standing import standing
from keelway_policies.fleet.rollout.upgrading import projects_in
from keelway_policies.fleet.survey import cross_checks
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.lineage import Lineage
from keelway_policies.fleet.survey.project_reading import project_facts
from keelway_policies.fleet.workers import Workers
from keelway_policies.gate.checking import check


@dataclass(frozen=True)
class Surveyed:
    member: Member
    projects: list[Project] = field(default_factory=list)
    # None where the survey did not ask how the rollout stands.
    stage: Stage | None = None
    request: PullRequest | None = None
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


def survey(repositories: Repositories, job: Job, jobs: int | None, *, with_rollout: bool) -> Survey:
    members = repositories.members(with_requests=with_rollout)
    with Workers(jobs, len(members), "Reading") as workers:
        surveyed = list(workers.map(partial(_survey_one, job, with_rollout), members))
    lineage = Lineage(project for it in surveyed for project in it.projects)
    cross_checks.add_cross_findings(lineage)
    return Survey(surveyed, lineage, repositories.fleet.waves)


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
        return Surveyed(member, projects, *standing(job, member, checkout, roots))
    except Exception as error:
        return Surveyed(member, projects, Stage.PROBLEM, problem=problem_from(error, clone))
    finally:
        shutil.rmtree(clone, ignore_errors=True)
