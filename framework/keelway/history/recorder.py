"""Writes a run into the store as it goes."""

import json
import os
import socket
import time
from collections.abc import Sequence
from typing import Any

from keelway.history.saves import location_of
from keelway.history.store import Store
from keelway.io import DataCatalog
from keelway.io.versions import generate_timestamp
from keelway.masking import MASK, mask, mask_values
from keelway.pipeline import Node
from keelway.runner.control import Observer
from keelway.runner.failures import failure_of
from keelway.runner.preflight import is_stored


class Recorder(Observer):
    """A node that only works in memory costs no write of its own: resuming redoes it anyway."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._attempt: int | None = None
        self._catalog = DataCatalog()
        self._running: dict[str, tuple[float, dict[str, str]]] = {}
        self._unwritten: list[tuple[Any, ...]] = []

    def begin(
        self, arguments: dict[str, Any], run_id: str | None, save_version: str, *, claim: bool
    ) -> tuple[str, str]:
        """Returns the run id and save version. With `claim`, the version is one no run has had."""
        with self._store.transaction():
            taken = "SELECT 1 FROM attempts WHERE save_version = ?"
            while claim and self._store.execute(taken, save_version):
                save_version = generate_timestamp()
            run_id = run_id or save_version
            self._store.execute(
                "INSERT INTO attempts (run_id, save_version, started, status, host, pid, arguments)"
                " VALUES (?, ?, ?, 'running', ?, ?, ?)",
                *(run_id, save_version, time.time(), socket.gethostname(), os.getpid()),
                _as_json(arguments),
            )
            # An attempt that ends before it is prepared must not lose what the last one knew.
            self._store.execute(
                "UPDATE attempts SET (load_versions, code, config) = (SELECT load_versions, code, "
                "config FROM attempts AS last WHERE run_id = ? AND id < last_insert_rowid() "
                "ORDER BY id DESC) WHERE id = last_insert_rowid()",
                run_id,
            )
            for row in self._store.execute("SELECT last_insert_rowid()"):
                self._attempt = row[0]
        self._arguments = arguments
        return run_id, save_version

    def prepared(
        self, catalog: DataCatalog, load_versions: dict[str, str], code: str, config: str
    ) -> None:
        self._catalog = catalog
        # The arguments again, now that building the datasets has shown which texts are secrets.
        known = json.dumps(load_versions), code, config, _as_json(self._arguments)
        with self._store.transaction():
            self._flush()
            self._store.execute(
                "UPDATE attempts SET (load_versions, code, config, arguments) = (?, ?, ?, ?) "
                "WHERE id = ?",
                *(*known, self._attempt),
            )

    def node_started(self, node: Node) -> None:
        outputs = {
            name: location_of(self._catalog, name, saving=True)
            for name in node.output_names
            if is_stored(self._catalog, name)
        }
        self._running[node.identity] = time.time(), outputs
        if outputs:
            with self._store.transaction():
                self._for_each("INSERT OR REPLACE INTO saves VALUES (?, ?, 0)", outputs)

    def node_finished(self, node: Node) -> None:
        outputs = self._note(node, "finished", None)
        if outputs or not node.output_names or node.confirms:
            with self._store.transaction():
                self._for_each("DELETE FROM saves WHERE location = ? AND attempt != ?", outputs)
                self._for_each("INSERT OR REPLACE INTO saves VALUES (?, ?, 1)", outputs)
                self._flush()

    def node_skipped(self, node: Node) -> None:
        self.run_skipped([node.name])

    def run_skipped(self, names: Sequence[str]) -> None:
        self._unwritten += [(self._attempt, name, "skipped", *[None] * 4) for name in names]

    def node_failed(self, node: Node, error: BaseException) -> None:
        outputs = self._note(node, "failed", _describe(error))
        failure = failure_of(error)
        with self._store.transaction():
            if failure and not failure.while_saving:
                self._for_each("DELETE FROM saves WHERE location = ? AND attempt = ?", outputs)
            self._flush()

    def end(self, error: BaseException | None) -> None:
        failed = "failed" if isinstance(error, Exception) else "interrupted"
        with self._store.transaction():
            self._flush()
            self._store.execute(
                "UPDATE attempts SET ended = ?, status = ?, error = ? WHERE id = ?",
                time.time(),
                *(("succeeded", None) if error is None else (failed, _describe(error))),
                self._attempt,
            )

    def _note(self, node: Node, status: str, error: str | None) -> dict[str, str]:
        started, outputs = self._running.pop(node.identity)
        written = json.dumps(outputs) if outputs and error is None else None
        row = self._attempt, node.name, status, started, time.time() - started, written, error
        self._unwritten.append(row)
        return outputs

    def _for_each(self, statement: str, outputs: dict[str, str]) -> None:
        self._store.execute_many(statement, [(place, self._attempt) for place in outputs.values()])

    def _flush(self) -> None:
        self._store.execute_many("INSERT INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?)", self._unwritten)
        self._unwritten.clear()


def _as_json(arguments: dict[str, Any]) -> str:
    return json.dumps(mask_values(arguments), default=lambda value: MASK)


def _describe(error: BaseException) -> str:
    return mask(f"{type(error).__name__}: {error}")[:2000]
