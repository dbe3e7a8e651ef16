"""What git says about a project's files."""

import os
from functools import cached_property
from pathlib import Path

from keelway.git import GitError, git


def repository_root(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((f for f in (folder, *folder.parents) if os.path.lexists(f / ".git")), None)


class Repository:
    """Outside a repository nothing is tracked or ignored. If git fails, all counts as tracked."""

    def __init__(self, root: Path, *, is_new_clone: bool = False) -> None:
        self._root, self._is_new_clone = root, is_new_clone

    def tracks(self, path: str) -> bool:
        return self._tracked is None or path in self._tracked

    def ignores(self, path: str) -> bool:
        if not self._ignored:
            return False
        ends = [index + 1 for index, character in enumerate(path) if character == "/"]
        return any(path[:end] in self._ignored for end in [*ends, len(path)])

    @property
    def tracked(self) -> set[str]:
        """The paths that git is known to track."""
        return self._tracked or set()

    @cached_property
    def _tracked(self) -> set[str] | None:
        return self._list()

    @cached_property
    def _ignored(self) -> set[str]:
        if self._is_new_clone:
            return set()
        return self._list("--others", "--ignored", "--exclude-standard", "--directory") or set()

    def _list(self, *options: str) -> set[str] | None:
        if repository_root(self._root) is None:
            return set()
        try:
            # A repository's own config could name a monitor program, which git would run.
            listing = git("-c", "core.fsmonitor=false", "ls-files", "-z", *options, cwd=self._root)
        except GitError:
            return None
        return set(listing.split("\0")) - {""}
