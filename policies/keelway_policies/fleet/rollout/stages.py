"""Where a repository stands in a rollout, and the mark by which a request says what it proposed."""

import re
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from keelway_policies.fleet.checkout import digest
from keelway_policies.fleet.errors import RepositoryError
from keelway_policies.fleet.forges import Proposal, PullRequest
from keelway_policies.fleet.forges.local import MARK_START
from keelway_policies.fleet.repositories import Member

_MARK_VERSION = 1
_MARK = re.compile(rf"\s*{MARK_START}(\d+) (.*?) ?-->")


class Stage(Enum):
    CURRENT = "up to date"
    OPEN = "request open"
    DRAFT = "draft"
    TAKEN_OVER = "left alone"
    DECLINED = "declined"
    WAITING = "waiting"
    DRIFTED = "drifted"
    BEHIND = "behind"
    PROBLEM = "problem"


class Mark(NamedTuple):
    """Digests of the versions that a request proposes, and of its wording."""

    target: str = ""
    wording: str = ""
    #: Of the reviewers and labels, once the request has been given them.
    assigned: str = ""

    def __str__(self) -> str:
        return f"{MARK_START}{_MARK_VERSION} {' '.join(self).strip()} -->"

    def put_in(self, proposal: Proposal) -> Proposal:
        """In place of the mark that it has."""
        return replace(proposal, body=_MARK.sub(str(self), proposal.body, count=1))


def mark_of(proposal: Proposal) -> Mark:
    found = _MARK.match(proposal.body)
    if found and int(found[1]) > _MARK_VERSION:
        raise RepositoryError("a newer Keelway wrote its upgrade request; use that one")
    return Mark(*found[2].split()[:3]) if found else Mark()


def declined(member: Member, target: str) -> PullRequest | None:
    """The request for these very versions that the team closed, unless they have reopened one."""
    closed = (it for it in member.requests if it.state == "closed" and not member.open_request)
    return next((it for it in closed if mark_of(it.proposal).target == digest(target)), None)
