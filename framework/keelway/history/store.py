"""Every question that is put to the history, and every change that is made to it."""

import json
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from keelway.errors import KeelwayError, did_you_mean
from keelway.history.arguments import parameters_to_record
from keelway.history.database import Database
from keelway.history.liveness import host_name, is_alive, process_identity
from keelway.history.records import Attempt, AttemptDetails, RunRecord, Save, Scope, Step
from keelway.history.schema import TABLE_NAMES

_OWN = "project = ? AND tenant = ?"
_OF_TENANT_NAME = "project = ? AND substr(tenant, 1, ?) = ?"
_IN_ENV = "env = coalesce(?, env)"
_SHOWN = f"pruned = 0 AND {_IN_ENV}"
_ATTEMPT = (
    "id, run_id, env, save_version, status, started, ended, heartbeat, host, cpu_seconds, "
    "peak_bytes, arguments, details, error, pid, process"
)
_STEP = ", ".join(f"steps.{field}" for field in Step._fields)
_ALL = 1 << 62


class Store:
    """The history of one project and tenant. Close it, or use it in a `with` block.

    The scope's environment narrows runs and results. What keeps two runs from saving over each
    other holds across environments, since two of those may name one place.
    """

    def __init__(self, database: Database, folder: Path, scope: Scope, *, writes: bool) -> None:
        self.folder, self.scope = folder, scope
        self._database = database
        self._owner = scope.project, scope.owner
        self._writes = writes
        self._key = b""

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception: Any) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def transaction(self) -> AbstractContextManager[None]:
        """For reading and then writing, while no other run of this project and tenant does so."""
        return self._database.transaction(repr(self._owner))

    def batch(self, *, waits: bool = True) -> AbstractContextManager[None]:
        """For writes that are kept together. A read inside the block may not see them yet."""
        return self._database.batch(waits=waits)

    def now(self) -> float:
        return self._database.now()

    def hashing_key(self) -> bytes:
        self._key = self._key or self._database.hashing_key(*self._owner, create=self._writes)
        return self._key

    def recent_runs(
        self,
        limit: int | None = None,
        since: float | None = None,
        until: float | None = None,
        *,
        with_failures: bool = False,
    ) -> list[RunRecord]:
        """Newest first. `with_failures` leaves out the runs of which every attempt succeeded."""
        failed = "AND sum(CASE WHEN status = 'succeeded' THEN 0 ELSE 1 END) > 0" * with_failures
        chosen = (
            f"SELECT run_id FROM attempts WHERE {_OWN} AND {_SHOWN} GROUP BY run_id "
            f"HAVING min(started) >= ? AND min(started) < ? {failed} ORDER BY max(id) DESC LIMIT ?"
        )
        env, runs = self.scope.env, dict[str, list[Attempt]]()
        values = *self._owner, env, since or 0, _ALL if until is None else until, limit or _ALL
        for attempt in self._attempts(f"{_SHOWN} AND run_id IN ({chosen})", env, *values):
            runs.setdefault(attempt.run_id, []).append(attempt)
        return sorted(map(RunRecord, runs.values()), key=lambda run: -run.attempts[-1].id)

    def find_run(self, run_id: str | None) -> RunRecord:
        """The run of this id or, with None, the latest."""
        if run_id is None:
            for run in self.recent_runs(1):
                return run
            raise KeelwayError(f"No run is recorded in {self._database.name}{self._of_env} yet.")
        if attempts := self.attempts_of(run_id):
            return RunRecord(attempts)
        hint = did_you_mean(run_id, (run.run_id for run in self.recent_runs(100)))
        hint = hint or " See `keelway runs list`."
        raise KeelwayError(f"There is no run '{run_id}'{self._of_env}.{hint}")

    @property
    def _of_env(self) -> str:
        if self.scope.env is None:
            return ""
        return (
            f" for the environment '{self.scope.env}'"
            if self.scope.env
            else " for the default environment"
        )

    def environments(self) -> set[str]:
        """All in which this project and tenant have runs, whatever the scope's is."""
        query = f"SELECT DISTINCT env FROM attempts WHERE {_OWN} AND pruned = 0"
        return {env for (env,) in self._database.query(query, *self._owner)}

    def latest_started_run(self) -> RunRecord:
        """The latest run that got as far as a node."""
        started = f"{_SHOWN} AND details LIKE ?", self.scope.env, '%"started_nodes":true%'
        for attempt in self._attempts(*started, order="id DESC LIMIT 1"):
            return self.find_run(attempt.run_id)
        self.find_run(None)
        raise KeelwayError("No recorded run has started a node, so there is none to resume.")

    def attempts_of(self, run_id: str) -> list[Attempt]:
        return self._attempts(f"{_SHOWN} AND run_id = ?", self.scope.env, run_id)

    def attempt(self, number: int) -> Attempt | None:
        return next(iter(self._attempts("id = ?", number)), None)

    def live_attempts(self) -> list[Attempt]:
        return [it for it in self._attempts("status = 'running'") if it.status == "running"]

    def _attempts(self, condition: str, *values: Any, order: str = "id") -> list[Attempt]:
        query = f"SELECT {_ATTEMPT} FROM attempts WHERE {_OWN} AND {condition} ORDER BY {order}"
        rows, now = self._database.query(query, *self._owner, *values), self.now()
        return [_attempt(now, *row) for row in rows]

    def is_version_taken(self, save_version: str) -> bool:
        return bool(self._attempts("save_version = ?", save_version))

    def add_attempt(self, run_id: str, save_version: str, env: str) -> int:
        """Call inside a transaction."""
        now, pid = self.now(), os.getpid()
        process = host_name(), pid, process_identity(pid)
        self._database.write(
            "INSERT INTO attempts (project, tenant, env, run_id, save_version, started, heartbeat, "
            "host, pid, process, arguments, details, status) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, '{}', '{}', 'running')",
            (*self._owner, env, run_id, save_version, now, now, *process),
        )
        query = f"SELECT max(id) FROM attempts WHERE {_OWN} AND run_id = ?"
        return next((row[0] for row in self._database.query(query, *self._owner, run_id)), 0)

    def _update(self, number: int, **columns: Any) -> None:
        update = f"UPDATE attempts SET {', '.join(f'{name} = ?' for name in columns)} WHERE id = ?"
        self._database.write(update, (*columns.values(), number))

    def describe_attempt(self, number: int, arguments: str, details: AttemptDetails) -> None:
        known = {key: value for key, value in details._asdict().items() if value}
        self._update(number, arguments=arguments, details=json.dumps(known, separators=(",", ":")))

    def keep_parameters(self, number: int, parameters: dict[str, Any]) -> None:
        self._update(number, parameters=json.dumps(parameters))

    def parameters_of(self, attempt: Attempt) -> dict[str, Any]:
        """By dotted name. Format 1 kept only those that the run was given."""
        rows = self._database.query("SELECT parameters FROM attempts WHERE id = ?", attempt.id)
        if rows and rows[0][0]:
            return dict(json.loads(rows[0][0]))
        is_old = attempt.details.version_1_digests
        return parameters_to_record(attempt.arguments.get("runtime_params", {})) if is_old else {}

    def beat(self, number: int, cpu_seconds: float, peak_bytes: int | None) -> None:
        self._update(number, heartbeat=self.now(), cpu_seconds=cpu_seconds, peak_bytes=peak_bytes)

    def end_attempt(self, number: int, status: str, error: str | None) -> None:
        """An attempt that was killed has no known end."""
        ended = None if status == "killed" else self.now()
        self._update(number, status=status, ended=ended, error=error)

    def was_given_up(self, number: int) -> bool:
        """Whether a later attempt has taken this one for dead."""
        query = "SELECT 1 FROM attempts WHERE id = ? AND status = 'killed'"
        return bool(self._database.query(query, number))

    def add_steps(self, steps: Sequence[Step]) -> None:
        columns = "project", "tenant", *Step._fields
        insert = (
            f"INSERT INTO steps ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        )
        self._database.write(insert, *((*self._owner, *step) for step in steps))

    def steps_of(self, run_id: str) -> list[Step]:
        """Over all attempts of the run, in the order that they ended."""
        return self._steps("attempts", "pruned = 0 AND run_id = ? ORDER BY steps.id", run_id)

    def measured_steps_of(self, run_id: str) -> list[Step]:
        """Those that loaded or saved stored data."""
        condition = "pruned = 0 AND run_id = ? AND datasets IS NOT NULL ORDER BY steps.id"
        return self._steps("attempts", condition, run_id)

    def steps_behind(self, attempt: Attempt) -> list[Step]:
        """Of this attempt and of those before it in its run, even if the run is pruned."""
        condition = "run_id = ? AND attempt <= ? ORDER BY steps.id"
        return self._steps("attempts", condition, attempt.run_id, attempt.id)

    def steps_to_go_on_from(self, attempt: Attempt) -> list[Step]:
        """A task that is run again after a success starts anew, so its older steps are left out."""
        selection = attempt.details.selection
        same = [it for it in self.attempts_of(attempt.run_id) if it.details.selection == selection]
        success = max((it.id for it in same if it.status == "succeeded"), default=0)
        closed = {it.id for it in same if it.id <= success}
        return [step for step in self.steps_of(attempt.run_id) if step.attempt not in closed]

    def latest_results(self, name: str, key: str, recipe: str | None, limit: int) -> list[Step]:
        """The newest steps in which a work item finished, with this recipe or with any."""
        exact = "recipe = ?" if recipe else "recipe != ?"
        condition = f"name = ? AND key = ? AND {exact} AND steps.status = 'finished'"
        order = "ORDER BY steps.id DESC LIMIT ?"
        return self._steps("steps", f"{condition} {order}", name, key, recipe or "", limit)

    def latest_by_key(self, name: str, status: Sequence[str] = ("finished",)) -> dict[str, Step]:
        """For each key of a node, its newest step with one of these statuses."""
        newest = (
            "SELECT max(steps.id) FROM steps JOIN attempts ON attempts.id = attempt "
            f"WHERE steps.project = ? AND steps.tenant = ? AND {_IN_ENV} AND name = ? "
            f"AND key != '' AND steps.status IN ({', '.join('?' * len(status))}) GROUP BY key"
        )
        query = f"SELECT {_STEP} FROM steps WHERE id IN ({newest})"
        rows = self._database.query(query, *self._owner, self.scope.env, name, *status)
        return {step.key: step for step in map(Step._make, rows)}

    def latest_step_saving(self, location: str, *, inside: bool = False) -> Step | None:
        """The newest step with an output at this location or `inside` it."""
        text = f": {json.dumps(location)[:-1]}" + ("/" if inside else '"')
        condition = (
            "length(replace(outputs, ?, '')) < length(outputs) ORDER BY steps.id DESC LIMIT 1"
        )
        return next(iter(self._steps("steps", condition, text)), None)

    def _steps(self, indexed: str, condition: str, *values: Any) -> list[Step]:
        """`indexed` is the table whose index should find the rows."""
        query = (
            f"SELECT {_STEP} FROM steps JOIN attempts ON attempts.id = attempt "
            f"WHERE {indexed}.project = ? AND {indexed}.tenant = ? AND {_IN_ENV} AND {condition}"
        )
        rows = self._database.query(query, *self._owner, self.scope.env, *values)
        return [Step(*row) for row in rows]

    def begin_save(self, place: str, attempt: int, dataset: str, found: str | None) -> None:
        self._add_save(place, attempt, dataset, 0, found, None)

    def _add_save(self, *values: Any) -> None:
        self._database.write(
            "INSERT INTO saves (project, tenant, place, attempt, dataset, ended, found, "
            "left_behind) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*self._owner, *values),
        )

    def drop_save(self, place: str, attempt: int, dataset: str) -> None:
        """For a save that began and changed nothing."""
        delete = "DELETE FROM saves WHERE place = ? AND attempt = ? AND dataset = ? AND ended = 0"
        self._database.write(delete, (place, attempt, dataset))

    def break_save(self, place: str, attempt: int, dataset: str, left: str | None) -> None:
        """For a save that failed after it may have changed the place."""
        update = "UPDATE saves SET left_behind = ? WHERE place = ? AND attempt = ? AND dataset = ?"
        self._database.write(update, (left, place, attempt, dataset))

    def end_save(
        self, place: str, attempt: int, dataset: str, left: str | None, *, appends: bool
    ) -> None:
        """An append does not mend what another left unfinished, as replacing the data does."""
        self._database.write(
            f"DELETE FROM saves WHERE {_OWN} AND place = ? "
            "AND (ended = 1 OR attempt < ? OR (attempt = ? AND dataset = ?))",
            (*self._owner, place, 0 if appends else attempt, attempt, dataset),
        )
        self._add_save(place, attempt, dataset, 1, None, left)

    def saves_at(self, place: str) -> list[Save]:
        """Oldest first."""
        query = (
            f"SELECT {', '.join(Save._fields)} FROM saves WHERE {_OWN} AND place = ? ORDER BY id"
        )
        return [Save(*row) for row in self._database.query(query, *self._owner, place)]

    def datasets_saved_by(self, run: RunRecord) -> set[str]:
        """Those to which it began a save that no later one has replaced."""
        query = (
            f"SELECT dataset FROM saves WHERE {_OWN} AND dataset != '' "
            f"AND attempt IN ({', '.join(str(it.id) for it in run.attempts)})"
        )
        rows = self._database.query(query, *self._owner)
        return {label.partition("[")[0] for (label,) in rows}  # Without the key of a partition.

    def note(self, key: str) -> Any:
        query = f"SELECT body FROM notes WHERE {_OWN} AND key = ?"
        rows = self._database.query(query, *self._owner, key)
        return json.loads(rows[0][0]) if rows else None

    def keep_notes(self, notes: dict[str, str]) -> None:
        """Each is JSON, and takes the place of an earlier note of its key."""
        self._database.write(
            "INSERT INTO notes VALUES (?, ?, ?, ?, ?) ON CONFLICT (project, tenant, key) "
            "DO UPDATE SET body = excluded.body, written = excluded.written",
            # In one order, or two runs could each wait for a row that the other holds.
            *((*self._owner, key, notes[key], self.now()) for key in sorted(notes)),
        )

    def prune(self, runs: Sequence[RunRecord]) -> None:
        """Remove runs, but for what later runs rest on.

        That is each work item's newest result, each append that a place still ends with, and each
        save that never ended.
        """
        owner, write = self._owner, self._database.write
        pruned = f"SELECT id FROM attempts WHERE {_OWN} AND pruned = 1"
        newest = (
            "SELECT max(steps.id) FROM steps JOIN attempts ON attempts.id = attempt WHERE "
            "steps.project = ? AND steps.tenant = ? AND steps.status = 'finished' "
            "GROUP BY env, name, key"
        )
        appended = (
            "status = 'finished' AND coalesce(facts, '') LIKE ? "
            f"AND attempt IN (SELECT attempt FROM saves WHERE {_OWN})"
        )
        with self.transaction(), self.batch():
            write(
                "UPDATE attempts SET pruned = 1, error = NULL WHERE id = ?",
                *((attempt.id,) for run in runs for attempt in run.attempts),
            )
            old = f"SELECT id FROM steps WHERE attempt IN ({pruned}) AND NOT ({appended})"
            write(
                f"DELETE FROM steps WHERE id IN ({old} EXCEPT {newest})",
                (*owner, '%"appended"%', *owner, *owner),
            )
            write(
                f"DELETE FROM attempts WHERE {_OWN} AND pruned = 1 "
                "AND NOT EXISTS (SELECT 1 FROM steps WHERE attempt = attempts.id)",
                owner,
            )
            write(
                f"DELETE FROM saves WHERE {_OWN} AND ended = 1 "
                "AND NOT EXISTS (SELECT 1 FROM attempts WHERE attempts.id = attempt)",
                owner,
            )
            oldest = f"SELECT coalesce(min(started), {_ALL}) FROM attempts WHERE {_OWN}"
            write(f"DELETE FROM notes WHERE {_OWN} AND written < ({oldest})", owner * 2)

    def rows_of_tenant(self) -> dict[str, int]:
        """By table, the rows of every tenant that has had this name, in every environment."""
        counts = {
            table: self._database.query(
                f"SELECT count(*) FROM {table} WHERE {_OF_TENANT_NAME}", *self._tenant_name()
            )
            for table in TABLE_NAMES
        }
        return {table: count for table, rows in counts.items() for (count,) in rows if count}

    def erase_tenant(self) -> None:
        """Delete all that `rows_of_tenant` counts, and take its bytes out of the tables' files."""
        self._database.erase(_OF_TENANT_NAME, *self._tenant_name())

    def _tenant_name(self) -> tuple[str, int, str]:
        start = f"{self.scope.tenant}/"
        return self.scope.project, len(start), start


def _attempt(now: float, *row: Any) -> Attempt:
    *fields, arguments, details, error, pid, process = row
    known = {key: it for key, it in json.loads(details).items() if key in AttemptDetails._fields}
    attempt = Attempt(*fields, json.loads(arguments), AttemptDetails(**known), error)  # type: ignore[call-arg]
    silent_seconds = now - (attempt.heartbeat or 0)
    if attempt.status == "running" and not is_alive(attempt.host, pid, process, silent_seconds):
        return attempt._replace(status="killed")
    return attempt
