"""Does one thing for many tenants, each in a process that the launcher forks."""

import signal
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from keelway.project import Project
from keelway.server.jobs import Call, Outcome, Served
from keelway.server.launcher import Launcher


class Ending(NamedTuple):
    tenant: str
    # None if the batch was stopped before this tenant's turn.
    outcome: Outcome | None
    seconds: float


class Batch:
    """Once `started`, SIGINT and SIGTERM stop the tenants at work, and start no more."""

    def __init__(self, served: Served, project: Project, jobs: int) -> None:
        self.stopped_by: int | None = None
        self._launcher = Launcher(served)
        self._project = project
        self._jobs = jobs

    @contextmanager
    def started(self) -> Iterator[None]:
        self._launcher.fork(self._project)
        with ExitStack() as stack:
            stack.callback(self._launcher.stop)
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, self._stop))
            yield

    def _stop(self, number: int, frame: object = None) -> None:
        self.stopped_by = number

    def endings(self, calls: Mapping[str, Call]) -> Generator[Ending, None, None]:
        """In the order that they end."""
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                for future in as_completed([pool.submit(self._call, *it) for it in calls.items()]):
                    yield future.result()
            except BaseException:  # Such as a closed pipe: the pool must not wait for them all.
                self._stop(signal.SIGTERM)
                raise

    def _call(self, tenant: str, call: Call) -> Ending:
        if self.stopped_by:
            return Ending(tenant, None, 0)
        began = time.monotonic()
        outcome = self._launcher.execute(call, lambda: self.stopped_by)
        return Ending(tenant, outcome, time.monotonic() - began)
