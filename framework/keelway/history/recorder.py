"""Writes one attempt into the store as it goes, and shows that it is alive."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from keelway.errors import SessionError
from keelway.history.arguments import to_record
from keelway.history.liveness import BEAT_SECONDS
from keelway.history.records import Attempt, AttemptDetails, Step
from keelway.history.store import Store
from keelway.io.versions import generate_timestamp, is_timestamp
from keelway.masking import mask


class Recorder:
    """Steps and notes wait for the next write. A node that works only in memory causes none."""

    def __init__(
        self,
        store: Store,
        arguments: dict[str, Any],
        selection: str,
        run_id: str | None,
        save_version: str | None,
        timestamp: str,
        resumed: Attempt | None,
    ) -> None:
        """Begin an attempt. Without a `save_version`, it gets `timestamp` or a later one."""
        self.store = store
        self.steps: list[Step] = []
        self.notes: dict[str, str] = {}
        self._arguments = arguments
        self.key = store.hashing_key()
        self._stopped = threading.Event()
        # An attempt that ends early must not lose what the last one knew.
        self.details = resumed.details if resumed else AttemptDetails(selection=selection)
        self.details = self.details._replace(writes=(), reads_back=())
        with store.transaction():
            if resumed:
                self._take_over(resumed)
            self.save_version = save_version or (
                timestamp if is_timestamp(timestamp) else generate_timestamp()
            )
            while not save_version and store.is_version_taken(self.save_version):
                self.save_version = generate_timestamp()
            self.run_id = run_id or (self.save_version if is_timestamp(timestamp) else timestamp)
            env = arguments.get("env") or ""
            self.attempt = store.add_attempt(self.run_id, self.save_version, env, "{}")
            self.describe()
        self._heart = threading.Thread(target=self._beat, name="keelway-heartbeat", daemon=True)
        self._heart.start()

    def _take_over(self, resumed: Attempt) -> None:
        for attempt in self.store.attempts_of(resumed.run_id):
            # Two resumes may have been started at once.
            if attempt.status == "running" or attempt.id > resumed.id:
                if attempt.details.selection == resumed.details.selection:
                    raise SessionError(f"Run {resumed.run_id} has just been resumed elsewhere.")
            elif attempt.status == "killed":
                self.store.end_attempt(attempt.id, "killed", None)

    def _beat(self) -> None:
        while not self._stopped.wait(BEAT_SECONDS):
            self.store.beat(self.attempt)

    def describe(self, **details: Any) -> None:
        """The arguments are masked anew each time, as the run learns which texts are secrets."""
        arguments, masked = to_record(self._arguments, self.key)
        self.details = self.details._replace(masked=masked, **details)
        self.store.describe_attempt(self.attempt, arguments, self.details)

    @contextmanager
    def writing(self) -> Iterator[Store]:
        """A transaction, in which all that has waited is written too."""
        with self.store.transaction():
            steps, notes = self.steps[:], dict(self.notes)
            self.store.keep_notes(notes)
            self.store.add_steps(steps)
            del self.steps[: len(steps)]
            for key in notes:
                del self.notes[key]
            yield self.store

    def end(self, error: BaseException | None) -> None:
        self._stopped.set()
        self._heart.join()
        failed = "failed" if isinstance(error, Exception) else "interrupted"
        with self.writing() as store:
            self.describe()
            store.end_attempt(self.attempt, failed if error else "succeeded", error_text(error))


def error_text(error: BaseException | None) -> str | None:
    return None if error is None else mask(f"{type(error).__name__}: {error}")[:2000]
