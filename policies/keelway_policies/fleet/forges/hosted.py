"""What the three hosted forges do alike."""

from abc import ABC, abstractmethod

from keelway_policies.fleet.errors import ForgeRefusalError
from keelway_policies.fleet.forges.interface import Proposal, Repository, Request


class HostedForge(ABC):
    # The user name that goes with a token when git authenticates.
    git_user = "oauth2"
    _already_open_status = 409

    @abstractmethod
    def requests(self, repository: Repository, branch: str) -> list[Request]: ...

    @abstractmethod
    def update(self, repository: Repository, request: Request, proposal: Proposal) -> Request: ...

    @abstractmethod
    def _create(self, repository: Repository, branch: str, proposal: Proposal) -> Request: ...

    def open(self, repository: Repository, branch: str, proposal: Proposal) -> Request:
        try:
            return self._create(repository, branch, proposal)
        except ForgeRefusalError as refusal:
            if refusal.status == self._already_open_status:
                for request in self.requests(repository, branch):
                    if request.state == "open":
                        return self.update(repository, request, proposal)
            raise
