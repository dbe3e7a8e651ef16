"""Turns the items of fleet.yml into repositories, each with its forge and its upgrade requests."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from keelway.masking import remember_secret
from keelway_policies.fleet.checkout import BRANCH
from keelway_policies.fleet.errors import FleetError, Problem, RepositoryError, problem_from
from keelway_policies.fleet.fleet_file import Entry, Fleet, RequestOptions
from keelway_policies.fleet.forges import Check, Forge, PullRequest, Repository
from keelway_policies.fleet.forges.local import LocalFolders
from keelway_policies.fleet.login import GitLogin

_READERS = 4


@dataclass(frozen=True)
class Member:
    name: str
    team: str
    wave: str | None
    # None where `problem` says why it could not be looked up.
    repository: Repository | None = None
    problem: Problem | None = None
    # A local folder is read where it is, uncommitted changes included.
    folder: Path | None = None
    requests: tuple[PullRequest, ...] = ()
    # Those of its open request.
    checks: tuple[Check, ...] = ()
    options: RequestOptions = field(default_factory=RequestOptions)

    @property
    def failed_checks(self) -> list[str]:
        return list(dict.fromkeys(it.name for it in self.checks if it.state == "failed"))

    @property
    def open_request(self) -> PullRequest | None:
        return next((it for it in self.requests if it.state == "open"), None)


class Repositories:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.login: GitLogin | None = None
        self._local = LocalFolders(fleet.folder)
        self._hosted: Forge = self._local
        # Taken out of the environment, so that no locking tool or verify command inherits it.
        token = os.environ.pop(fleet.forge.token_env, "").strip() if fleet.forge else ""
        if fleet.forge and any(entry.path is None for entry in fleet.entries):
            if not token or not (token.isascii() and token.isprintable()):
                raise FleetError(
                    f"Set {fleet.forge.token_env} to an access token for {fleet.forge.url}."
                )
            remember_secret(token)
            # Late: a fleet of folders need not spend a fifth of a second on importing httpx.
            from keelway_policies.fleet.forges.clients import FORGES

            self._hosted = hosted = FORGES[fleet.forge.kind](fleet.forge.url, token)
            self.login = GitLogin(fleet.forge.url, hosted.git_user, token)

    def forge_of(self, member: Member) -> Forge:
        return self._local if member.folder else self._hosted

    def members(self, *, with_requests: bool) -> list[Member]:
        """In the file's order. An item that names a repository wins over one that discovers it."""
        with ThreadPoolExecutor(_READERS) as threads:
            groups = list(threads.map(self._look_up, self.fleet.entries))
            unique: dict[object, Member] = {}
            for entry, group in zip(self.fleet.entries, groups, strict=True):
                for member in group:
                    if (key := member.folder or member.name) not in unique or not entry.org:
                        unique[key] = member
            members = list(unique.values())
            return list(threads.map(self._with_requests, members)) if with_requests else members

    def _look_up(self, entry: Entry) -> list[Member]:
        name = entry.repo or entry.path or f"{entry.org}/*"
        folder = self._local.folder(entry.path) if entry.path else None
        blank = Member(name, entry.team or name, entry.wave, folder=folder, options=entry.options)
        try:
            if not entry.org:
                found = [self.forge_of(blank).repository(name)]
            elif not (found := self._hosted.discover(entry.org, entry.topic)):
                topic = f" with the topic '{entry.topic}'" if entry.topic else ""
                raise RepositoryError(f"the token sees no repository{topic} there")
        except RepositoryError as error:
            return [replace(blank, problem=problem_from(error))]
        return [
            replace(
                blank,
                name=it.name,
                team=entry.team or it.name,
                repository=it,
                problem=Problem("it is archived", can_pass=False) if it.archived else None,
            )
            for it in sorted(found, key=lambda repository: repository.name)
        ]

    def _with_requests(self, member: Member) -> Member:
        if member.repository is None or member.problem:
            return member
        try:
            requests = self.forge_of(member).requests(member.repository, BRANCH)
        except RepositoryError as error:
            return replace(member, problem=Problem(f"cannot list its pull requests: {error}"))
        member = replace(member, requests=tuple(requests))
        request = member.open_request
        return replace(member, checks=self.checks(member, request.head)) if request else member

    def checks(self, member: Member, commit: str) -> tuple[Check, ...]:
        """Of a commit of its open request. Those that cannot be read have not passed."""
        assert member.repository is not None
        assert member.open_request is not None
        try:
            return tuple(
                self.forge_of(member).checks(member.repository, member.open_request, commit)
            )
        except RepositoryError as error:
            return (Check(f"the list of checks ({error})", "pending"),)
