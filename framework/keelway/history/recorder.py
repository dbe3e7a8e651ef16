"""Writes one attempt into the store as it goes, and shows that it is alive."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from keelway.errors import SessionError
from keelway.history.arguments import parameters_to_record, to_record
from keelway.history.database import HistoryError
from keelway.history.liveness import BEAT_SECONDS
from keelway.history.process import peak_bytes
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
        *,
        env: str,
        commit: str | None,
        alone: bool = False,
    ) -> None:
        """Begin an attempt. Without a `save_version`, it gets `timestamp` or a later one.

        With `alone`, it is refused while another attempt of the run has the same selection.
        """
        self.store = store
        self.steps: list[Step] = []
        self.notes: dict[str, str] = {}
        self._arguments = arguments
        self._parameters: Mapping[str, Any] = {}
        # The CPU time that counts is this process's from now on, and that of workers' nodes.
        self._cpu_offset, self._workers_peak = -time.process_time(), 0
        self.key = store.hashing_key()
        self._stopped = threading.Event()
        # Nodes in threads announce their own saves.
        self._one_at_a_time = threading.RLock()
        # An attempt that ends early must not lose what the last one knew.
        self.details = resumed.details if resumed else AttemptDetails(selection=selection)
        self.details = self.details._replace(
            writes=(), reads_back=(), commit=commit, image=os.environ.get("KEELWAY_IMAGE")
        )
        with store.transaction():
            if run_id and (resumed or alone):
                self._take_over(run_id, resumed)
            self.save_version = save_version or (
                timestamp if is_timestamp(timestamp) else generate_timestamp()
            )
            while not save_version and store.is_version_taken(self.save_version):
                self.save_version = generate_timestamp()
            self.run_id = run_id or (self.save_version if is_timestamp(timestamp) else timestamp)
            self.attempt = store.add_attempt(self.run_id, self.save_version, env)
            self.describe()
        self._heart = threading.Thread(target=self._beat, name="keelway-heartbeat", daemon=True)
        self._heart.start()

    def _take_over(self, run_id: str, resumed: Attempt | None) -> None:
        for attempt in self.store.attempts_of(run_id):
            # Two resumes may have been started at once.
            if attempt.status == "running" or (resumed and attempt.id > resumed.id):
                if attempt.details.selection == self.details.selection:
                    raise SessionError(f"Run {run_id} has just been resumed elsewhere.")
            elif attempt.status == "killed":
                self.store.end_attempt(attempt.id, "killed", None)

    def _beat(self) -> None:
        while not self._stopped.wait(BEAT_SECONDS):
            with suppress(HistoryError):  # The run's next write says so, if it still holds then.
                self._keep_usage()

    def _keep_usage(self) -> None:
        peak = max(peak_bytes() or 0, self._workers_peak) or None
        self.store.beat(self.attempt, time.process_time() + self._cpu_offset, peak)

    def add_usage(self, cpu: float, peak: int | None) -> None:
        """Of a node that ran in another process."""
        self._cpu_offset += cpu
        self._workers_peak = max(self._workers_peak, peak or 0)

    def keep_parameters(self, parameters: Mapping[str, Any]) -> None:
        """They are written again at the end, when the run knows more of which texts are secrets."""
        self._parameters = parameters
        if parameters:
            self.store.keep_parameters(self.attempt, parameters_to_record(parameters))

    def describe(self, **details: Any) -> None:
        """The arguments are masked anew each time, as the run learns which texts are secrets."""
        arguments, masked = to_record(self._arguments, self.key)
        self.details = self.details._replace(masked=masked, **details)
        self.store.describe_attempt(self.attempt, arguments, self.details)

    @contextmanager
    def writing(self, *, waits: bool = True) -> Iterator[Store]:
        """A batch, in which all that has waited is written too."""
        with self._one_at_a_time:
            steps, notes = self.steps[:], dict(self.notes)
            with self.store.batch(waits=waits):
                self.store.keep_notes(notes)
                self.store.add_steps(steps)
                yield self.store
            del self.steps[: len(steps)]
            for key in notes:
                del self.notes[key]

    def end(self, error: BaseException | None) -> None:
        self._stopped.set()
        self._heart.join()
        failed = "failed" if isinstance(error, Exception) else "interrupted"
        with self.writing() as store:
            self.describe()
            self.keep_parameters(self._parameters)
            self._keep_usage()
            store.end_attempt(self.attempt, failed if error else "succeeded", error_text(error))


def error_text(error: BaseException | None) -> str | None:
    if error is None:
        return None
    # Half a character, as in a file name that is not UTF-8, fits in neither database.
    return mask(f"{type(error).__name__}: {error}")[:2000].encode(errors="replace").decode()
