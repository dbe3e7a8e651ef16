"""The part of an upgrade that runs in a worker and writes only to its own clone."""

import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from keelway_policies.errors import CheckError
from keelway_policies.fleet.checkout import Checkout, Tip, digest
from keelway_policies.fleet.errors import NothingToDoError, Problem, RepositoryError, problem_from
from keelway_policies.fleet.forges import Proposal
from keelway_policies.fleet.forges.local import DRAFT
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.repositories import Member
from keelway_policies.fleet.rollout.project_code import relock_in_copy, verify
from keelway_policies.fleet.rollout.request_text import Evidence, Verdict, proposal_for, title_for
from keelway_policies.fleet.rollout.stages import declined, mark_of
from keelway_policies.fleet.rollout.team_branch import TeamBranch
from keelway_policies.fleet.rollout.upgrading import (
    ProjectUpgrade,
    projects_in,
    summaries,
    target_of,
    upgrade_projects,
)
from keelway_policies.gate.checking import GateResult, check_project
from keelway_policies.model import ProjectModel
from keelway_policies.model.repository.files import Files
from keelway_policies.model.repository.tracking import Repository
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import all_rules
from keelway_policies.upgrade import Plan
from keelway_policies.upgrade.requirements.relocking import mark_refreshed
from keelway_policies.upgrade.writing import write_all
from keelway_starters.record import file_hash
from keelway_starters.template import File


@dataclass(frozen=True)
class Prepared:
    checkout: Checkout
    upgrades: list[ProjectUpgrade]
    existing: Tip | None
    # None where there is nothing to upgrade, or the team has declined these versions.
    proposal: Proposal | None = None
    # None where the branch holds the upgrade already.
    commit: Tip | None = None
    diff: str = ""
    is_declined: bool = False
    why_draft: str = ""
    # Whether the commit goes on top of a team's own, and why it cannot, if so.
    is_addition: bool = False
    obstacle: str = ""


class _Staged(NamedTuple):
    """What the checkout holds, ready to be committed."""

    change: str
    # Whether the branch lacks any of it.
    is_new: bool
    # The commit to add it to, where the branch has a team's commits.
    onto: str | None = None


def prepare(job: Job, member: Member) -> Prepared | Problem:
    if member.problem:
        return member.problem
    folder = job.new_folder()
    try:
        return _prepare(job, member, folder)
    except Exception as error:  # One repository's fault must not stop the others.
        shutil.rmtree(folder, ignore_errors=True)
        return problem_from(error, folder)


def _prepare(job: Job, member: Member, folder: Path) -> Prepared:
    repository = member.repository
    assert repository is not None
    if member.folder and repository.default_branch is None:
        if not any(member.folder.iterdir()):
            raise NothingToDoError("it is empty")
        raise RepositoryError("it is not the root of a git repository, so it cannot get a branch")
    checkout = Checkout(folder, repository, None if member.folder else job.login)
    checkout.clone()
    projects = [ProjectModel(root, folder) for root in projects_in(folder)]
    for project in projects:
        project.repository = Repository(project.root, is_new_clone=True)
    before = _verdict(folder, job.policy, projects)
    plans = upgrade_projects(job, projects)
    prepared = Prepared(checkout, summaries(plans, folder), existing := checkout.tip())
    request, changes = member.open_request, checkout.stage()
    # A lock that has fallen behind may be all that there is to mend.
    may_lock = any(plan.stale_locks for plan in plans) and (job.relock or request)
    if not changes and not may_lock:
        return prepared
    if declined(member, target_of(prepared.upgrades)):
        return replace(prepared, is_declined=True)
    change = digest(changes + _lock_hashes(plans), title_for(prepared.upgrades))
    if existing and existing.change is None and request:
        is_newer = mark_of(request.proposal).target != digest(target_of(prepared.upgrades))
        branch = TeamBranch(job, checkout, existing.commit, plans)
        if obstacle := branch.bring_up_to_date(is_newer=is_newer):
            return replace(prepared, obstacle=obstacle)
        staged = _Staged(change, branch.has_changes, onto=branch.head)
        projects = [ProjectModel(root, folder) for root in projects_in(folder)]
    else:
        same = existing if request and existing and existing.change == change else None
        has_new_locks = _lock(job, checkout, plans, same)
        if not changes and not checkout.stage():
            return replace(prepared, upgrades=summaries(plans, folder))
        # When only the default branch has moved, a push would restart CI and drop approvals.
        staged, projects = _Staged(change, has_new_locks or not same), _upgraded(plans)
    verification = verify(job, folder, plans) if job.verify else None
    after = _verdict(folder, job.policy, projects)
    evidence = Evidence(summaries(plans, folder), before, after, verification)
    proposal = proposal_for(evidence)
    return replace(
        prepared,
        upgrades=evidence.upgrades,
        proposal=proposal,
        commit=_commit(member, checkout, staged, proposal),
        diff=checkout.diff() if job.dry_run else "",
        why_draft=evidence.why_draft,
        is_addition=staged.onto is not None,
    )


