"""What the three hosted forges do alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from keelway_policies.fleet.errors import ForgeRefusalError
from keelway_policies.fleet.forges.interface import Proposal, PullRequest, Repository


def reviewer_fields(names: Sequence[str]) -> dict[str, list[str]]:
    """As GitHub and Gitea take them."""
    return {
        "reviewers": [name for name in names if "/" not in name],
        "team_reviewers": [name.rpartition("/")[2] for name in names if "/" in name],
    }


class HostedForge(ABC):
    # The user name that goes with a token when git authenticates.
    git_user = "oauth2"
    _already_open_status = 409

    @abstractmethod
    def requests(self, repository: Repository, branch: str) -> list[PullRequest]: ...

    @abstractmethod
    def update(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest: ...

    @abstractmethod
    def _create(self, repository: Repository, branch: str, proposal: Proposal) -> PullRequest: ...

    def open(self, repository: Repository, branch: str, proposal: Proposal) -> PullRequest:
        try:
            return self._create(repository, branch, proposal)
        except ForgeRefusalError as refusal:
            if refusal.status == self._already_open_status:
                for request in self.requests(repository, branch):
                    if request.state == "open":
                        return self.update(repository, request, proposal)
            raise
