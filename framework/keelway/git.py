"""Calls the git program."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from keelway.errors import KeelwayError

# Inside a git hook these name the hook's own repository, and would redirect every call to it.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        "ALTERNATE_OBJECT_DIRECTORIES", "COMMON_DIR", "DIR", "GRAFT_FILE", "INDEX_FILE",
        "NAMESPACE", "OBJECT_DIRECTORY", "PREFIX", "SHALLOW_FILE", "WORK_TREE",
    )
)  # fmt: skip


class GitError(KeelwayError):
    """The git program is missing, or failed."""


def git(
    *args: str | os.PathLike[str],
    cwd: Path,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> str:
    """What git prints. An error leaves out the arguments, which may hold a token."""
    result = run_git(*args, cwd=cwd, stdin=os.fsencode(stdin), env=env, timeout=timeout)
    if result.returncode:
        raise GitError(f"git failed: {os.fsdecode(result.stderr or result.stdout).strip()}")
    return os.fsdecode(result.stdout)


def run_git(
    *args: str | os.PathLike[str],
    cwd: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """For commands whose exit status is an answer. Git never asks for a password."""
    inherited = {key: text for key, text in os.environ.items() if key not in _REPOSITORY_VARIABLES}
    try:
        return subprocess.run(
            ["git", *args],
            cwd=cwd,
            env={**inherited, "GIT_TERMINAL_PROMPT": "0", **(env or {})},
            input=stdin,
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git gave no answer in {timeout} seconds.") from None
    except OSError as error:
        problem = f"git cannot be run in {cwd}: {error.strerror}."
        raise GitError(f"{problem} Is git installed, and on PATH?") from error
