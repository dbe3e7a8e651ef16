"""What a session tells a runner beyond the pipeline and the catalog."""

import logging
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from keelway.pipeline import Node

Result = TypeVar("Result")
# Entered in a fresh worker process. Given the names of the hooks that could not be sent there,
# it prepares the process and builds those hooks anew.
WorkerInitializer = Callable[[Collection[str]], AbstractContextManager[Mapping[str, Any]]]
logger = logging.getLogger(__name__)


class Observer:
    """Follows a run from the process that leads it, whichever runner does the work."""

    def run_planned(self, nodes: Sequence[Node]) -> None: ...

    def run_skipped(self, names: Sequence[str]) -> None:
        """In place of all other calls, where every node is up to date and none was imported."""

    def node_started(self, node: Node) -> None: ...

    def node_finished(self, node: Node) -> None: ...

    def node_skipped(self, node: Node) -> None: ...

    def node_failed(self, node: Node, error: BaseException) -> None: ...


class Retry(NamedTuple):
    """Up to `attempts` tries. The pause starts at `delay` seconds and grows by `backoff`."""

    attempts: int = 1
    delay: float = 1
    backoff: float = 2

    def call(self, what: str, action: Callable[[], Result]) -> Result:
        for attempt in range(1, self.attempts):
            try:
                return action()
            except Exception as error:
                pause = self.delay * self.backoff ** (attempt - 1)
                logger.warning(
                    "%s failed (%s: %s). Try %d of %d follows in %g s.",
                    *(what, type(error).__name__, error, attempt + 1, self.attempts, pause),
                )
                time.sleep(pause)
        return action()


class RunControl(NamedTuple):
    observers: Sequence[Observer] = ()
    keep_going: bool = False
    retries: Mapping[str, Retry] = MappingProxyType({})
    # Asked once for each node, when its inputs are final.
    can_skip: Callable[[Node], bool] | None = None
    worker_initializer: WorkerInitializer | None = None
