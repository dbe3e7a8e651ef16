"""What the fleet needs from a forge."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

CheckState = Literal["passed", "failed", "pending", "skipped"]


@dataclass(frozen=True)
class Repository:
    name: str
    clone_url: str
    default_branch: str | None = None
    archived: bool = False


@dataclass(frozen=True)
class Proposal:
    """The wording of a pull request. The title has no forge's draft prefix."""

    title: str
    body: str
    draft: bool


@dataclass(frozen=True)
class PullRequest:
    """A pull request, or a merge request on GitLab."""

    number: int
    state: Literal["open", "merged", "closed"]
    url: str | None
    proposal: Proposal
    opened_at: datetime | None = None
    merged_at: datetime | None = None
    #: The branch's tip, while the request is open.
    head: str = ""


class Check(NamedTuple):
    """What one CI job or other service says about a commit."""

    name: str
    state: CheckState


class Forge(Protocol):
    def repository(self, name: str) -> Repository: ...

    def discover(self, organisation: str, topic: str | None) -> list[Repository]: ...

    def requests(self, repository: Repository, branch: str) -> list[PullRequest]:
        """Those from this branch of the repository itself, never a fork's, newest first."""

    def open(self, repository: Repository, branch: str, proposal: Proposal) -> PullRequest:
        """Propose the branch for the default branch, rewording a request that is open already."""

    def update(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest: ...

    def close(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest: ...

    def checks(self, repository: Repository, request: PullRequest, commit: str) -> list[Check]:
        """The latest result of each check of a commit on the request's branch."""

    def add_labels(
        self, repository: Repository, request: PullRequest, labels: Sequence[str]
    ) -> None:
        """Beside those that it has. One that the repository lacks is made."""

    def add_reviewers(
        self, repository: Repository, request: PullRequest, names: Sequence[str]
    ) -> None:
        """Beside those that it has. A team is named `organisation/team`."""

    def merge(self, repository: Repository, request: PullRequest, commit: str) -> None:
        """Raises `ForgeRefusalError` if the branch has left `commit`, or a rule says no."""

    def merged_commit(self, repository: Repository, request: PullRequest) -> str:
        """The branch's tip when the request was merged, wherever the branch is now."""
