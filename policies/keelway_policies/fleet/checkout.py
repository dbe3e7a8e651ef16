"""A throwaway clone, in which the upgrade's commit is made and from which it is pushed."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from keelway.git import GitError, git
from keelway_policies.fleet.errors import NothingToDoError, RepositoryError
from keelway_policies.fleet.forges import Repository
from keelway_policies.fleet.login import GitLogin

BRANCH = "keelway/upgrade"
_NO_HOOKS = f"core.hooksPath={os.devnull}"
# The same input must give the same commit, whatever the git settings of the machine.
_SETTINGS = (_NO_HOOKS, f"core.excludesFile={os.devnull}", "core.autocrlf=false", "gc.auto=0")
_TRAILERS = re.compile(r"(?s)(.*\nKeelway-Change: (\w+)\n)Keelway-Seal: (\w+)\s*")


class Tip(NamedTuple):
    """The last commit of the upgrade branch."""

    commit: str
    # What the commit changes, if it is exactly as the fleet made it. None after anyone's edit.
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

    def tip(self, *, is_clone: bool = True) -> Tip | None:
        ref = ("refs/remotes/origin/" if is_clone else "refs/heads/") + BRANCH
        commit = self._git("for-each-ref", "--format=%(objectname)", ref).strip()
        if not commit:
            return None
        header, _, message = self._git("cat-file", "commit", commit).partition("\n\n")
        links = re.findall(r"(?m)^(?:tree|parent) (\w+)$", header)
        trailers = _TRAILERS.fullmatch(message)
        is_sealed = trailers and trailers[3] == digest(*links, trailers[1])
        return Tip(commit, trailers[2] if trailers and is_sealed else None)

    def stage(self) -> str:
        """Stage everything. Returns the changes in git's raw format, which is empty for none."""
        self._git("add", "--all")
        return self._git("diff-index", "--cached", "--raw", "--no-abbrev", "HEAD")

    def diff(self) -> str:
        return self._git("diff-index", "--cached", "--patch", "--find-renames", "HEAD")

    def commit(self, message: str, changes: str, wording: str) -> Tip:
        """Seals the commit, so that any later edit to its files, parent or message shows."""
        tree, parent = self._git("write-tree").strip(), self._git("rev-parse", "HEAD").strip()
        change = digest(changes, wording)
        message = f"{message.strip()}\n\nKeelway-Change: {change}\n"
        message += f"Keelway-Seal: {digest(tree, parent, message)}\n"
        identity = {
            f"GIT_{role}_{part}": os.environ.get(f"GIT_AUTHOR_{part}") or default
            for role in ("AUTHOR", "COMMITTER")
            for part, default in (("NAME", "Keelway"), ("EMAIL", "keelway@noreply.invalid"))
        }
        made = self._git("commit-tree", tree, "-p", parent, stdin=message, env=identity)
        return Tip(made.strip(), change)

    def push(self, commit: str, *, replacing: Tip | None) -> None:
        """Fails if the branch has moved since the clone, so nobody's commit is lost in a race."""
        if self.repository.default_branch == BRANCH:
            raise RepositoryError(f"its default branch is {BRANCH}, which is never pushed to")
        options = [f"--force-with-lease={BRANCH}:{replacing.commit if replacing else ''}"]
        options += [] if self.login else [f"--receive-pack=git -c {_NO_HOOKS} receive-pack"]
        try:
            self._remote("push", *options, "origin", f"{commit}:refs/heads/{BRANCH}")
        except GitError as error:
            if "(stale info)" in str(error):
                raise RepositoryError(f"{BRANCH} moved during the run; run again") from None
            raise

    def _remote(self, command: str, *arguments: str) -> None:
        env = {"GIT_LFS_SKIP_SMUDGE": "1"} | (self.login.environment() if self.login else {})
        self._git(command, "--quiet", *arguments, env=env)

    def _git(self, *arguments: str, stdin: str = "", env: dict[str, str] | None = None) -> str:
        return git(*arguments, cwd=self.folder, stdin=stdin, env=env)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]
