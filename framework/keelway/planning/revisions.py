"""Which nodes differ from a git revision, by the same digests and reach as a stale-only run."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from keelway.git import GitError, git, run_git
from keelway.planning import own_code
from keelway.planning.changes import NOTHING, CodeChanges
from keelway.planning.fingerprints import digest_of
from keelway.planning.named_files import is_among, paths_named
from keelway.planning.reach import Reach
from keelway.planning.reads import FILE, FOLDER
from keelway.planning.sources import Source
from keelway.planning.values import Root


def commit_named(name: str, root: Path) -> str:
    found = run_git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", cwd=root)
    if not found.returncode:
        return found.stdout.decode().strip()
    if run_git("rev-parse", "--git-dir", cwd=root).returncode:
        raise GitError(f"'changed:{name}' needs git's history, and {root} is in no repository.")
    raise GitError(
        f"git knows no revision '{name}'. Name a branch, a tag or a commit. A clone made by CI "
        "may need `git fetch`, and knows a branch as in 'changed:origin/main'."
    )


class Revision:
    """A commit, beside the working tree as it is now. Paths are absolute."""

    def __init__(self, name: str, root: Path) -> None:
        self._root, self._commit = root, commit_named(name, root)
        self._top = Path(git("rev-parse", "--show-toplevel", cwd=root).removesuffix("\n"))
        edited = self._paths("diff", "--name-only", "--no-renames", "-z", self._commit, "--")
        #: The files that were edited, added or removed, whether or not that is committed.
        self.files = edited | self._paths("ls-files", "-z", "--others", "--exclude-standard")

    def _paths(self, *command: str) -> set[str]:
        return {str(self._top / it) for it in git(*command, cwd=self._top).split("\0") if it}

    def differs(self, path: str) -> bool:
        """Git names a submodule, and not the files in it."""
        real = Path(path).resolve()
        return not self.files.isdisjoint([path, *map(str, (real, *real.parents))])

    def text_of(self, path: str) -> bytes | None:
        name = f"{self._commit}:{os.path.relpath(os.path.realpath(path), self._top)}"
        found = run_git("cat-file", "blob", name, cwd=self._top)
        return None if found.returncode else found.stdout

    def check_out(self, folder: Path) -> Path:
        """The project as it was, with links to what git ignores, such as `conf/local`."""
        apart = {"GIT_INDEX_FILE": str(folder / "index"), "GIT_LFS_SKIP_SMUDGE": "1"}
        git("read-tree", self._commit, cwd=self._root, env=apart)
        git("checkout-index", "--all", f"--prefix={folder}/tree/", cwd=self._root, env=apart)
        then = folder / "tree" / self._root.relative_to(self._top)
        ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        for name in git(*ignored, cwd=self._root).split("\0"):
            if name and "__pycache__" not in name and not os.path.lexists(link := then / name):
                with suppress(FileExistsError, NotADirectoryError):  # It was a file then.
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(self._root / name)
        return then


class RevisionChanges(CodeChanges):
    """The code and the files that differ from a revision, and whether they reach a node."""

    def __init__(
        self, revision: Revision, package: str, root: Path, code: Path, hooks: Collection[Root]
    ) -> None:
        """`code` is the folder that holds the package."""
        loaded = own_code.loaded(package)
        super().__init__(_own_sources(loaded, package, code), hooks)
        self._root = str(root)
        for module, now in self.sources.items():
            if revision.differs(now.path):
                text = revision.text_of(now.path)
                old = NOTHING if text is None else Source(module, now.path, text).summary(digest_of)
                self.compare(module, self._shown(now.path), old, now.summary(digest_of))
        modules = {source.path: module for module, source in self.sources.items()}
        self._files = revision.files - modules.keys()
        for file, name, key in loaded.kept_reads:
            kind, _, path = key.partition(":")
            if kind in (FILE, FOLDER) and file in modules and (found := self._changed_at(path)):
                reason = f"the file {self._shown(found)} changed"
                if name:
                    self._add(modules[file], name, reason)
                else:
                    self._for_all.append(reason)

    def reason(self, roots: frozenset[Root], texts: Iterable[str]) -> str | None:
        """`texts` are those in the node's parameters, and in the entries of its inputs."""
        for reason in self._for_all:
            return reason
        for reach, more in ((self._reach(roots), texts), (self._common, ())):
            if found := self._reached_change(reach, self._by_name):
                return found
            if self._files and (file := self._named_file(reach, more)):
                return f"the file {self._shown(file)} changed"
        return None

    def _named_file(self, reach: Reach, more: Iterable[str]) -> str | None:
        texts = {*reach.texts, *more}
        homes = (Path(self.sources[it].path) for it, _ in reach.names if it in self.sources)
        around = {str(it) for home in homes for it in home.parents if it.is_relative_to(self._root)}
        folders = sorted({os.getcwd(), self._root, *around})
        named = [*paths_named(" ".join(f'"{it}"' for it in texts), folders)]
        # A word alone may be a folder, or a file without an ending.
        words = (it for it in texts if len(it) < 250 and it.strip("./") and "\0" not in it)
        bare = [os.path.normpath(os.path.join(at, it)) for it in words for at in folders]
        for path in sorted({*bare, *(path for _, path in named)}):
            if found := self._changed_at(path):
                return found
        # Code may put a folder before a name in a way that cannot be followed.
        unplaced = {it for it, _ in named} - {it for it, path in named if os.path.exists(path)}
        endings = (f"*/{it.lstrip('./')}" for it in sorted(unplaced))
        return next(filter(None, map(self._changed_at, endings)), None)

    def _changed_at(self, path: str) -> str | None:
        """A changed file that is at this path, lies under it, or fits it as a pattern."""
        if "*" not in path and not os.path.isdir(path):
            return next(iter(self._files & {path, os.path.realpath(path)}), None)
        inside = (it for it in self._files if it.startswith(f"{path}/") or is_among(path, [it]))
        return min(inside, default=None)

    def _shown(self, path: str) -> str:
        return os.path.relpath(path, self._root)


def _own_sources(loaded: own_code.Loaded, package: str, code: Path) -> Mapping[str, Source]:
    """Also the modules that a node would import only as it runs."""
    sources = {name: Source(name, *found) for name, found in loaded.modules.items()}
    pending, seen = [package, *sources], {*loaded.libraries}
    homes = [code, *(Path(it) for it in own_code.folders())]
    while pending:
        if (top := pending.pop().partition(".")[0]) in seen or not top:
            continue
        seen.add(top)
        for home in homes:
            for file in (*home.glob(f"{top}.py"), *home.glob(f"{top}/**/*.py")):
                if file.name == "__main__.py" or own_code.is_installed(str(file)):
                    continue
                name = ".".join(file.relative_to(home).with_suffix("").parts)
                name = name.removesuffix(".__init__")
                source = sources.setdefault(name, Source(name, str(file), file.read_bytes()))
                pending += source.statements.imported_modules() if source.statements else ()
    return sources
