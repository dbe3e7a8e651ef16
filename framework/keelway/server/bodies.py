"""What requests and answers hold. Those of /health, /snapshot and /run are Kedro's."""

import math
from datetime import datetime, timezone
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from keelway.masking import mask_values
from keelway.server.jobs import Problem
from keelway.server.ledger import QueuedRun, Status

DEEPEST_NESTING = 32


class RunRequest(BaseModel):
    """The options of `keelway run`. A request picks neither environment nor tenant."""

    model_config = ConfigDict(extra="forbid", strict=True)

    pipeline_names: list[str] | None = None
    params: dict[str, Any] | None = Field(None, description="No text in them may hold `${`.")
    tags: list[str] | None = None
    node_names: list[str] | None = None
    from_nodes: list[str] | None = None
    to_nodes: list[str] | None = None
    from_inputs: list[str] | None = None
    to_outputs: list[str] | None = None
    namespaces: list[str] | None = None
    load_versions: dict[str, str] | None = None
    runner: str | None = Field(None, pattern=r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$")
    is_async: bool = False
    only_missing_outputs: bool = False
    partitions: list[str] | None = None

    @model_validator(mode="after")
    def _is_plain_data(self) -> "RunRequest":
        _check_plain(list(vars(self).values()), DEEPEST_NESTING + 1)
        return self


def _check_plain(value: Any, depth: int) -> None:
    if isinstance(value, dict | list):
        if not depth:
            raise ValueError(f"params may nest {DEEPEST_NESTING} levels deep, and no more")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_plain(item, depth - 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("JSON has no NaN or Infinity. Send null, or text")
    elif isinstance(value, str):
        value.encode()  # JSON can spell half a character, which could not be sent back.
        if "${" in value:
            raise ValueError("a request may not hold '${'. Send the value itself")


class Error(BaseModel):
    type: str
    message: str

    @classmethod
    def of(cls, problem: Problem | None) -> "Error | None":
        return cls(**problem._asdict()) if problem else None


class Refusal(BaseModel):
    detail: str


class Health(BaseModel):
    status: Literal["healthy"] = "healthy"
    kedro_version: str = Field(description="The Kedro whose API this server follows.")


class Readiness(BaseModel):
    status: Literal["ready", "broken"]


class Snapshot(BaseModel):
    status: Literal["success", "failure"]
    metadata: dict[str, Any] | None = None
    pipelines: list[dict[str, Any]] | None = None
    datasets: dict[str, dict[str, Any]] | None = None
    parameters: list[str] | None = None
    error: Error | None = None


class RunResult(BaseModel):
    status: Literal["success", "failure"]
    run_id: str
    duration_ms: float
    error: Error | None = None

    @classmethod
    def of(cls, run: QueuedRun) -> "RunResult":
        return cls(
            status="failure" if run.problem else "success",
            run_id=run.id,
            duration_ms=_duration_ms(run) or 0,
            error=Error.of(run.problem),
        )


class RunState(BaseModel):
    run_id: str
    tenant: str | None
    status: Status
    request: dict[str, Any] = Field(description="As it was sent, with secrets masked.")
    submitted_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    duration_ms: float | None
    error: Error | None

    @classmethod
    def of(cls, run: QueuedRun) -> "RunState":
        return cls(
            run_id=run.id,
            tenant=run.caller.tenant,
            status=run.status,
            request=mask_values(run.request),
            submitted_at=_moment(run.submitted),
            started_at=_moment(run.started) if run.started else None,
            ended_at=_moment(run.ended) if run.ended else None,
            duration_ms=_duration_ms(run),
            error=Error.of(run.problem),
        )


class History(BaseModel):
    runs: list[RunState]


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc)


def _duration_ms(run: QueuedRun) -> float | None:
    return round((run.ended - run.started) * 1000, 2) if run.started and run.ended else None
