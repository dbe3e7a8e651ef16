"""Delivers reports in the background, so that a service's outage costs a run only a short wait."""

import logging
import os
import threading
from collections import deque
from collections.abc import Callable
from multiprocessing import parent_process
from multiprocessing.util import Finalize

from keelway.errors import InvalidValueError
from keelway.masking import mask

logger = logging.getLogger(__name__)


class BackgroundSender:
    """Deliveries go one at a time, in order. One that fails is logged and not tried again."""

    def __init__(self, service: str, wait: float) -> None:
        if isinstance(wait, bool) or not isinstance(wait, int | float) or not 0 <= wait <= 3600:
            raise InvalidValueError(f"'wait' must be from 0 to 3600 seconds, not {wait!r}.")
        self._service = service
        self._wait = wait
        self._process: int | None = None
        self._starting = threading.Lock()

    def send(self, delivery: Callable[[], object]) -> None:
        with self._starting:
            if self._process != os.getpid():
                self._begin_in_this_process()
        with self._lock:
            self._waiting.append(delivery)
            if self._idle.is_set():
                self._idle.clear()
                threading.Thread(target=self._deliver, name="keelway-sender", daemon=True).start()

    def wait_for_imports(self) -> None:
        """Give a delivery a moment to import what it needs: a fork in mid-import can deadlock."""
        if self._process == os.getpid():
            self._idle.wait(min(self._wait, 1))

    def finish(self) -> None:
        if self._process == os.getpid() and not self._idle.wait(self._wait):
            logger.warning(
                "%s did not answer within %g s, so this run's report may be missing there.",
                *(self._service, self._wait),
            )

    def _begin_in_this_process(self) -> None:
        """A forked worker has its parent's queue, but not the thread that empties it."""

        self._process = os.getpid()
        self._lock = threading.Lock()
        self._waiting: deque[Callable[[], object]] = deque()
        self._idle = threading.Event()
        self._idle.set()
        self._has_failed = False
        # A worker hears of no end of the run, and leaves without calling `atexit`.
        if parent_process():
            Finalize(None, self._idle.wait, [min(self._wait, 2)], exitpriority=0)

    def _deliver(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._idle.set()
                    return
                delivery = self._waiting.popleft()
            try:
                delivery()
            except Exception as error:  # An outage never fails a run.
                if not self._has_failed:
                    cause = mask(f"{type(error).__name__}: {error}")
                    logger.warning("Could not report to %s: %s", self._service, cause)
                self._has_failed = True
