"""Stops nodes that run in threads, which a signal does not reach."""

import ctypes
import threading
from collections.abc import Iterable
from concurrent.futures import Future, wait

from keelway.pipeline import Node
from keelway.runner.failures import Terminated
from keelway.runner.task import NodeRunner

GRACE_SECONDS = 3


class InterruptibleNodes:
    def __init__(self, nodes: NodeRunner) -> None:
        self._nodes = nodes
        self._threads: dict[str, int] = {}

    def run(self, node: Node, last_reader_of: Iterable[str]) -> None:
        self._threads[node._identity] = threading.get_ident()
        try:
            self._nodes.run(node, last_reader_of)
        finally:
            del self._threads[node._identity]

    def interrupt(self, running: dict[Future[None], Node], cause: BaseException) -> None:
        """Raise inside each running node, so that its hooks fire and its temporary files go."""
        kind = KeyboardInterrupt if isinstance(cause, KeyboardInterrupt) else Terminated
        for thread in list(self._threads.values()):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread), ctypes.py_object(kind)
            )
        # A node that is inside a long call into C notices nothing until that call returns.
        for future in wait(running, GRACE_SECONDS).not_done:
            self._nodes.report_error(running[future], cause, {})
