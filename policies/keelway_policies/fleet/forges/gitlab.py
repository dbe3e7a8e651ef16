"""GitLab, where an organisation is a group with its subgroups."""

from typing import Any
from urllib.parse import quote

from keelway_policies.fleet.forges.api import Api, timestamp
from keelway_policies.fleet.forges.hosted import HostedForge
from keelway_policies.fleet.forges.interface import Proposal, PullRequest, Repository

_DRAFT = "Draft: "


class GitLab(HostedForge):
    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._api = Api(f"{url}/api/v4", {"PRIVATE-TOKEN": token})

    def repository(self, name: str) -> Repository:
        return self._repository(self._api.get(f"/projects/{quote(name, safe='')}"))

    def discover(self, organisation: str, topic: str | None) -> list[Repository]:
        found = self._api.pages(
            f"/groups/{quote(organisation, safe='')}/projects",
            include_subgroups="true",
            with_shared="false",
            order_by="id",
            per_page=100,
            **({"topic": topic} if topic else {}),
        )
        return list(map(self._repository, found))

    def requests(self, repository: Repository, branch: str) -> list[PullRequest]:
        found = self._api.pages(_path(repository), source_branch=branch, state="all", per_page=100)
        own = (it for it in found if it["source_project_id"] == it["target_project_id"])
        return sorted(map(_request, own), key=lambda request: -request.number)

    def _create(self, repository: Repository, branch: str, proposal: Proposal) -> PullRequest:
        fields = {
            "source_branch": branch,
            "target_branch": repository.default_branch,
            "remove_source_branch": True,
        }
        return _request(self._api.write("POST", _path(repository), fields | _wording(proposal)))

    def update(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest:
        path = f"{_path(repository)}/{request.number}"
        return _request(self._api.write("PUT", path, _wording(proposal)))

    def close(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest:
        fields = {"state_event": "close", "description": proposal.body}
        return _request(self._api.write("PUT", f"{_path(repository)}/{request.number}", fields))

    def merged_commit(self, repository: Repository, request: PullRequest) -> str:
        return str(self._api.get(f"{_path(repository)}/{request.number}")["sha"])

    def _repository(self, data: dict[str, Any]) -> Repository:
        name = data["path_with_namespace"]
        page = f"{self._url}/{name}"
        return Repository(name, f"{page}.git", page, data.get("default_branch"), data["archived"])


def _path(repository: Repository) -> str:
    return f"/projects/{quote(repository.name, safe='')}/merge_requests"


def _wording(proposal: Proposal) -> dict[str, Any]:
    return {"title": _DRAFT * proposal.draft + proposal.title, "description": proposal.body}


def _request(data: dict[str, Any]) -> PullRequest:
    return PullRequest(
        data["iid"],
        # "locked" is the moment in which an open request is being merged.
        "open" if data["state"] in ("opened", "locked") else data["state"],
        data["web_url"],
        Proposal(data["title"].removeprefix(_DRAFT), data["description"] or "", data["draft"]),
        timestamp(data["created_at"]),
        timestamp(data["merged_at"]),
    )