def _commit(member: Member, checkout: Checkout, staged: _Staged, proposal: Proposal) -> Tip | None:
    """None if the branch can stay as it is."""
    request, parents = member.open_request, [staged.onto] if staged.onto else []
    if member.folder:
        # With no forge to hold the wording, the commit does.
        if not staged.is_new and request and mark_of(request.proposal) == mark_of(proposal):
            return None
        message = f"{DRAFT * proposal.draft}{proposal.title}\n\n{proposal.body}"
        return checkout.commit(message, staged.change, onto=parents)
    if not staged.is_new:
        return None
    if staged.onto and not checkout.stage():
        # The merge with the default branch is all.
        return Tip(staged.onto, None)
    return checkout.commit(proposal.title, staged.change, onto=parents)


def _lock_hashes(plans: list[Plan]) -> str:
    """Of the stale locks, which are part of the change though they are not staged yet."""
    files = (plan.draft.get(path) for plan in plans for path in plan.stale_locks)
    return "".join(file_hash(file.content) for file in files if file)


def _lock(job: Job, checkout: Checkout, plans: list[Plan], same: Tip | None) -> bool:
    """Takes the locks that a branch with the same change has. Tells whether it made others."""
    if not any(plan.stale_locks for plan in plans):
        return False
    for plan, path in [(each, name) for each in plans for name in each.stale_locks]:
        name = (plan.root / path).resolve().relative_to(checkout.folder).as_posix()
        content = checkout.file_at(same.commit, name) if same else None
        if content is not None and content != checkout.file_at("HEAD", name):
            write_all(checkout.folder, {name: File(content)})
            mark_refreshed(plan, path)
    staged = checkout.stage()
    relock_in_copy(job, checkout.folder, plans)
    return checkout.stage() != staged


def _upgraded(plans: list[Plan]) -> list[ProjectModel]:
    """The projects as they now are. Files that nothing has changed are not read again."""
    changed = {plan.root / item.path for plan in plans for item in plan.changes}
    changed.update(plan.root / path for plan in plans for path in plan.draft.changes)
    projects = []
    for plan in plans:
        paths = {os.path.relpath(path, plan.root).replace(os.sep, "/") for path in changed}
        projects.append(project := ProjectModel(plan.root, plan.draft.boundary))
        project.files = Files(plan.root, plan.draft.boundary, plan.draft.known(without=paths))
    return projects


def _verdict(folder: Path, policy: Policy, projects: list[ProjectModel]) -> Verdict:
    try:
        rules = all_rules()
        result = GateResult(
            folder, policy, rules, [check_project(it, policy, rules) for it in projects]
        )
    except CheckError as error:
        return Verdict([], problem=str(error).replace(str(folder), "."))
    waived = sum(len(project.waived) for project in result.projects)
    return Verdict(result.findings, waived, sum(len(it.baselined) for it in result.projects))
