"""The base of all runners, and the two that stay in one process."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from keelway.errors import InvalidValueError
from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
from keelway.runner.control import RunControl
from keelway.runner.preflight import missing_outputs, prepare_datasets
from keelway.runner.schedule import Schedule
from keelway.runner.task import NodeRunner

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from pluggy import PluginManager


class AbstractRunner(ABC):
    """A custom runner supplies an executor, and may replace `_run` as well."""

    _control = RunControl()
    _max_workers: int | None = None
    # Its `--runner-params`, for a resumed run to build it the same way.
    _built_with: Mapping[str, Any] = MappingProxyType({})

    def __init__(self, is_async: bool = False) -> None:
        """With `is_async`, a node's inputs load side by side in threads, as its outputs save."""
        self._is_async = is_async

    def run(
        self,
        pipeline: Pipeline,
        catalog: DataCatalog,
        hook_manager: "PluginManager | None" = None,
        run_id: str | None = None,
        only_missing_outputs: bool = False,
    ) -> dict[str, Any]:
        """Run the pipeline, and return the dataset of each final output by name."""
        if only_missing_outputs:
            pipeline = Pipeline(missing_outputs(pipeline, catalog))
        prepare_datasets(pipeline, catalog)
        self._run(pipeline, catalog, hook_manager, run_id)
        return {name: catalog[name] for name in sorted(pipeline.outputs())}

    @abstractmethod
    def _get_executor(self, max_workers: int) -> "Executor | None":
        """Where nodes run. None runs them here, one after another."""

    def _run(
        self,
        pipeline: Pipeline,
        catalog: DataCatalog,
        hook_manager: "PluginManager | None" = None,
        run_id: str | None = None,
    ) -> None:
        nodes = NodeRunner(catalog, self._is_async, hook_manager, run_id, self._control.retries)
        schedule = Schedule(pipeline, catalog, self._control)
        workers = self._get_required_workers_count(pipeline)
        executor = self._get_executor(workers)
        if executor is None:
            _run_here(schedule, nodes)
        else:
            _run_on(executor, workers, schedule, nodes)
        schedule.close()

    def _get_required_workers_count(self, pipeline: Pipeline) -> int:
        # The nodes of the longest chain can never overlap.
        order = pipeline.wiring.order
        return min(len(order.nodes) - len(order.layer_ends) + 1, self._max_workers or 1)

    @classmethod
    def _validate_max_workers(cls, max_workers: int | None) -> int:
        if max_workers is None:
            return os.cpu_count() or 1
        if not isinstance(max_workers, int) or max_workers < 1:
            raise InvalidValueError(f"max_workers must be 1 or more, not {max_workers!r}.")
        return max_workers

    @property
    def _logger(self) -> logging.Logger:
        return logging.getLogger(type(self).__module__)


class SequentialRunner(AbstractRunner):
    """One node after another."""

    def _get_executor(self, max_workers: int) -> None:
        return None


class ThreadRunner(AbstractRunner):
    """Independent nodes side by side in threads, for work that mostly waits on I/O."""

    def __init__(self, max_workers: int | None = None, is_async: bool = False) -> None:
        super().__init__(is_async)
        self._max_workers = self._validate_max_workers(max_workers)

    def _get_executor(self, max_workers: int) -> "Executor":
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(max_workers, thread_name_prefix="keelway-node")


def _run_here(schedule: Schedule, nodes: NodeRunner) -> None:
    while node := schedule.take():
        try:
            nodes.run(node, schedule.last_reader_of(node))
        except BaseException as error:
            schedule.fail(node, error)
        else:
            schedule.finish(node)


def _run_on(executor: "Executor", workers: int, schedule: Schedule, nodes: NodeRunner) -> None:
    from concurrent.futures import FIRST_COMPLETED, wait

    from keelway.runner.threads import InterruptibleNodes

    threads = InterruptibleNodes(nodes)
    running: dict[Future[None], Node] = {}
    try:
        while True:
            while len(running) < workers and (node := schedule.take()):
                running[executor.submit(threads.run, node, schedule.last_reader_of(node))] = node
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                node = running.pop(future)
                if error := future.exception():
                    schedule.fail(node, error)
                else:
                    schedule.finish(node)
    except BaseException as error:
        threads.interrupt(error)
        executor.shutdown(wait=False)
        raise
    executor.shutdown()
