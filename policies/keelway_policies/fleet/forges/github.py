"""GitHub and GitHub Enterprise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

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

# Some plans have no drafts in private repositories. There, the title says it.
_DRAFT = "Draft: "
# A check run has no conclusion until it ends. Any other conclusion or state is a failure.
_STATES: dict[str | None, CheckState] = {
    "success": "passed", None: "pending", "pending": "pending", "neutral": "skipped",
    "skipped": "skipped",
}  # fmt: skip
_MERGE_METHODS = {
    "merge": "allow_merge_commit",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase_merge",
}


class GitHub(HostedForge):
    git_user = "x-access-token"
    _already_open_status = 422

    def __init__(self, url: str, token: str) -> None:
        self._url = url
        rest, self._graphql = api_urls(url)
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        self._api = Api(rest, headers, write_gap=1)

    def repository(self, name: str) -> Repository:
        return self._repository(self._api.get(f"/repos/{name}"))

    def discover(self, organisation: str, topic: str | None) -> list[Repository]:
        # The search API could filter by topic, but it lags and stops at 1,000 results.
        found = self._api.pages(f"/orgs/{organisation}/repos", per_page=100, sort="full_name")
        return [self._repository(it) for it in found if not topic or topic.lower() in it["topics"]]

    def requests(self, repository: Repository, branch: str) -> list[PullRequest]:
        owner = repository.name.partition("/")[0]
        found = self._api.pages(
            f"/repos/{repository.name}/pulls", head=f"{owner}:{branch}", state="all", per_page=100
        )
        own = (it for it in found if (it["head"]["repo"] or {}).get("full_name") == repository.name)
        return sorted(map(_request, own), key=lambda request: -request.number)

    def _create(self, repository: Repository, branch: str, proposal: Proposal) -> PullRequest:
        path = f"/repos/{repository.name}/pulls"
        fields = {"head": branch, "base": repository.default_branch, "body": proposal.body}
        try:
            wording = {"title": proposal.title, "draft": proposal.draft}
            return _request(self._api.write("POST", path, fields | wording))
        except ForgeRefusalError as refusal:
            if not (proposal.draft and refusal.status == 422 and "draft" in str(refusal).lower()):
                raise
        return _request(self._api.write("POST", path, fields | {"title": _DRAFT + proposal.title}))

    def update(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest:
        path = _path(repository, request)
        answer = self._api.write("PATCH", path, {"title": proposal.title, "body": proposal.body})
        if answer["draft"] == proposal.draft:
            return _request(answer)
        if self._set_draft(answer["node_id"], proposal.draft):
            return replace(_request(answer), proposal=proposal)
        if not proposal.draft:
            raise ForgeRefusalError(f"GitHub would not mark #{request.number} as ready for review")
        return _request(self._api.write("PATCH", path, {"title": _DRAFT + proposal.title}))

    def close(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest:
        fields = {"state": "closed", "body": proposal.body}
        return _request(self._api.write("PATCH", _path(repository, request), fields))

    def checks(self, repository: Repository, request: PullRequest, commit: str) -> list[Check]:
        path = f"/repos/{repository.name}/commits/{commit}"
        runs = self._api.pages(f"{path}/check-runs", "check_runs", filter="latest", per_page=100)
        statuses = self._api.pages(f"{path}/status", "statuses", per_page=100)
        found = [(it["name"], it["conclusion"]) for it in runs]
        found += [(it["context"], it["state"]) for it in statuses]
        return [Check(name, _STATES.get(state, "failed")) for name, state in found]

    def add_labels(
        self, repository: Repository, request: PullRequest, labels: Sequence[str]
    ) -> None:
        """GitHub makes a label that the repository lacks, though its reference does not say so."""
        path = f"/repos/{repository.name}/issues/{request.number}/labels"
        self._api.write("POST", path, {"labels": list(labels)})

    def add_reviewers(
        self, repository: Repository, request: PullRequest, names: Sequence[str]
    ) -> None:
        path = f"{_path(repository, request)}/requested_reviewers"
        self._api.write("POST", path, reviewer_fields(names))

    def merge(self, repository: Repository, request: PullRequest, commit: str) -> None:
        # GitHub shows these settings only to a token that may write contents, as merging needs.
        settings = self._api.get(f"/repos/{repository.name}")
        method = next((name for name, key in _MERGE_METHODS.items() if settings.get(key)), "merge")
        fields = {"sha": commit, "merge_method": method}
        self._api.write("PUT", f"{_path(repository, request)}/merge", fields)

    def merged_commit(self, repository: Repository, request: PullRequest) -> str:
        return str(self._api.get(_path(repository, request))["head"]["sha"])

    def _set_draft(self, node_id: str, draft: bool) -> bool:
        """The REST API cannot change this."""
        name = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {name}(input: {{pullRequestId: $id}}) {{ __typename }} }}"
        answer = self._api.write(
            "POST", self._graphql, {"query": query, "variables": {"id": node_id}}
        )
        return not answer.get("errors")

    def _repository(self, data: dict[str, Any]) -> Repository:
        page = f"{self._url}/{data['full_name']}"
        return Repository(
            data["full_name"], f"{page}.git", data["default_branch"], data["archived"]
        )


def api_urls(url: str) -> tuple[str, str]:
    """The REST and GraphQL addresses that belong to a web address."""
    host = urlsplit(url).hostname or ""
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}", f"https://api.{host}/graphql"
    return f"{url}/api/v3", f"{url}/api/graphql"


def _path(repository: Repository, request: PullRequest) -> str:
    return f"/repos/{repository.name}/pulls/{request.number}"


def _request(data: dict[str, Any]) -> PullRequest:
    draft = data["draft"] or data["title"].startswith(_DRAFT)
    return PullRequest(
        data["number"],
        "merged" if data["merged_at"] else data["state"],
        data["html_url"],
        Proposal(data["title"].removeprefix(_DRAFT), data["body"] or "", draft),
        timestamp(data["created_at"]),
        timestamp(data["merged_at"]),
        data["head"]["sha"],
    )
