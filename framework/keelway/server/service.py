"""Takes runs in, and sees each through: the server without its HTTP."""

import fcntl
import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

from keelway.server.database import Database, ServerError
from keelway.server.fair_queue import FairQueue
from keelway.server.jobs import Caller, Check, Job, Outcome, Pipelines, Problem, Served
from keelway.server.launcher import Launcher
from keelway.server.ledger import Ledger, QueuedRun, Status
from keelway.server.tokens import Tokens
from keelway.tenancy import Tenant, TenantError, read_tenants

logger = logging.getLogger(__name__)
_INSPECTION_SECONDS = 120
_READINESS_HOLDS_SECONDS = 2
_STOPPED: dict[Status, Problem] = {
    "cancelled": Problem("Cancelled", "The run was cancelled."),
    "timed_out": Problem("TimedOut", "The run was stopped at the server's time limit."),
    "interrupted": Problem("Interrupted", "The server stopped during the run. Submit it again."),
}


class Limits(NamedTuple):
    workers: int
    queue_size: int
    time_limit: float


class QueueFullError(Exception):
    """Its argument is the number of seconds after which there may be room."""


class StoppingError(Exception):
    """The server takes no more runs, and starts none of those that wait."""


class Service:
    def __init__(self, served: Served, state_dir: Path, limits: Limits) -> None:
        self.served = served
        self._limits = limits
        self._database = Database(state_dir)
        self.tokens = Tokens(self._database)
        self.ledger = Ledger(self._database)
        self._launcher = Launcher(served)
        self._changed = threading.Condition()
        self._queue = FairQueue()
        self._endings: dict[str, Future[QueuedRun]] = {}
        self._cancelled: set[str] = set()
        self._workers: list[threading.Thread] = []
        self._held = ExitStack()
        self.is_stopping = False
        self._usual_seconds = 1.0
        self._checking = threading.Lock()
        self._readiness: tuple[float, Problem | None] = (-math.inf, None)
        self._tenants: dict[str, Tenant] = {}
        self._tenants_fault = ""

    def tenants(self) -> dict[str, Tenant]:
        """As the file has them now. A fault in it is logged once."""
        try:
            tenants = read_tenants(self.served.tenants) if self.served.tenants else {}
        except TenantError as error:
            if str(error) != self._tenants_fault:
                logger.error("%s", error)
            self._tenants_fault = str(error)
            raise
        if tenants and not self._tenants:
            self._database.adopt({name: tenant.id for name, tenant in tenants.items()})
        self._tenants, self._tenants_fault = tenants, ""
        return tenants

    def _max_runs(self, name: str | None) -> int | None:
        """From the file as the latest request found it."""
        tenant = self._tenants.get(name or "")
        return tenant.max_runs if tenant else None

    def start(self) -> None:
        with self._changed:
            if self._workers:
                return
            self._claim_state()
            with suppress(TenantError):
                self.tenants()
            self.is_stopping, self._queue = False, FairQueue()
            for run in self.ledger.with_status("running"):
                self.ledger.end(run, "interrupted", _STOPPED["interrupted"])
            for run in self.ledger.with_status("queued"):
                self._queue.add(run)
            self._launcher.start()
            for _ in range(self._limits.workers):
                self._workers.append(threading.Thread(target=self._work, daemon=True))
                self._workers[-1].start()

    def _claim_state(self) -> None:
        lock = self._held.enter_context((self._database.folder / "lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._held.close()
            raise ServerError(
                f"Another server is using {self._database.folder}. Stop it, or give this one a "
                "KEELWAY_STATE_DIR of its own."
            ) from None

    def stop(self) -> None:
        """Runs that are going are interrupted. Those that wait stay for the next start."""
        with self._changed:
            self.is_stopping = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()
        self._workers = []
        self._launcher.stop()
        self._held.close()
        while self._endings:
            self._endings.popitem()[1].set_exception(StoppingError())

    def submit(
        self, caller: Caller, request: dict[str, Any]
    ) -> tuple[QueuedRun, Future[QueuedRun]]:
        with self._changed:
            if self.is_stopping:
                raise StoppingError
            if self._queue.waiting(caller.tenant) >= self._limits.queue_size:
                raise QueueFullError(math.ceil(self._usual_seconds / self._limits.workers))
            run = self.ledger.add(caller, request)
            ending = self._endings[run.id] = Future()
            # A client that stops waiting does not cancel the run.
            ending.set_running_or_notify_cancel()
            self._queue.add(run)
            self._changed.notify()
        return run, ending

    def cancel(self, run: QueuedRun) -> None:
        with self._changed:
            if self._queue.withdraw(run):
                self._end(run, "cancelled", _STOPPED["cancelled"])
            elif (now := self.ledger.find(run.caller, run.id)) and not now.ended:
                self._cancelled.add(run.id)

    def inspect(self, job: Job) -> Outcome:
        deadline = time.monotonic() + _INSPECTION_SECONDS
        return self._launch(job, lambda: self.is_stopping or time.monotonic() > deadline)

    def _launch(self, job: Job, must_stop: Callable[[], object]) -> Outcome:
        outcome = self._launcher.execute(job, must_stop)
        if outcome.private_cause:
            logger.error("%s", outcome.private_cause)
        return outcome

    def is_ready(self) -> bool:
        """Anyone may ask, so the answer is shared for a moment, and its cause is only logged."""
        with self._checking:
            checked_at, known = self._readiness
            if time.monotonic() - checked_at > _READINESS_HOLDS_SECONDS:
                problem = self.inspect(Check()).problem
                if problem and problem != known:
                    logger.error("The project is not ready: %s: %s", *problem)
                self._readiness = time.monotonic(), problem
            return self._readiness[1] is None

    def _work(self) -> None:
        while True:
            with self._changed:
                while not self.is_stopping and (run := self._queue.take(self._max_runs)) is None:
                    self._changed.wait()
                if self.is_stopping or run is None:
                    return
            try:
                self._execute(run)
            except Exception as error:
                # A full disk, say. The thread must live, and whoever waits must hear.
                logger.exception("Run %s could not be recorded.", run.id)
                if ending := self._endings.pop(run.id, None):
                    ending.set_exception(error)
            finally:
                with self._changed:
                    self._queue.done(run)
                    # The next may be another tenant's, while one that was at its limit waits too.
                    self._changed.notify()

    def _execute(self, waiting: QueuedRun) -> None:
        if (run := self.ledger.begin(waiting)) is None:
            with self._changed:
                self._end(waiting, "cancelled", _STOPPED["cancelled"])
            return
        began = time.monotonic()
        stopped_as: Status | None = None

        def must_stop() -> Status | None:
            nonlocal stopped_as
            if run.id in self._cancelled:
                stopped_as = "cancelled"
            elif self.is_stopping:
                stopped_as = "interrupted"
            elif time.monotonic() - began > self._limits.time_limit:
                stopped_as = "timed_out"
            return stopped_as

        job = Pipelines(run.id, run.caller, run.request, str(self.ledger.log_of(run.id)))
        problem = self._launch(job, must_stop).problem
        with self._changed:
            self._usual_seconds += (time.monotonic() - began - self._usual_seconds) / 4
            if problem and stopped_as:
                self._end(run, stopped_as, _STOPPED[stopped_as])
            else:
                self._end(run, "failed" if problem else "succeeded", problem)

    def _end(self, run: QueuedRun, status: Status, problem: Problem | None) -> None:
        run = self.ledger.end(run, status, problem)
        self._cancelled.discard(run.id)
        tenant = run.caller.tenant
        logger.info("Run %s%s %s", run.id, f" of {tenant}" if tenant else "", status)
        if ending := self._endings.pop(run.id, None):
            ending.set_result(run)
