"""Reads runs back from the store."""

import json
import os
import socket
import sqlite3
from typing import Any, NamedTuple

from keelway.errors import KeelwayError, did_you_mean
from keelway.history.store import Store


class NodeRecord(NamedTuple):
    name: str
    # finished, failed or skipped
    status: str
    seconds: float | None
    # Where each stored output went.
    outputs: dict[str, str]
    error: str | None


class Run(NamedTuple):
    """A run as its latest attempt left it."""

    run_id: str
    # running, succeeded, failed, interrupted or killed
    status: str
    started: float
    seconds: float | None
    arguments: dict[str, Any]
    save_version: str
    load_versions: dict[str, str]
    code: str | None
    config: str | None
    error: str | None


def recent_runs(store: Store, limit: int) -> list[Run]:
    """Newest first."""
    rows = store.execute(
        "SELECT * FROM attempts AS this WHERE id = "
        "(SELECT max(id) FROM attempts WHERE run_id = this.run_id) ORDER BY id DESC LIMIT ?",
        limit,
    )
    return [_run(row) for row in rows]


def find_run(store: Store, run_id: str | None) -> Run:
    """The run of this id or, with None, the latest."""
    rows = store.execute(
        "SELECT * FROM attempts WHERE run_id = coalesce(?, run_id) ORDER BY id DESC LIMIT 1", run_id
    )
    if rows:
        return _run(rows[0])
    if run_id is None:
        raise KeelwayError(f"No run is recorded in {store.path} yet.")
    hint = did_you_mean(run_id, (run.run_id for run in recent_runs(store, 100)))
    raise KeelwayError(f"There is no run '{run_id}'.{hint or ' See `keelway runs list`.'}")


def nodes_of(store: Store, run_id: str) -> dict[str, NodeRecord]:
    """What became of each node, over all attempts of the run."""
    rows = store.execute(
        "SELECT nodes.* FROM nodes JOIN attempts ON attempts.id = attempt WHERE run_id = ? "
        "ORDER BY nodes.rowid",
        run_id,
    )
    return {
        row["name"]: NodeRecord(
            row["name"],
            row["status"],
            row["seconds"],
            json.loads(row["outputs"] or "{}"),
            row["error"],
        )
        for row in rows
    }


def _run(row: sqlite3.Row) -> Run:
    killed = row["status"] == "running" and not _may_be_alive(row["host"], row["pid"])
    return Run(
        row["run_id"],
        "killed" if killed else row["status"],
        row["started"],
        row["ended"] and row["ended"] - row["started"],
        json.loads(row["arguments"]),
        row["save_version"],
        json.loads(row["load_versions"] or "{}"),
        row["code"],
        row["config"],
        row["error"],
    )


def _may_be_alive(host: str, pid: int) -> bool:
    # A container that replaces a killed one has another host name, and often the same pid.
    if host != socket.gethostname() or os.name != "posix":
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
