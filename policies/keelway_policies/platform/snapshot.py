"""A platform's checkout as one commit on top of its history, with what is not yet committed."""

import os
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from keelway.errors import KeelwayError
from keelway.git import git, run_git
from keelway_policies.model.repository.requirements import table
from keelway_policies.model.repository.tracking import repository_root
from keelway_starters.packaged import is_starter

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_USUAL_STARTERS = ["starter", "starters/*"]
_IDENTITY = {
    f"GIT_{role}_{part}": text
    for role in ("AUTHOR", "COMMITTER")
    for part, text in (("NAME", "Keelway"), ("EMAIL", "keelway@noreply.invalid"))
}


@dataclass
class Snapshot:
    """A repository of its own, so that nothing is written into the checkout."""

    repository: Path
    #: The platform's folder in it.
    folder: Path
    commit: str

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        file = self.folder / "pyproject.toml"
        try:
            return tomllib.loads(file.read_text("utf-8-sig")) if file.is_file() else {}
        except ValueError as error:
            raise KeelwayError(f"pyproject.toml is not valid TOML: {error}.") from None

    @property
    def package(self) -> str | None:
        """The name of the package that the platform's repository holds."""
        return table(self.pyproject, "project").get("name")

    @property
    def starters(self) -> list[str]:
        """Their folders, from the top of the repository."""
        patterns = table(self.pyproject, "tool", "keelway-platform").get("starters")
        if not isinstance(patterns, list | None):
            raise KeelwayError('pyproject.toml: starters must be a list, such as ["starter"].')
        found = (each for text in patterns or _USUAL_STARTERS for each in self.folder.glob(text))
        return sorted(
            each.relative_to(self.repository).as_posix() for each in found if is_starter(each)
        )

    def last_tag(self) -> str | None:
        """The last release that differs from the checkout or, failing that, the checkout's own."""
        if (tag := self._tag_at(self.commit)) is None:
            return None
        is_same = not git("diff", "--name-only", tag, self.commit, "--", cwd=self.repository)
        return (is_same and self._tag_at(f"{tag}^")) or tag

    @property
    def is_shallow(self) -> bool:
        return (self.repository / ".git/shallow").exists()

    def has(self, path: str, revision: str) -> bool:
        return not run_git("cat-file", "-e", f"{revision}:{path}", cwd=self.repository).returncode

    def _tag_at(self, revision: str) -> str | None:
        described = run_git("describe", "--tags", "--abbrev=0", revision, cwd=self.repository)
        return os.fsdecode(described.stdout).strip() or None


def take_snapshot(folder: Path, repository: Path) -> Snapshot:
    """Copy the platform at `folder`, less what git ignores, to the new folder `repository`."""
    top = repository_root(folder)
    is_tracked = top is not None and bool(git("ls-files", cwd=folder))
    if top is not None and is_tracked:
        git("clone", "--quiet", "--no-checkout", "--", top, repository, cwd=folder)
        run_git("read-tree", "HEAD", cwd=repository)  # There may be no commit yet.
    else:
        top = folder
        git("init", "--quiet", repository, cwd=folder)
    from_checkout = ("--git-dir", repository / ".git", "--work-tree", top)
    git(*from_checkout, "add", "--all", cwd=top)
    commit = commit_index(repository)
    git("reset", "--quiet", "--hard", cwd=repository)
    return Snapshot(repository, repository / folder.relative_to(top), commit)


def commit_index(repository: Path) -> str:
    """Commit what is staged, whatever hooks, signing and identity this machine has."""
    settings = ("-c", f"core.hooksPath={os.devnull}", "-c", "commit.gpgsign=false")
    message = "--message=The changes that are not committed yet"
    git(*settings, "commit", "--quiet", "--allow-empty", message, cwd=repository, env=_IDENTITY)
    return git("rev-parse", "HEAD", cwd=repository).strip()
