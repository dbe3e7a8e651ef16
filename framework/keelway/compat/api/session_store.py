"""Facts about a session, which a subclass named by `SESSION_STORE_CLASS` can keep."""

from collections import UserDict
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from keelway.masking import mask_values
from keelway.session import Session


class BaseSessionStore(UserDict[str, Any]):
    """Keeps nothing. A subclass replaces `read` and `save`."""

    def __init__(self, path: str, session_id: str) -> None:
        self._path = path
        self._session_id = session_id
        super().__init__(self.read())

    def read(self) -> dict[str, Any]:
        return {}

    def save(self) -> None:
        return None


def facts_about(session: Session) -> dict[str, Any]:
    import getpass  # Only a project with a session store pays for it.

    facts = {
        "project_path": session.project.path,
        "session_id": session.session_id,
        "cli": _command(),
        "env": session.options.env,
        "runtime_params": mask_values(session.options.runtime_params),
        "git": _commit(session.project.path),
    }
    with suppress(KeyError, OSError):  # A container's user may have no name.
        facts["username"] = getpass.getuser()
    return {key: value for key, value in facts.items() if value}


def _command() -> dict[str, Any] | None:
    ctx = click.get_current_context(silent=True)
    if ctx is None:
        return None
    return {
        "args": ctx.args,
        "params": mask_values(ctx.params),
        "command_name": ctx.command.name,
        "command_path": ctx.command_path,
    }


def _commit(folder: Path) -> dict[str, Any] | None:
    # Late: `subprocess` is a cost that only a project with a session store should pay.
    from keelway.git import GitError, git

    try:
        commit = git("rev-parse", "--short", "HEAD", cwd=folder).strip()
        return {"commit_sha": commit, "dirty": bool(git("status", "--short", cwd=folder))}
    except GitError:
        return None
