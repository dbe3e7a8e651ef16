"""What the server asks of a forked process, and what it hears back."""

import os
from contextlib import suppress
from typing import Any, NamedTuple

# Between SIGTERM and SIGKILL.
GRACE_SECONDS = 5


class Served(NamedTuple):
    """Fixed when the server starts. No request changes any of it."""

    project_path: str
    env: str | None
    conf_source: str | None
    tenants: str | None
    preloads: bool


class Pipelines(NamedTuple):
    run_id: str
    tenant: str | None
    request: dict[str, Any]
    log: str


class Snapshot(NamedTuple):
    tenant: str | None
    params: str | None


class Check(NamedTuple):
    """Whether the project could run at all."""


Job = Pipelines | Snapshot | Check


class Started(NamedTuple):
    pid: int


class Problem(NamedTuple):
    type: str
    message: str


class Outcome(NamedTuple):
    result: Any = None
    problem: Problem | None = None


class Exited(NamedTuple):
    # Negative for a signal.
    code: int


def signal_group(pid: int, number: int) -> None:
    """Reaches a run's workers too, and whatever else it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)
