"""Gets the files of a starter, or of another release of Keelway, at a revision."""

import hashlib
import re
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from keelway.git import GitError, git
from keelway_starters.errors import SourceUnavailableError

_COMMIT = re.compile(r"[0-9a-f]{40}([0-9a-f]{24})?")


def is_url(source: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:", source) is not None


def head_of(folder: Path) -> str | None:
    """The commit that is checked out, if the folder's files are under git."""
    with suppress(GitError):
        if git("ls-files", cwd=folder):
            return git("rev-parse", "HEAD", cwd=folder).strip()
    return None


def fetch(source: str, revision: str | None, cache: Path) -> tuple[Path, str | None]:
    """The folder that holds a source's files, and their commit. With no revision, the newest."""
    if revision is None and not is_url(source) and not source.endswith(".git"):
        if not Path(source).is_dir():
            raise SourceUnavailableError(f"The starter's folder {source} is missing.")
        return Path(source), head_of(Path(source))

    def check_out(folder: Path) -> None:
        url = source.removeprefix("git+")
        git("clone", "--quiet", "--no-checkout", "--", url, folder, cwd=cache)
        commit = _commit_of(revision or "HEAD", folder)
        git("-c", "core.autocrlf=false", "checkout", "--quiet", "--detach", commit, cwd=folder)

    try:
        folder = _cached(cache, f"{source} {revision}", check_out)
    except GitError as error:
        raise SourceUnavailableError(f"{source} cannot be fetched. {error}") from error
    return folder, (folder / ".git/HEAD").read_text(encoding="ascii").strip()


def _commit_of(revision: str, clone: Path) -> str:
    for name in (f"origin/{revision}", revision):
        with suppress(GitError):
            return git(
                "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", cwd=clone
            ).strip()
    raise GitError(f"It has no branch, tag or commit '{revision}'.")


# A fleet asks once for each project, and a folder on disk would be asked for its commit each time.
@lru_cache(maxsize=32)
def fetch_platform(source: str, revision: str | None, cache: Path) -> tuple[Path, str | None]:
    """The packaged templates of the Keelway that pip would install from a source, and their commit.

    `revision` counts where it is a commit, since a branch or a folder moves on.
    """
    commit = revision if revision and _COMMIT.fullmatch(revision) else None
    url = urlsplit(source)
    if url.scheme.startswith("git+"):
        path, _, ref = url.path.partition("@")
        folder, commit = fetch(f"{url.scheme}://{url.netloc}{path}", commit or ref or None, cache)
    elif url.scheme == "file" and url.path.endswith(".whl"):
        folder, commit = _unpacked(local_path(source), cache), None
    elif url.scheme == "file":
        folder, commit = fetch(str(local_path(source)), commit, cache)
    else:
        raise SourceUnavailableError(f"Starters are read from git or from disk, not from {source}.")
    folder /= url.fragment.partition("subdirectory=")[2].partition("&")[0]
    for place in ("starters/keelway_starters/templates", "keelway_starters/templates"):
        if (folder / place).is_dir():
            return folder / place, commit
    raise SourceUnavailableError(f"{source} does not hold Keelway's starters.")


def local_path(file_url: str) -> Path:
    # Slow to import, and few starters are named by a file URL.
    from urllib.request import url2pathname

    return Path(url2pathname(urlsplit(file_url).path))


def _unpacked(wheel: Path, cache: Path) -> Path:
    try:
        with zipfile.ZipFile(wheel) as archive:
            return _cached(cache, str(wheel), archive.extractall)
    except (OSError, zipfile.BadZipFile) as error:
        raise SourceUnavailableError(f"The wheel {wheel} cannot be read: {error}.") from error


def _cached(cache: Path, key: str, fill: Callable[[Path], None]) -> Path:
    """A folder appears whole or not at all, so that threads and processes can share a cache."""
    folder = cache / hashlib.sha256(key.encode()).hexdigest()[:16]
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            fill(Path(scratch, "files"))
            try:
                Path(scratch, "files").rename(folder)
            except OSError:
                if not folder.exists():
                    raise
    return folder


def subjects_between(source: str, old: str, new: str, cache: Path) -> list[str]:
    """The subjects of a git source's commits after `old` up to `new`, where it has them."""
    with suppress(GitError, SourceUnavailableError):
        clone, _ = fetch(source, new, cache)
        log = git(
            "log", "--format=%s", "--no-merges", "--end-of-options", f"{old}..{new}", cwd=clone
        )
        return log.splitlines()
    return []


def tags_of(source: str, commit: str, cache: Path) -> list[str]:
    """The tags of a git source's commit, the highest version first."""
    with suppress(GitError, SourceUnavailableError):
        clone, _ = fetch(source, commit, cache)
        return git("tag", "--points-at=HEAD", "--sort=-version:refname", cwd=clone).splitlines()
    return []
