"""What the server asks of a forked process, and what it hears back."""

import os
from collections.abc import Callable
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


class Caller(NamedTuple):
    """Whose a token or a run is. The id tells apart two tenants that have had one name."""

    tenant: str | None = None
    tenant_id: str | None = None


class Pipelines(NamedTuple):
    run_id: str
    caller: Caller
    request: dict[str, Any]
    log: str


class Snapshot(NamedTuple):
    caller: Caller
    params: str | None


class Check(NamedTuple):
    """Whether the project could run at all."""


class Call(NamedTuple):
    """One tenant's part of a command that works for many."""

    function: Callable[[], Any]
    log: str


Job = Pipelines | Snapshot | Check | Call


class Started(NamedTuple):
    pid: int


class Problem(NamedTuple):
    type: str
    message: str


class Outcome(NamedTuple):
    result: Any = None
    problem: Problem | None = None
    failed_node: str | None = None
    # A cause that is for the server's log, and not for the caller.
    private_cause: str | None = None


class Exited(NamedTuple):
    # Negative for a signal.
    code: int


def signal_group(pid: int, number: int) -> None:
    """Reaches a run's workers too, and whatever else it started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)
