"""The part of an upgrade that runs in a worker and writes only to its own clone."""

import os
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from keelway_policies.errors import CheckError, PolicyError
from keelway_policies.findings import Finding
from keelway_policies.fleet.checkout import Checkout, Tip
from keelway_policies.fleet.errors import NothingToDoError, Problem, RepositoryError, problem_from
from keelway_policies.fleet.forges import Proposal
from keelway_policies.fleet.forges.local import DRAFT
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.repositories import Member
from keelway_policies.fleet.rollout.request_text import Evidence, Verification, proposal_for
from keelway_policies.fleet.rollout.stages import declined, mark_of
from keelway_policies.fleet.rollout.upgrading import ProjectUpgrade, target_of, upgrade_projects
from keelway_policies.gate.checking import check
from keelway_policies.policy import Policy

_VERIFY_SECONDS = 1800


@dataclass(frozen=True)
class Prepared:
    checkout: Checkout
    upgrades: list[ProjectUpgrade]
    existing: Tip | None
    # None where there is nothing to upgrade, or the team has declined these versions.
    proposal: Proposal | None = None
    commit: Tip | None = None
    diff: str = ""
    is_declined: bool = False
    failed_verification: bool = False


def prepare(job: Job, member: Member) -> Prepared | Problem:
    if member.problem:
        return member.problem
    folder = job.new_folder()
    try:
        return _prepare(job, member, folder)
    except Exception as error:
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
    before = _findings(folder, job.policy)
    upgrades = upgrade_projects(job, folder)
    prepared = Prepared(checkout, upgrades, checkout.tip())
    if not (changes := checkout.stage()):
        return prepared
    if declined(member, target_of(upgrades)):
        return replace(prepared, is_declined=True)
    verification = _verify(job.verify, folder, upgrades) if job.verify else None
    proposal = proposal_for(Evidence(upgrades, before, _findings(folder, job.policy), verification))
    if member.folder:
        # With no forge to hold the wording, the commit does.
        message = f"{DRAFT * proposal.draft}{proposal.title}\n\n{proposal.body}"
        commit = checkout.commit(message, changes, mark_of(proposal).wording)
    else:
        commit = checkout.commit(proposal.title, changes, proposal.title)
    return replace(
        prepared,
        proposal=proposal,
        commit=commit,
        diff=checkout.diff() if job.dry_run else "",
        failed_verification=verification is not None and not verification.passed,
    )


def _findings(folder: Path, policy: Policy) -> list[Finding] | str:
    try:
        return check(folder, policy).findings
    except (CheckError, PolicyError) as error:
        return str(error).replace(str(folder), ".")


def _verify(command: str, folder: Path, upgrades: list[ProjectUpgrade]) -> Verification:
    """In a copy, so that nothing which the command writes is pushed, or obeyed by git."""
    with tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as name:
        copy = shutil.copytree(folder, Path(name, "repository"), symlinks=True)
        for upgrade in upgrades:
            verification = _run(command, copy / upgrade.folder, Path(name, "output"))
            if not verification.passed:
                break
    return verification


def _run(command: str, folder: Path, log: Path) -> Verification:
    with log.open("w+b") as output:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            process.wait(_VERIFY_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output.write(f"\nStopped after {_VERIFY_SECONDS // 60} minutes.".encode())
        output.seek(max(0, output.seek(0, os.SEEK_END) - 16_000))
        return Verification(process.wait() == 0, output.read().decode(errors="replace"))
