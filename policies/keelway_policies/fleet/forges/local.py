"""Folders on this machine. The branch stands for the request, and its commit holds the wording."""

from collections.abc import Sequence
from pathlib import Path

from keelway.errors import KeelwayError
from keelway.git import git
from keelway_policies.fleet.errors import RepositoryError
from keelway_policies.fleet.forges.interface import (
    Check,
    Proposal,
    PullRequest,
    Repository,
)

DRAFT = "Draft: "
MARK_START = "<!-- keelway-fleet "


class LocalFolders:
    def __init__(self, base: Path) -> None:
        self._base = base
        self._tips: dict[str, str] = {}

    def folder(self, name: str) -> Path:
        return (self._base / Path(name).expanduser()).resolve()

    def repository(self, name: str) -> Repository:
        """A folder that is not a repository's root has no default branch, but can be read."""
        folder = self.folder(name)
        if not folder.is_dir():
            raise RepositoryError(f"there is no folder {folder}")
        branch = None
        if (folder / ".git").exists():
            branch = _git(folder, "branch", "--show-current").strip() or "HEAD"
        return Repository(name, str(folder), default_branch=branch)

    def discover(self, organisation: str, topic: str | None) -> list[Repository]:
        raise RepositoryError("local folders are listed one by one")

    def requests(self, repository: Repository, branch: str) -> list[PullRequest]:
        if repository.default_branch is None:
            return []
        folder, ref = Path(repository.clone_url), f"refs/heads/{branch}"
        found = _git(folder, "for-each-ref", "--format=%(objectname)%00%(subject)%00%(body)", ref)
        if not found:
            return []
        self._tips[repository.name], title, body = found.split("\0", 2)
        if MARK_START not in body:
            # Someone has added to the branch, so the wording lies further down.
            options = ("-1", "--fixed-strings", f"--grep={MARK_START}", "--format=%s%x00%b")
            if own := _git(folder, "log", *options, f"HEAD..{ref}", "--"):
                title, body = own.split("\0", 1)
        is_merged = _git(folder, "for-each-ref", "--merged=HEAD", ref)
        proposal = Proposal(title.removeprefix(DRAFT), body, title.startswith(DRAFT))
        return [PullRequest(0, "merged" if is_merged else "open", None, proposal)]

    def open(self, repository: Repository, branch: str, proposal: Proposal) -> PullRequest:
        return PullRequest(0, "open", None, proposal)

    def update(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest:
        return PullRequest(0, "open", None, proposal)

    def close(
        self, repository: Repository, request: PullRequest, proposal: Proposal
    ) -> PullRequest:
        """The branch stays: deleting branches in someone's folder is not ours to do."""
        return request

    def checks(self, repository: Repository, request: PullRequest, commit: str) -> list[Check]:
        return []

    def add_labels(
        self, repository: Repository, request: PullRequest, labels: Sequence[str]
    ) -> None:
        """A branch has none."""

    def add_reviewers(
        self, repository: Repository, request: PullRequest, names: Sequence[str]
    ) -> None:
        """A branch has none."""

    def merge(self, repository: Repository, request: PullRequest, commit: str) -> None:
        raise RepositoryError("a branch in a folder is merged by hand")

    def merged_commit(self, repository: Repository, request: PullRequest) -> str:
        return self._tips[repository.name]


def _git(folder: Path, *arguments: str) -> str:
    try:
        return git(*arguments, cwd=folder)
    except KeelwayError as error:
        raise RepositoryError(str(error)) from None
