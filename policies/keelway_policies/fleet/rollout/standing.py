"""How far a repository is with its upgrade, told without changing anything."""

from collections.abc import Sequence
from pathlib import Path

from keelway_policies.fleet.checkout import Checkout
from keelway_policies.fleet.forges import PullRequest
from keelway_policies.fleet.job import Job
from keelway_policies.fleet.repositories import Member
from keelway_policies.fleet.rollout.stages import Stage, declined
from keelway_policies.fleet.rollout.upgrading import outstanding_target


def standing(
    job: Job, member: Member, checkout: Checkout, roots: Sequence[Path]
) -> tuple[Stage, PullRequest | None]:
    target = outstanding_target(job, checkout.folder, roots)
    if target is None:
        return Stage.CURRENT, next((it for it in member.requests if it.state == "merged"), None)
    if request := member.open_request:
        tip = checkout.tip(is_clone=not member.folder)
        if tip and tip.change is None:
            return Stage.TAKEN_OVER, request
        return Stage.DRAFT if request.proposal.draft else Stage.OPEN, request
    closed = declined(member, target)
    return Stage.DECLINED if closed else Stage.BEHIND, closed
