"""A throwaway clone, in which the upgrade's commit is made and from which it is pushed."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from keelway.git import GitError, git, run_git
from keelway_policies.fleet.errors import NothingToDoError, RepositoryError
from keelway_policies.fleet.forges import Repository
from keelway_policies.fleet.login import GitLogin

BRANCH = "keelway/upgrade"
_NO_HOOKS = f"core.hooksPath={os.devnull}"
# The same input must give the same commit, whatever the git settings of the machine.
_SETTINGS = (_NO_HOOKS, f"core.excludesFile={os.devnull}", "core.autocrlf=false", "gc.auto=0")
_TRAILERS = re.compile(r"(?s)(.*\nKeelway-Change: (\w+)\n)Keelway-(Seal|Addition): (\w+)\s*")


class Tip(NamedTuple):
    """The last commit of the upgrade branch."""

    commit: str
    # What the commit changes, if the branch is only that commit, exactly as the fleet made it.
    change: str | None


@dataclass(frozen=True)
class Checkout:
    folder: Path
    repository: Repository
    login: GitLogin | None

    def clone(self) -> None:
        if self.repository.default_branch is None:
            raise NothingToDoError("it is empty")
        options = ["--template=", "--no-tags", "--no-single-branch", "--origin=origin"]
        options += [f"--config={setting}" for setting in _SETTINGS]
        options += ["--depth=1" if self.login else "--shared"]
        self._remote("clone", *options, "--", self.repository.clone_url, ".")
        if not any(path.name != ".git" for path in self.folder.iterdir()):
            raise NothingToDoError("it is empty")

    def fetch_history(self) -> None:
        """A clone from a forge starts with the last commit alone."""
        if self.login:
            self._remote("fetch", "--unshallow", "--no-tags", "origin")

    def tip(self) -> Tip | None:
        if not (commit := self._refs.get(f"refs/remotes/origin/{BRANCH}")):
            return None
        trailers = self._own_trailers(commit)
        return Tip(commit, trailers[2] if trailers and trailers[3] == "Seal" else None)

    @cached_property
    def _refs(self) -> dict[str, str]:
        """HEAD and the upgrade branch, as they were cloned."""
        lines = self._git("show-ref", "--head", f"refs/remotes/origin/{BRANCH}").splitlines()
        return {name: commit for commit, _, name in (line.partition(" ") for line in lines)}

    def is_own(self, commit: str) -> bool:
        """Whether the fleet made a commit, and nobody has changed it since."""
        return self._own_trailers(commit) is not None

    def _own_trailers(self, commit: str) -> re.Match[str] | None:
        header, _, message = self._git("cat-file", "commit", commit).partition("\n\n")
        links = re.findall(r"(?m)^(?:tree|parent) (\w+)$", header)
        trailers = _TRAILERS.fullmatch(message)
        return trailers if trailers and trailers[4] == digest(*links, trailers[1]) else None

    def file_at(self, revision: str, path: str) -> bytes | None:
        shown = run_git("cat-file", "blob", f"{revision}:{path}", cwd=self.folder)
        return None if shown.returncode else shown.stdout

    def stage(self) -> str:
        """Stage everything. Returns the changes in git's raw format, which is empty for none."""
        self._git("add", "--all")
        return self._git("diff-index", "--cached", "--raw", "--no-abbrev", "HEAD")

    def diff(self) -> str:
        return self._git("diff-index", "--cached", "--patch", "--find-renames", "HEAD")

    def commit(self, message: str, change: str, *, onto: Sequence[str] = ()) -> Tip:
        """Of what is staged. It is sealed, so that any later edit to it shows.

        `onto` are its parents where it is added to someone's commits. Its trailer then has another
        name, so that no version of Keelway takes the branch for one that it may replace.
        """
        tree = self._git("write-tree").strip()
        parents = onto or [self._refs["HEAD"]]
        message = f"{message.strip()}\n\nKeelway-Change: {change}\n"
        message += f"Keelway-{'Addition' if onto else 'Seal'}: {digest(tree, *parents, message)}\n"
        options = [word for parent in parents for word in ("-p", parent)]
        made = self._git("commit-tree", tree, *options, stdin=message, env=identity())
        return Tip(made.strip(), None if onto else change)

    def push(self, commit: str, *, replacing: Tip | None) -> None:
        """Fails if the branch has moved since the clone, so nobody's commit is lost in a race."""
        if self.repository.default_branch == BRANCH:
            raise RepositoryError(f"its default branch is {BRANCH}, which is never pushed to")
        expected = replacing.commit if replacing else ""
        try:
            if self.login:
                lease = f"--force-with-lease={BRANCH}:{expected}"
                self._remote("push", lease, "origin", f"{commit}:refs/heads/{BRANCH}")
            else:
                self._hand_over(commit, expected)
        except GitError as error:
            if re.search(r"\(stale info\)|already exists|but expected", str(error)):
                raise RepositoryError(f"{BRANCH} moved during the run; run again") from None
            raise

    def _hand_over(self, commit: str, expected: str) -> None:
        """To a repository on this machine. `git push` would start seven processes for this."""
        folder, ref = Path(self.repository.clone_url), f"refs/heads/{BRANCH}"
        if expected and git("for-each-ref", "--format=%(worktreepath)", ref, cwd=folder).strip():
            raise RepositoryError(f"{BRANCH} is checked out in a working tree; switch away from it")
        options = ("--quiet", "--revs", "--stdout", "--window=0")
        wanted = "".join(
            f"{name}\n" for name in (commit, "--not", self._refs["HEAD"], expected) if name
        )
        pack = run_git("pack-objects", *options, cwd=self.folder, stdin=wanted.encode())
        stored = run_git("unpack-objects", "-q", cwd=folder, stdin=pack.stdout)
        if pack.returncode or stored.returncode:
            raise GitError(f"git failed: {os.fsdecode(pack.stderr or stored.stderr).strip()}")
        git("-c", _NO_HOOKS, "update-ref", ref, commit, expected, cwd=folder)

    def _remote(self, command: str, *arguments: str) -> None:
        env = {"GIT_LFS_SKIP_SMUDGE": "1"} | (self.login.environment() if self.login else {})
        self._git(command, "--quiet", *arguments, env=env)

    def _git(self, *arguments: str, stdin: str = "", env: dict[str, str] | None = None) -> str:
        return git(*arguments, cwd=self.folder, stdin=stdin, env=env)


def identity() -> dict[str, str]:
    """The variables that say who makes the fleet's commits."""
    return {
        f"GIT_{role}_{part}": os.environ.get(f"GIT_AUTHOR_{part}") or default
        for role in ("AUTHOR", "COMMITTER")
        for part, default in (("NAME", "Keelway"), ("EMAIL", "keelway@noreply.invalid"))
    }


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]
