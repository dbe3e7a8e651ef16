"""Fetches a policy from a path, a git repository or an fsspec URL."""

import re
import tempfile
from pathlib import Path
from typing import IO

from keelway.config.reader import LARGEST_FILE_MB
from keelway.git import git
from keelway_policies.errors import PolicyError, PolicyUnreachableError

_LONGEST_FETCH_SECONDS = 30
_DEFAULT_FILE = "policy.yml"
_GIT_URL = re.compile(r"git\+(.+)|(git@.+|.+://.+\.git(?:[@#].*)?)")


def is_remote(source: str) -> bool:
    return "://" in source or _GIT_URL.fullmatch(source) is not None


def name_of(source: str) -> str:
    """For messages: without a password or a query."""
    return re.sub(r"(?<=://)[^/]*@|(?<=.)\?.*", "", source) if "://" in source else source


def fetch(source: str) -> tuple[bytes, str]:
    """The policy's content, and its name for messages."""
    name = name_of(source)
    try:
        if match := _GIT_URL.fullmatch(source):
            return _from_git(match[1] or match[2]), name
        if "://" in source:
            import fsspec  # Slow to import, and most policies are local files.

            with fsspec.open(source, "rb") as remote:
                return _limited(remote), name
        return _from_path(Path(source).expanduser()), name
    except Exception as error:  # Each storage library has its own kinds of failure.
        cause = "there is no such file" if isinstance(error, FileNotFoundError) else str(error)
        is_there = isinstance(error, FileNotFoundError | PolicyError) or not is_remote(source)
        raise (PolicyError if is_there else PolicyUnreachableError)(
            f"Cannot read the policy {name}: {cause.replace(source, name).rstrip('.')}. "
            "Check --policy or KEELWAY_POLICY."
        ) from None


def _from_path(path: Path) -> bytes:
    with open(path / _DEFAULT_FILE if path.is_dir() else path, "rb") as file:
        return _limited(file)


def _from_git(location: str) -> bytes:
    """`URL[@REVISION][#FILE]`."""
    location, _, file = location.partition("#")
    # An @ before the first slash of the path belongs to a user name.
    match = re.fullmatch(r"((?:.+?://)?[^/]*/[^@]*)@(.+)", location)
    url, revision = match.groups() if match and not match[1].endswith(":/") else (location, "HEAD")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        git("init", "--quiet", cwd=folder)
        git(
            "fetch",
            "--quiet",
            "--depth=1",
            "--",
            url,
            revision,
            cwd=folder,
            timeout=_LONGEST_FETCH_SECONDS,
        )
        git("checkout", "--quiet", "FETCH_HEAD", cwd=folder)
        return _from_path(folder / file)


def _limited(file: IO[bytes]) -> bytes:
    content = file.read((LARGEST_FILE_MB << 20) + 1)
    if len(content) > LARGEST_FILE_MB << 20:
        raise PolicyError(f"it is larger than {LARGEST_FILE_MB} MB")
    return content
