"""Reads every repository once, without running its code, and keeps the facts."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from keelway.git import GitError
from keelway.tenancy.tenant import Tenant
from keelway_policies.fleet.checkout import Checkout
from keelway_policies.fleet.errors import FleetError, Problem, problem_from
from keelway_policies.fleet.forges import PullRequest
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.repositories import Member, Repositories
from keelway_policies.fleet.rollout.stages import Stage
from keelway_policies.fleet.rollout.standing import standing
from keelway_policies.fleet.rollout.upgrading import projects_in
from keelway_policies.fleet.survey import ages, cross_checks
from keelway_policies.fleet.survey.data_change import replaced_member
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.lineage import Lineage
from keelway_policies.fleet.survey.project_reading import project_facts
from keelway_policies.fleet.survey.usage.question import Question
from keelway_policies.fleet.workers import Workers
from keelway_policies.gate.checking import check
from keelway_policies.policy import Policy


@dataclass(frozen=True)
class Surveyed:
    member: Member
    projects: list[Project] = field(default_factory=list)
    # None where the survey did not ask how the rollout stands.
    stage: Stage | None = None
    request: PullRequest | None = None
    problem: Problem | None = None
    # What each project that has drifted from its starter lacks, by its folder.
    lacks: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # The same projects under the policy that the survey compares with.
    before: list[Project] = field(default_factory=list)


@dataclass(frozen=True)
class Survey:
    repositories: list[Surveyed]
    lineage: Lineage
    waves: tuple[str | None, ...]
    policy: Policy
    tenants: tuple[Tenant, ...]

    @property
    def projects(self) -> list[Project]:
        return [project for repository in self.repositories for project in repository.projects]

    @property
    def problems(self) -> list[tuple[str, str]]:
        return [(it.member.name, it.problem.text) for it in self.repositories if it.problem]


def survey(
    repositories: Repositories,
    job: Job,
    jobs: int | None,
    *,
    with_rollout: bool,
    with_ages: bool = False,
    against: Policy | None = None,
    tenants: tuple[Tenant, ...] = (),
    question: Question | None = None,
) -> Survey:
    """`with_ages` dates the exceptions. `against` is a second policy to check under."""
    members = repositories.members(with_requests=with_rollout)
    with Workers(jobs, len(members), "Reading") as workers:
        projects_of = partial(_projects, tenants, question)
        read = partial(_survey_one, job, projects_of, with_rollout, with_ages, against)
        surveyed = list(workers.map(read, members))
    lineage = Lineage(project for it in surveyed for project in it.projects)
    cross_checks.add_cross_findings(lineage)
    cross_checks.add_cross_findings(Lineage(project for it in surveyed for project in it.before))
    return Survey(surveyed, lineage, repositories.fleet.waves, job.policy, tenants)


def read_checkout(fleet: Survey, path: Path, name: str | None) -> tuple[str, list[Project]]:
    """The name of the repository that the checkout stands for, and the projects in it."""
    member, top = replaced_member([it.member for it in fleet.repositories], path, name)
    if problem := dict(fleet.problems).get(member.name):
        raise FleetError(f"There is nothing to compare {path} with. {member.name}: {problem}")
    return member.name, _projects(fleet.tenants, None, member, top, fleet.policy)


def _survey_one(
    job: Job,
    projects_of: Callable[[Member, Path, Policy], list[Project]],
    with_rollout: bool,
    with_ages: bool,
    against: Policy | None,
    member: Member,
) -> Surveyed:
    if member.problem or member.repository is None:
        return Surveyed(member, stage=Stage.PROBLEM, problem=member.problem)
    clone = job.new_folder()
    checkout, projects = Checkout(member.folder or clone, member.repository, job.login), []
    try:
        if not member.folder:
            checkout.clone()
        roots = projects_in(checkout.folder)
        projects = projects_of(member, checkout.folder, job.policy)
        if with_ages and any(map(ages.has_exceptions, projects)):
            _date_exceptions(member, checkout, projects)
        if not with_rollout:
            before = projects_of(member, checkout.folder, against) if against else []
            return Surveyed(member, projects, before=before)
        stage, request, lacks = standing(job, member, checkout.folder, roots)
        return Surveyed(member, projects, stage, request, lacks=lacks)
    except Exception as error:  # One repository's fault must not stop the others.
        return Surveyed(member, projects, Stage.PROBLEM, problem=problem_from(error, clone))
    finally:
        shutil.rmtree(clone, ignore_errors=True)


def _projects(
    tenants: tuple[Tenant, ...],
    question: Question | None,
    member: Member,
    folder: Path,
    policy: Policy,
) -> list[Project]:
    gate = check(folder, replace(policy, in_fleet=True))
    return [project_facts(member, gate, result, tenants, question) for result in gate.projects]


def _date_exceptions(member: Member, checkout: Checkout, projects: list[Project]) -> None:
    if not member.folder:
        with suppress(GitError):  # Their ages are then shown as unknown.
            checkout.fetch_history()
    for project in projects:
        project.since.update(ages.first_days(project, checkout.folder / project.folder))
