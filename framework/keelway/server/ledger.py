"""The runs that a server was asked for: those that wait, and what became of the others."""

import json
import secrets
import sqlite3
import time
from pathlib import Path
from typing import Any, Literal, NamedTuple

from keelway.io.versions import generate_timestamp
from keelway.masking import mask_values
from keelway.server.database import Database
from keelway.server.jobs import Caller, Problem

Status = Literal[
    "queued", "running", "succeeded", "failed", "cancelled", "timed_out", "interrupted"
]
KEPT_RUNS = 1000
_CALLERS = "tenant IS ?1 AND tenant_id IS ?2"


class QueuedRun(NamedTuple):
    id: str
    caller: Caller
    status: Status
    # Secrets are whole only while the run waits.
    request: dict[str, Any]
    submitted: float
    started: float | None
    ended: float | None
    problem: Problem | None


class Ledger:
    def __init__(self, database: Database) -> None:
        self._execute = database.execute
        self._logs = database.folder / "logs"
        self._logs.mkdir(exist_ok=True)

    def add(self, caller: Caller, request: dict[str, Any]) -> QueuedRun:
        run_id, now = f"{generate_timestamp()}-{secrets.token_hex(4)}", time.time()
        self._execute(
            "INSERT INTO runs (id, tenant, tenant_id, status, request, submitted) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            *(run_id, *caller, "queued", json.dumps(request), now),
        )
        return QueuedRun(run_id, caller, "queued", request, now, None, None, None)

    def begin(self, run: QueuedRun) -> QueuedRun | None:
        """None if the run was erased while it waited."""
        run = self._update(run._replace(status="running", started=time.time()))
        return run if self.find(run.caller, run.id) else None

    def end(self, run: QueuedRun, status: Status, problem: Problem | None) -> QueuedRun:
        run = self._update(run._replace(status=status, ended=time.time(), problem=problem))
        self._forget_old(run.caller.tenant)
        return run

    def _update(self, run: QueuedRun) -> QueuedRun:
        self._execute(
            "UPDATE runs SET status = ?, request = ?, started = ?, ended = ?, error_type = ?, "
            "error_message = ? WHERE id = ?",
            *(run.status, json.dumps(mask_values(run.request)), run.started, run.ended),
            *(run.problem or (None, None)),
            run.id,
        )
        return run

    def _forget_old(self, tenant: str | None) -> None:
        for row in self._execute(
            "SELECT id FROM runs WHERE tenant IS ?1 AND ended AND number <= "
            "(SELECT number FROM runs WHERE tenant IS ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)",
            *(tenant, KEPT_RUNS),
        ):
            self.log_of(row["id"]).unlink(missing_ok=True)
            self._execute("DELETE FROM runs WHERE id = ?", row["id"])

    def find(self, caller: Caller, run_id: str) -> QueuedRun | None:
        rows = self._execute(f"SELECT * FROM runs WHERE {_CALLERS} AND id = ?3", *caller, run_id)
        return _run(rows[0]) if rows else None

    def history(
        self, caller: Caller, status: Status | None, before: str | None, limit: int
    ) -> list[QueuedRun]:
        """Newest first."""
        rows = self._execute(
            f"SELECT * FROM runs WHERE {_CALLERS} AND status = coalesce(?3, status) AND (?4 IS "
            f"NULL OR number < (SELECT number FROM runs WHERE {_CALLERS} AND id = ?4)) "
            "ORDER BY number DESC LIMIT ?5",
            *(*caller, status, before, limit),
        )
        return list(map(_run, rows))

    def with_status(self, status: Status) -> list[QueuedRun]:
        """Of all tenants, oldest first."""
        rows = self._execute("SELECT * FROM runs WHERE status = ? ORDER BY number", status)
        return list(map(_run, rows))

    def of_tenant(self, name: str) -> list[QueuedRun]:
        """Of every tenant that has had this name."""
        return list(map(_run, self._execute("SELECT * FROM runs WHERE tenant = ?", name)))

    def ended_before(self, tenant: str | None, moment: float) -> list[QueuedRun]:
        query = "SELECT * FROM runs WHERE tenant IS ? AND ended < ?"
        return list(map(_run, self._execute(query, tenant, moment)))

    def erase(self, run: QueuedRun) -> None:
        """Unless its status has changed. The log goes first, as only the row says whose it is."""
        if run.status != "queued":
            self.log_of(run.id).unlink(missing_ok=True)
        self._execute("DELETE FROM runs WHERE id = ? AND status = ?", run.id, run.status)

    def log_of(self, run_id: str) -> Path:
        return self._logs / f"{run_id}.log"


def _run(row: sqlite3.Row) -> QueuedRun:
    problem = Problem(row["error_type"], row["error_message"]) if row["error_type"] else None
    times = row["submitted"], row["started"], row["ended"]
    caller = Caller(row["tenant"], row["tenant_id"])
    return QueuedRun(row["id"], caller, row["status"], json.loads(row["request"]), *times, problem)
