"""Every question that is put to the history, and every change that is made to it."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from keelway.errors import KeelwayError, did_you_mean
from keelway.history.database import Database
from keelway.history.liveness import host_name, is_alive, process_identity
from keelway.history.records import Attempt, AttemptDetails, RunRecord, Save, Scope, Step

_IN_SCOPE = "project = ? AND tenant = ? AND env = coalesce(?, env)"
_ATTEMPT = (
    "id, run_id, save_version, status, started, ended, heartbeat, host, "
    "arguments, details, error, pid, process"
)
_STEP = ", ".join(f"steps.{field}" for field in Step._fields)


class Store:
    """The history of one project and tenant. Close it, or use it in a `with` block."""

    def __init__(self, folder: Path, scope: Scope, *, writes: bool) -> None:
        self.folder = folder
        self._scope = scope
        self._writes = writes
        self._key = b""
        self._database = Database(folder, scope.project, scope.tenant, writes=writes)

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def transaction(self) -> AbstractContextManager[None]:
        return self._database.transaction()

    def hashing_key(self) -> bytes:
        self._key = self._key or self._database.hashing_key(create=self._writes)
        return self._key

    def recent_runs(self, limit: int) -> list[RunRecord]:
        """Newest first."""
        rows = self._database.execute(
            f"SELECT run_id FROM attempts WHERE {_IN_SCOPE} "
            "GROUP BY run_id ORDER BY max(id) DESC LIMIT ?",
            *(*self._scope, limit),
        )
        return [RunRecord(self._attempts("run_id = ?", run_id)) for (run_id,) in rows]

    def find_run(self, run_id: str | None) -> RunRecord:
        """The run of this id or, with None, the latest."""
        if run_id is None:
            for run in self.recent_runs(1):
                return run
            raise KeelwayError(f"No run is recorded in {self._database.path} yet.")
        if attempts := self.attempts_of(run_id):
            return RunRecord(attempts)
        hint = did_you_mean(run_id, (run.run_id for run in self.recent_runs(100)))
        raise KeelwayError(f"There is no run '{run_id}'.{hint or ' See `keelway runs list`.'}")

    def latest_started_run(self) -> RunRecord:
        """The latest run that got as far as a node."""
        started = "json_extract(details, '$.started_nodes')"
        for attempt in self._attempts(started, order="id DESC LIMIT 1"):
            return self.find_run(attempt.run_id)
        self.find_run(None)
        raise KeelwayError("No recorded run has started a node, so there is none to resume.")

    def attempts_of(self, run_id: str) -> list[Attempt]:
        return self._attempts("run_id = ?", run_id)

    def attempt(self, number: int) -> Attempt | None:
        return next(iter(self._attempts("id = ?", number)), None)

    def live_attempts(self) -> list[Attempt]:
        return [it for it in self._attempts("status = 'running'") if it.status == "running"]

    def _attempts(self, condition: str, *values: Any, order: str = "id") -> list[Attempt]:
        query = (
            f"SELECT {_ATTEMPT} FROM attempts WHERE {_IN_SCOPE} AND {condition} ORDER BY {order}"
        )
        return [_attempt(*row) for row in self._database.execute(query, *self._scope, *values)]

    def is_version_taken(self, save_version: str) -> bool:
        return bool(self._attempts("save_version = ?", save_version))

    def add_attempt(self, run_id: str, save_version: str, env: str, arguments: str) -> int:
        now, pid = time.time(), os.getpid()
        self._database.execute(
            "INSERT INTO attempts (project, tenant, env, run_id, save_version, started, heartbeat, "
            "host, pid, process, arguments, details, status) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '{}', 'running')",
            *(*self._scope[:2], env, run_id, save_version, now, now),
            *(host_name(), pid, process_identity(pid), arguments),
        )
        return next((row[0] for row in self._database.execute("SELECT last_insert_rowid()")), 0)

    def describe_attempt(self, number: int, arguments: str, details: AttemptDetails) -> None:
        known = json.dumps({key: value for key, value in details._asdict().items() if value})
        update = "UPDATE attempts SET arguments = ?, details = ? WHERE id = ?"
        self._database.execute(update, arguments, known, number)

    def beat(self, number: int) -> None:
        update = "UPDATE attempts SET heartbeat = ? WHERE id = ?"
        self._database.execute(update, time.time(), number)

    def end_attempt(self, number: int, status: str, error: str | None) -> None:
        """An attempt that was killed has no known end."""
        ended = None if status == "killed" else time.time()
        update = "UPDATE attempts SET status = ?, ended = ?, error = ? WHERE id = ?"
        self._database.execute(update, status, ended, error, number)

    def was_given_up(self, number: int) -> bool:
        """Whether a later attempt has taken this one for dead."""
        query = "SELECT 1 FROM attempts WHERE id = ? AND status = 'killed'"
        return bool(self._database.execute(query, number))

    def add_steps(self, steps: Sequence[Step]) -> None:
        marks = ", ".join("?" * len(Step._fields))
        insert = f"INSERT INTO steps ({', '.join(Step._fields)}) VALUES ({marks})"
        self._database.execute_many(insert, steps)

    def steps_of(self, run_id: str) -> list[Step]:
        """Over all attempts of the run, in the order that they ended."""
        return self._steps("run_id = ? ORDER BY steps.id", run_id)

    def latest_results(self, name: str, key: str, recipe: str | None, limit: int) -> list[Step]:
        """The newest steps in which a work item finished, with this recipe or with any."""
        exact = "AND recipe = ?" if recipe else "AND recipe IS NOT ?"
        condition = f"name = ? AND key = ? {exact} AND steps.status = 'finished'"
        return self._steps(f"{condition} ORDER BY steps.id DESC LIMIT ?", name, key, recipe, limit)

    def _steps(self, condition: str, *values: Any) -> list[Step]:
        query = f"SELECT {_STEP} FROM steps JOIN attempts ON attempts.id = attempt"
        query += f" WHERE {_IN_SCOPE} AND {condition}"
        return [Step(*row) for row in self._database.execute(query, *self._scope, *values)]

    def begin_save(self, place: str, attempt: int, dataset: str, found: str | None) -> None:
        self._database.execute(
            "INSERT INTO saves (place, attempt, dataset, ended, found) VALUES (?, ?, ?, 0, ?)",
            *(place, attempt, dataset, found),
        )

    def drop_save(self, place: str, attempt: int, dataset: str) -> None:
        """For a save that began and changed nothing."""
        delete = "DELETE FROM saves WHERE place = ? AND attempt = ? AND dataset = ? AND NOT ended"
        self._database.execute(delete, place, attempt, dataset)

    def break_save(self, place: str, attempt: int, dataset: str, left: str | None) -> None:
        """For a save that failed after it may have changed the place."""
        update = "UPDATE saves SET left_behind = ? WHERE place = ? AND attempt = ? AND dataset = ?"
        self._database.execute(update, left, place, attempt, dataset)

    def end_save(
        self, place: str, attempt: int, dataset: str, left: str | None, *, appends: bool
    ) -> None:
        """An append does not mend what another left unfinished, as replacing the data does."""
        self.drop_save(place, attempt, dataset)
        outdated = "ended" if appends else "(ended OR attempt < ?)"
        delete = f"DELETE FROM saves WHERE place = ? AND {outdated}"
        self._database.execute(delete, place, *([] if appends else [attempt]))
        self._database.execute(
            "INSERT INTO saves (place, attempt, dataset, ended, left_behind) "
            "VALUES (?, ?, ?, 1, ?)",
            *(place, attempt, dataset, left),
        )

    def saves_at(self, place: str) -> list[Save]:
        """Oldest first."""
        query = f"SELECT {', '.join(Save._fields)} FROM saves WHERE place = ? ORDER BY id"
        return [Save(*row) for row in self._database.execute(query, place)]

    def note(self, key: str) -> Any:
        query = "SELECT body FROM notes WHERE project = ? AND tenant = ? AND key = ?"
        rows = self._database.execute(query, *self._scope[:2], key)
        return json.loads(rows[0][0]) if rows else None

    def keep_notes(self, notes: dict[str, str]) -> None:
        """Each is JSON, and takes the place of an earlier note of its key."""
        self._database.execute_many(
            "INSERT INTO notes VALUES (?, ?, ?, ?) ON CONFLICT (project, tenant, key) "
            "DO UPDATE SET body = excluded.body WHERE notes.body != excluded.body",
            [(*self._scope[:2], key, body) for key, body in notes.items()],
        )


def _attempt(*row: Any) -> Attempt:
    *fields, arguments, details, error, pid, process = row
    known = {key: it for key, it in json.loads(details).items() if key in AttemptDetails._fields}
    attempt = Attempt(*fields, json.loads(arguments), AttemptDetails(**known), error)  # type: ignore[call-arg]
    if attempt.status == "running" and not is_alive(attempt.host, pid, process, attempt.heartbeat):
        return attempt._replace(status="killed")
    return attempt
