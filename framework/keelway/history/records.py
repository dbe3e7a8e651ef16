"""What history holds: runs, their attempts, and the steps and saves of each attempt."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Scope(NamedTuple):
    """Whose runs a store sees. With an `env` of None, it sees those of every environment."""

    project: str
    tenant: str = ""
    env: str | None = None
    # Tells the tenant from an earlier or a later one of its name.
    tenant_id: str = ""

    @property
    def owner(self) -> str:
        """What the column `tenant` holds."""
        return f"{self.tenant}/{self.tenant_id}" if self.tenant else ""


class AttemptDetails(NamedTuple):
    """What an attempt learns once it has begun."""

    load_versions: Mapping[str, str] = _NOTHING
    started_nodes: bool = False
    # Whether its runner ran nodes by itself, so that history does not know which.
    is_unrecorded: bool = False
    # The same for attempts that were asked for the same nodes.
    selection: str = ""
    # How many nodes it selected, and how many its pipelines have.
    selected_nodes: int | None = None
    pipeline_nodes: int | None = None
    # The places that it replaces, and those of them that it then reads.
    writes: Sequence[str] = ()
    reads_back: Sequence[str] = ()
    # The partitions that each incremental dataset gives in this run.
    partitions: Mapping[str, list[str]] = _NOTHING
    # Keyed digests of the arguments that masking has changed.
    masked: Mapping[str, str] = _NOTHING
    # Of the project's code and config, where format 1 recorded the attempt.
    version_1_digests: Sequence[str | None] = ()
    commit: str | None = None
    image: str | None = None


class Attempt(NamedTuple):
    """One process's go at a run."""

    id: int
    run_id: str
    # "" for the default environment.
    env: str
    save_version: str
    # running, succeeded, failed, interrupted or killed
    status: str
    started: float
    ended: float | None
    heartbeat: float | None
    host: str
    cpu_seconds: float | None
    peak_bytes: int | None
    arguments: dict[str, Any]
    details: AttemptDetails
    error: str | None


class Step(NamedTuple):
    """One try of one work item."""

    attempt: int
    name: str
    # The partition, or "".
    key: str
    # finished, failed, retried or skipped
    status: str
    started: float | None = None
    seconds: float | None = None
    # JSON: where each stored output went.
    outputs: str | None = None
    error: str | None = None
    recipe: str | None = None
    facts: str | None = None
    # JSON: under "loaded" and "saved", the version, bytes, rows and numbers of each stored dataset.
    # Under "checked", the rows, bad rows and warnings that each dataset's validator counted.
    datasets: str | None = None


class Save(NamedTuple):
    """A write to a place, with the place's fingerprints before and after it, where known."""

    id: int
    attempt: int
    dataset: str
    ended: bool
    found: str | None
    left_behind: str | None


class RunRecord(NamedTuple):
    """All the attempts that share a run id, oldest first."""

    attempts: list[Attempt]

    @property
    def run_id(self) -> str:
        return self.attempts[0].run_id

    @property
    def started(self) -> float:
        return self.attempts[0].started

    @property
    def last_seen(self) -> float:
        """When it ended or, if it has no known end, last showed that it was alive."""
        return max(it.ended or it.heartbeat or it.started for it in self.attempts)

    @property
    def cpu_seconds(self) -> float | None:
        known = [it.cpu_seconds for it in self.attempts if it.cpu_seconds is not None]
        return round(sum(known), 3) if known else None

    @property
    def peak_bytes(self) -> int | None:
        return max((it.peak_bytes for it in self.attempts if it.peak_bytes), default=None)

    @property
    def rollback_of(self) -> str | None:
        """A rollback is recorded as a run too, so that the versions it saves have a source."""
        return self.attempts[0].arguments.get("rollback_of")

    @property
    def deciding(self) -> Attempt:
        """The attempt whose status is the run's: one task's success does not hide another's end."""
        latest = {attempt.details.selection: attempt for attempt in self.attempts}
        order = {"running": 2, "succeeded": 0}
        return max(latest.values(), key=lambda it: (order.get(it.status, 1), it.id))

    @property
    def status(self) -> str:
        return self.deciding.status

    @property
    def seconds(self) -> float | None:
        """The time that its attempts took, without the pauses between them."""
        if self.deciding.ended is None:
            return None
        return sum(it.ended - it.started for it in self.attempts if it.ended)
