"""GitLab, where an organisation is a group with its subgroups."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from keelway_policies.fleet.errors import ForgeRefusalError
from keelway_policies.fleet.forges.api import Api, timestamp
from keelway_policies.fleet.forges.hosted import HostedForge
from keelway_policies.fleet.forges.interface import (
    Check,
    CheckState,
    Proposal,
    PullRequest,
    Repository,
)

_DRAFT = "Draft: "
# Any other status is on the way to one of these.
_STATES: dict[str, CheckState] = {
    "success": "passed", "failed": "failed", "canceled": "failed", "canceling": "failed",
    "skipped": "skipped",
}  # fmt: skip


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

    def checks(self, repository: Repository, request: PullRequest, commit: str) -> list[Check]:
        details = self._api.get(f"{_path(repository)}/{request.number}")
        places, checks = {(commit, details["source_branch"])}, []
        # It may run on a ref of its own, on the branch merged into its target. Its status also
        # covers the pipelines that it starts, which have no commit status.
        pipeline = details.get("head_pipeline")
        if pipeline and (pipeline["sha"] == commit or pipeline["ref"].endswith("/merge")):
            places.add((pipeline["sha"], pipeline["ref"]))
            checks.append(Check("pipeline", _STATES.get(pipeline["status"], "pending")))
        for sha, ref in sorted(places):
            path = f"/projects/{quote(repository.name, safe='')}/repository/commits/{sha}/statuses"
            for it in self._api.pages(path, ref=ref, per_page=100):
                is_optional = it["status"] == "manual" and it["allow_failure"]
                state = "skipped" if is_optional else _STATES.get(it["status"], "pending")
                checks.append(Check(it["name"], state))
        return checks

    def add_labels(
        self, repository: Repository, request: PullRequest, labels: Sequence[str]
    ) -> None:
        fields = {"add_labels": ",".join(labels)}
        self._api.write("PUT", f"{_path(repository)}/{request.number}", fields)

    def add_reviewers(
        self, repository: Repository, request: PullRequest, names: Sequence[str]
    ) -> None:
        path = f"{_path(repository)}/{request.number}"
        # The list that is sent replaces the one that is there.
        ids = [it["id"] for it in self._api.get(path)["reviewers"]]
        for name in names:
            if not (users := list(self._api.pages("/users", username=name))):
                raise ForgeRefusalError(f"GitLab has no user '{name}'")
            ids.append(users[0]["id"])
        self._api.write("PUT", path, {"reviewer_ids": list(dict.fromkeys(ids))})

    def merge(self, repository: Repository, request: PullRequest, commit: str) -> None:
        self._api.write("PUT", f"{_path(repository)}/{request.number}/merge", {"sha": commit})

    def merged_commit(self, repository: Repository, request: PullRequest) -> str:
        return str(self._api.get(f"{_path(repository)}/{request.number}")["sha"])

    def _repository(self, data: dict[str, Any]) -> Repository:
        name = data["path_with_namespace"]
        page = f"{self._url}/{name}"
        return Repository(name, f"{page}.git", data.get("default_branch"), data["archived"])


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
        data["sha"] or "",
    )
