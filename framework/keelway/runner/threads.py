"""Stops nodes that run in threads, which a signal does not reach."""

import ctypes
import threading
import time
from collections.abc import Callable

from keelway.runner.control import WorkItem
from keelway.runner.failures import Terminated
from keelway.runner.schedule import Job
from keelway.runner.task import NodeRunner

GRACE_SECONDS = 3


class InterruptibleNodes:
    def __init__(self, nodes: NodeRunner) -> None:
        self._nodes = nodes
        self._running: dict[int, WorkItem] = {}
        self._is_stopped = False

    def run(self, job: Job, before_saving: Callable[[Job], None]) -> None:
        self._running[threading.get_ident()] = job.item
        try:
            if not self._is_stopped:
                self._nodes.run(job, before_saving)
        finally:
            del self._running[threading.get_ident()]

    def interrupt(self, cause: BaseException) -> None:
        """Raise inside each running node, so that its hooks fire and its temporary files go.

        Python has no other way to stop a thread, and waiting would make Ctrl-C last as long as
        the node does.
        """
        self._is_stopped = True
        kind = KeyboardInterrupt if isinstance(cause, KeyboardInterrupt) else Terminated
        for thread in list(self._running):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread), ctypes.py_object(kind)
            )
        deadline = time.monotonic() + GRACE_SECONDS
        while self._running and time.monotonic() < deadline:
            time.sleep(0.01)
        # A node that is inside a long call into C notices nothing until that call returns.
        for item in list(self._running.values()):
            self._nodes.report_error(item, cause)
