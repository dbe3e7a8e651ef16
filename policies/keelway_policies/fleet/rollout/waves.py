"""Opens and updates upgrade requests, wave by wave. All that it knows, it reads from the forge."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from keelway.errors import listed
from keelway.graph.page import counted
from keelway_policies.fleet.checkout import BRANCH
from keelway_policies.fleet.errors import FleetError, Problem, problem_from
from keelway_policies.fleet.forges import Proposal, PullRequest
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.repositories import Member, Repositories
from keelway_policies.fleet.rollout.preparation import Prepared, prepare
from keelway_policies.fleet.rollout.request_text import withdrawn
from keelway_policies.fleet.rollout.stages import Stage, declined, mark_of
from keelway_policies.fleet.rollout.upgrading import target_of
from keelway_policies.fleet.workers import Workers


@dataclass(frozen=True)
class Outcome:
    member: Member
    stage: Stage
    detail: str = ""
    request: PullRequest | None = None
    # "opened", "updated" or "closed", where this run did that, or would without --dry-run.
    action: str | None = None
    left_to_do: tuple[str, ...] = ()
    diff: str = ""
    holds_next_wave: bool = True

    @property
    def needs_attention(self) -> bool:
        is_proposed = self.stage in (Stage.CURRENT, Stage.OPEN)
        return self.stage in (Stage.PROBLEM, Stage.DRAFT) or (is_proposed and bool(self.left_to_do))


class Rollout:
    def __init__(self, repositories: Repositories, job: Job, max_open: int | None) -> None:
        self._roster = repositories
        self._job = job
        self._max_open = max_open
        self._members = repositories.members(with_requests=True)
        self._open = sum(member.open_request is not None for member in self._members)

    def run(self, jobs: int | None) -> Iterator[Outcome]:
        with Workers(jobs, len(self._members), "Upgrading") as workers:
            reason = None
            for wave in self._roster.fleet.waves:
                members = [member for member in self._members if member.wave == wave]
                unmerged = []
                for outcome in self._wave(members, workers, reason):
                    yield outcome
                    if outcome.holds_next_wave:
                        unmerged.append(outcome.member.name)
                if unmerged and reason is None:
                    reason = f"wave '{wave}' has not merged in {listed(unmerged, most=3)}"

    def _wave(self, members: list[Member], workers: Workers, wait: str | None) -> Iterator[Outcome]:
        if wait and not self._job.dry_run:
            workers.skip(len(members))
            for member in members:
                if member.problem:
                    yield Outcome(member, Stage.PROBLEM, member.problem.text)
                else:
                    yield Outcome(member, Stage.WAITING, wait, member.open_request)
            return
        capped: list[Outcome] = []
        while members:
            results = workers.map(partial(prepare, self._job), members)
            for member, prepared in zip(members, results, strict=True):
                outcome = self._finish(member, prepared, wait)
                if outcome.stage is Stage.WAITING and not wait:
                    capped.append(outcome)
                else:
                    yield outcome
            # A request that was closed as needless has made room for one that was held back.
            room = max(0, (self._max_open or 0) - self._open)
            members, capped = [outcome.member for outcome in capped[:room]], capped[room:]
        yield from capped

    def _finish(self, member: Member, prepared: Prepared | Problem, wait: str | None) -> Outcome:
        if isinstance(prepared, Problem):
            return Outcome(member, Stage.PROBLEM, prepared.text, holds_next_wave=prepared.can_pass)
        try:
            outcome = self._publish(member, prepared, wait)
        except FleetError:
            raise
        except Exception as error:
            return Outcome(member, Stage.PROBLEM, problem_from(error).text)
        finally:
            shutil.rmtree(prepared.checkout.folder, ignore_errors=True)
        notes = (note for it in prepared.upgrades for note in (*it.conflicts, *it.manual_steps))
        left = tuple(f"{note.place}: {note.text}" for note in notes)
        return replace(outcome, left_to_do=left, diff=prepared.diff)

    def _publish(self, member: Member, prepared: Prepared, wait: str | None) -> Outcome:
        request, proposal = member.open_request, prepared.proposal
        if prepared.is_declined:
            closed = declined(member, target_of(prepared.upgrades))
            return Outcome(member, Stage.DECLINED, "the team closed it for this version", closed)
        if proposal is None:
            return self._withdraw(member, prepared)
        if wait:
            return Outcome(member, Stage.WAITING, wait, request)
        if not self._may_replace(member, prepared):
            return Outcome(member, Stage.TAKEN_OVER, f"someone else changed {BRANCH}", request)
        if request is None and self._max_open is not None and self._open >= self._max_open:
            return Outcome(member, Stage.WAITING, f"{counted(self._open, 'request')} already open")
        return self._propose(member, prepared, proposal)

    def _propose(self, member: Member, prepared: Prepared, proposal: Proposal) -> Outcome:
        """The branch first, then the request. The next run finishes one killed in between."""
        forge, repository = self._roster.forge_of(member), prepared.checkout.repository
        request, existing, commit = member.open_request, prepared.existing, prepared.commit
        assert commit is not None
        # When only the default branch has moved, a push would restart CI and drop approvals.
        is_pushed = request is not None and existing and existing.change == commit.change
        is_worded = request is not None and mark_of(request.proposal) == mark_of(proposal)
        action = "opened" if request is None else None if is_pushed and is_worded else "updated"
        if not self._job.dry_run:
            if not is_pushed:
                prepared.checkout.push(commit.commit, replacing=existing)
            if request is None:
                request = forge.open(repository, BRANCH, proposal)
            elif not is_worded:
                request = forge.update(repository, request, proposal)
        self._open += action == "opened"
        stage = Stage.DRAFT if proposal.draft else Stage.OPEN
        detail = "the verify command failed" if prepared.failed_verification else ""
        return Outcome(member, stage, detail, request, action)

    def _withdraw(self, member: Member, prepared: Prepared) -> Outcome:
        current = Outcome(member, Stage.CURRENT, holds_next_wave=False)
        request = member.open_request
        if request is None or not self._may_replace(member, prepared):
            return current
        self._open -= 1
        if member.folder:
            return current
        if not self._job.dry_run:
            forge, repository = self._roster.forge_of(member), prepared.checkout.repository
            request = forge.close(repository, request, withdrawn(request.proposal))
        return replace(current, request=request, action="closed")

    def _may_replace(self, member: Member, prepared: Prepared) -> bool:
        """Whether the branch holds nothing but the fleet's own commit, or what has been merged."""
        tip = prepared.existing
        if tip is None or tip.change is not None:
            return True
        if not member.requests or member.requests[0].state != "merged":
            return False
        forge = self._roster.forge_of(member)
        return forge.merged_commit(prepared.checkout.repository, member.requests[0]) == tip.commit
