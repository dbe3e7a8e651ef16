"""Opens and updates upgrade requests, wave by wave. All that it knows, it reads from the forge."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from keelway.errors import listed
from keelway.graph.page import counted
from keelway_policies.fleet.checkout import BRANCH, digest
from keelway_policies.fleet.errors import FleetError, Problem, RepositoryError, problem_from
from keelway_policies.fleet.forges import Proposal, PullRequest
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.repositories import Member, Repositories
from keelway_policies.fleet.rollout.preparation import Prepared, prepare
from keelway_policies.fleet.rollout.request_text import withdrawn
from keelway_policies.fleet.rollout.stages import Mark, Stage, declined, mark_of
from keelway_policies.fleet.rollout.upgrading import in_words, target_of
from keelway_policies.fleet.workers import Workers


@dataclass(frozen=True)
class Outcome:
    member: Member
    stage: Stage
    detail: str = ""
    request: PullRequest | None = None
    # "opened", "updated", "merged" or "closed", where this run did, or would without --dry-run.
    action: str | None = None
    left_to_do: tuple[str, ...] = ()
    diff: str = ""
    holds_next_wave: bool = True
    # Something that only a person can mend, such as a red check or an unknown reviewer.
    is_stuck: bool = False

    @property
    def needs_attention(self) -> bool:
        is_proposed = self.stage in (Stage.CURRENT, Stage.OPEN)
        is_open = self.is_stuck or (is_proposed and bool(self.left_to_do))
        return is_open or self.stage in (Stage.PROBLEM, Stage.DRAFT, Stage.DRIFTED)


class Rollout:
    def __init__(self, repositories: Repositories, job: Job, max_open: int | None) -> None:
        self._repositories = repositories
        self._job = job
        self._max_open = max_open
        self._members = repositories.members(with_requests=True)
        self._open = sum(member.open_request is not None for member in self._members)

    def run(self, jobs: int | None) -> Iterator[Outcome]:
        with Workers(jobs, len(self._members), "Upgrading") as workers:
            reason = None
            for wave in self._repositories.fleet.waves:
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
        except Exception as error:  # One repository's fault must not stop the others.
            return Outcome(member, Stage.PROBLEM, problem_from(error).text)
        finally:
            shutil.rmtree(prepared.checkout.folder, ignore_errors=True)
        notes = (note for it in prepared.upgrades for note in (*it.conflicts, *it.manual_steps))
        return replace(outcome, left_to_do=in_words(notes), diff=prepared.diff)

    def _publish(self, member: Member, prepared: Prepared, wait: str | None) -> Outcome:
        request, proposal = member.open_request, prepared.proposal
        if prepared.is_declined:
            closed = declined(member, target_of(prepared.upgrades))
            return Outcome(member, Stage.DECLINED, "the team closed it for this version", closed)
        if wait and (proposal or prepared.obstacle):
            return Outcome(member, Stage.WAITING, wait, request)
        if prepared.obstacle:
            return Outcome(member, Stage.TAKEN_OVER, prepared.obstacle, request, is_stuck=True)
        if proposal is None:
            return self._withdraw(member, prepared)
        if not prepared.is_addition and not self._may_replace(member, prepared):
            detail = f"{BRANCH} has commits of others, and no open request; delete the branch"
            return Outcome(member, Stage.TAKEN_OVER, detail, request)
        if request is None and self._max_open is not None and self._open >= self._max_open:
            return Outcome(member, Stage.WAITING, f"{counted(self._open, 'request')} already open")
        return self._propose(member, prepared, proposal)

    def _propose(self, member: Member, prepared: Prepared, proposal: Proposal) -> Outcome:
        """The branch first, then the request. The next run finishes one killed in between."""
        request, commit, options = member.open_request, prepared.commit, member.options
        named = (*options.labels, "", *options.reviewers)
        mark = mark_of(proposal)._replace(assigned=digest(*named) if any(named) else "")
        is_worded = member.folder or (request and mark_of(request.proposal) == mark)
        action = "opened" if request is None else "updated" if commit or not is_worded else None
        refusal = ""
        if not self._job.dry_run:
            if commit:
                prepared.checkout.push(commit.commit, replacing=prepared.existing)
            if request is None or not is_worded:
                request, refusal = self._word(member, proposal, mark)
        self._open += action == "opened"
        stage = Stage.DRAFT if proposal.draft else Stage.OPEN
        failed = [] if commit else member.failed_checks
        details = (prepared.why_draft, refusal, f"{listed(failed)} failed" if failed else "")
        detail, is_stuck = "; ".join(filter(None, details)), bool(refusal or failed)
        outcome = Outcome(member, stage, detail, request, action, is_stuck=is_stuck)
        is_ready = (
            not (commit or detail or member.folder) and request and not request.proposal.draft
        )
        return self._merge(outcome, prepared) if options.automerge and is_ready else outcome

    def _word(self, member: Member, proposal: Proposal, mark: Mark) -> tuple[PullRequest, str]:
        """Opens or rewords the request. Also gives why its reviewers or labels were refused.

        They are set once, so that a team can change them, and the mark then says so.
        """
        forge, repository, options = (
            self._repositories.forge_of(member),
            member.repository,
            member.options,
        )
        assert repository is not None
        request, refusal = member.open_request or forge.open(repository, BRANCH, proposal), ""
        if mark.assigned != mark_of(request.proposal).assigned:
            try:
                if options.labels:
                    forge.add_labels(repository, request, options.labels)
                if options.reviewers:
                    forge.add_reviewers(repository, request, options.reviewers)
            except RepositoryError as error:
                refusal, mark = f"its reviewers or labels were refused: {error}", mark_of(proposal)
        if mark != mark_of(request.proposal):
            request = forge.update(repository, request, mark.put_in(proposal))
        return request, refusal

    def _merge(self, outcome: Outcome, prepared: Prepared) -> Outcome:
        """Only the commit that was prepared from and checked, however the branch moves."""
        member, request, tip = outcome.member, outcome.request, prepared.existing
        assert request is not None
        assert tip is not None
        if any(it.manual_steps for it in prepared.upgrades):
            return replace(outcome, detail="not merged, since it has manual steps")
        checks = self._repositories.checks(member, tip.commit)
        if open_checks := [it.name for it in checks if it.state in ("failed", "pending")]:
            return replace(outcome, detail=f"not merged until {listed(open_checks)} has passed")
        if not any(it.state == "passed" for it in checks):
            return replace(outcome, detail="not merged, since no check has run")
        if not self._job.dry_run:
            try:
                self._repositories.forge_of(member).merge(
                    prepared.checkout.repository, request, tip.commit
                )
            except RepositoryError as error:
                return replace(outcome, detail=f"not merged: {error}", is_stuck=True)
            request = replace(request, state="merged")
        self._open -= 1
        return Outcome(member, Stage.CURRENT, "", request, "merged", holds_next_wave=False)

    def _withdraw(self, member: Member, prepared: Prepared) -> Outcome:
        has_drifted = any(it.lacks for it in prepared.upgrades)
        stage = Stage.DRIFTED if has_drifted else Stage.CURRENT
        current = Outcome(member, stage, holds_next_wave=has_drifted)
        request = member.open_request
        if request is None or not self._may_replace(member, prepared):
            return current
        self._open -= 1
        if member.folder:
            return current
        if not self._job.dry_run:
            forge, repository = self._repositories.forge_of(member), prepared.checkout.repository
            request = forge.close(repository, request, withdrawn(request.proposal))
        return replace(current, request=request, action="closed")

    def _may_replace(self, member: Member, prepared: Prepared) -> bool:
        """Whether the branch holds nothing but the fleet's own commit, or what has been merged."""
        tip = prepared.existing
        if tip is None or tip.change is not None:
            return True
        if not member.requests or member.requests[0].state != "merged":
            return False
        forge = self._repositories.forge_of(member)
        return forge.merged_commit(prepared.checkout.repository, member.requests[0]) == tip.commit
