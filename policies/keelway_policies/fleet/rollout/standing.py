"""How far a repository is with its upgrade, told without changing anything."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from keelway_policies.fleet.forges import PullRequest
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.repositories import Member
from keelway_policies.fleet.rollout.stages import Stage, declined
from keelway_policies.fleet.rollout.upgrading import in_words, plan_for, summaries, target_of


class Standing(NamedTuple):
    stage: Stage
    request: PullRequest | None
    #: What each project that has drifted lacks, by its folder.
    lacks: dict[str, tuple[str, ...]]


def standing(job: Job, member: Member, folder: Path, roots: Sequence[Path]) -> Standing:
    plans = [plan_for(job, root) for root in roots]
    upgrades = summaries(plans, folder.resolve())
    lacks = {it.folder: in_words(it.lacks) for it in upgrades if it.lacks}
    is_due = any(plan.has_changes for plan in plans)
    request = member.open_request
    if request and (is_due or any(plan.stale_locks for plan in plans)):
        return Standing(Stage.DRAFT if request.proposal.draft else Stage.OPEN, request, lacks)
    if lacks:
        return Standing(Stage.DRIFTED, None, lacks)
    if not is_due:
        merged = next((it for it in member.requests if it.state == "merged"), None)
        return Standing(Stage.CURRENT, merged, lacks)
    closed = declined(member, target_of(upgrades))
    return Standing(Stage.DECLINED if closed else Stage.BEHIND, closed, lacks)
