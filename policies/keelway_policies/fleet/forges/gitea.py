"""Gitea."""

import time
from collections.abc import Sequence
from typing import Any

from keelway_policies.fleet.errors import ForgeRefusalError
from keelway_policies.fleet.forges.api import Api, timestamp
from keelway_policies.fleet.forges.hosted import HostedForge, reviewer_fields
from keelway_policies.fleet.forges.interface import (
    Check,
    CheckState,
    Proposal,
    PullRequest,
    Repository,
)

_DRAFT = "WIP: "
# Any other state is a failure.
_STATES: dict[str, CheckState] = {"success": "passed", "pending": "pending", "skipped": "skipped"}
_LABEL_COLOUR = "#ededed"


class Gitea(HostedForge):
    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._api = Api(f"{url}/api/v1", {"Authorization": f"token {token}"})

    def repository(self, name: str) -> Repository:
        return self._repository(self._api.get(f"/repos/{name}"))

    def discover(self, organisation: str, topic: str | None) -> list[Repository]:
        found = self._api.pages(f"/orgs/{organisation}/repos", limit=50)
        return [
            self._repository(it)
            for it in found
            if not topic or topic.lower() in (it["topics"] or ())
        ]

    def requests(self, repository: Repository, branch: str) -> list[PullRequest]:
        if repository.default_branch is None:
            return []
        # Gitea cannot filter by head. `label` keeps the branch's name after it is deleted.
        found = self._api.pages(f"/repos/{repository.name}/pulls", state="all", limit=50)
        own = (
            it
            for it in found
            if it["head"]["label"] == branch and it["head"]["repo_id"] == it["base"]["repo_id"]
        )
        return sorted(map(_request, own), key=lambda request: -request.number)

    def _create(self, repository: Repository, branch: str, proposal: Proposal) -> PullRequest:
        fields = {"head": branch, "base": repository.default_branch} | _wording(proposal)
        return _request(self._api.write("POST", f"/repos/{repository.name}/pulls", fields))

    def update(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest:
        return self._edit(repository, request, _wording(proposal))

    def close(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest:
        return self._edit(repository, request, {"state": "closed", "body": proposal.body})

    def checks(self, repository: Repository, request: PullRequest, commit: str) -> list[Check]:
        # The list of all, since the combined status does not say that it has further pages.
        found = self._api.pages(f"/repos/{repository.name}/commits/{commit}/statuses", limit=50)
        latest = {it["context"]: it["status"] for it in sorted(found, key=lambda it: it["id"])}
        return [Check(name, _STATES.get(state, "failed")) for name, state in latest.items()]

    def add_labels(
        self, repository: Repository, request: PullRequest, labels: Sequence[str]
    ) -> None:
        path = f"/repos/{repository.name}/issues/{request.number}/labels"
        # Gitea passes over a name that neither the repository nor its organisation has.
        added = {it["name"] for it in self._api.write("POST", path, {"labels": list(labels)}) or ()}
        if missing := [name for name in labels if name not in added]:
            for name in missing:
                fields = {"name": name, "color": _LABEL_COLOUR}
                self._api.write("POST", f"/repos/{repository.name}/labels", fields)
            self._api.write("POST", path, {"labels": missing})

    def add_reviewers(
        self, repository: Repository, request: PullRequest, names: Sequence[str]
    ) -> None:
        path = f"/repos/{repository.name}/pulls/{request.number}/requested_reviewers"
        self._api.write("POST", path, reviewer_fields(names))

    def merge(self, repository: Repository, request: PullRequest, commit: str) -> None:
        style = self._api.get(f"/repos/{repository.name}")["default_merge_style"]
        path = f"/repos/{repository.name}/pulls/{request.number}/merge"
        for is_last in (False, False, False, True):
            try:
                self._api.write("POST", path, {"Do": style, "head_commit_id": commit})
                return
            except ForgeRefusalError as refusal:
                # Gitea is still working out whether the branch can be merged.
                if is_last or "try again later" not in str(refusal):
                    raise
                time.sleep(1)

    def merged_commit(self, repository: Repository, request: PullRequest) -> str:
        # The request's own `head.sha` follows the branch even after the merge.
        [ref] = self._api.get(f"/repos/{repository.name}/git/refs/pull/{request.number}/head")
        return str(ref["object"]["sha"])

    def _edit(
        self, repository: Repository, request: PullRequest, fields: dict[str, str]
    ) -> PullRequest:
        path = f"/repos/{repository.name}/pulls/{request.number}"
        return _request(self._api.write("PATCH", path, fields))

    def _repository(self, data: dict[str, Any]) -> Repository:
        page = f"{self._url}/{data['full_name']}"
        branch = None if data["empty"] else data["default_branch"]
        return Repository(data["full_name"], f"{page}.git", branch, data["archived"])


def _wording(proposal: Proposal) -> dict[str, str]:
    return {"title": _DRAFT * proposal.draft + proposal.title, "body": proposal.body}


def _request(data: dict[str, Any]) -> PullRequest:
    title = data["title"]
    return PullRequest(
        data["number"],
        "merged" if data["merged"] else data["state"],
        data["html_url"],
        Proposal(title.removeprefix(_DRAFT), data["body"] or "", title.startswith(_DRAFT)),
        timestamp(data["created_at"]),
        timestamp(data["merged_at"]),
        data["head"]["sha"],
    )
