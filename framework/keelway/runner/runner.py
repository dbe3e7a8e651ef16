"""The base of all runners, and the two that stay in one process."""

# Threads and futures are imported late, since a sequential run needs neither.
import inspect
import logging
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from keelway.errors import InvalidValueError
from keelway.io import DataCatalog
from keelway.io.traits import Traits
from keelway.pipeline import Pipeline
from keelway.runner.control import RunControl
from keelway.runner.failures import SECONDS_TO_NOTICE_A_SIGNAL, log_failure
from keelway.runner.preflight import missing_outputs, prepare_datasets
from keelway.runner.schedule import Job, Schedule
from keelway.runner.table_order import entries_of, in_table_order
from keelway.runner.task import NodeRunner

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from pluggy import PluginManager


class AbstractRunner(ABC):
    """The base of all runners. A custom one supplies `_get_executor`.

    It may instead replace `_run`, and execute a `Task` for each node, as Kedro's runners do.
    Keelway then does not see the single nodes. Observers, retries and `keep_going` have no effect,
    and no node is recorded as done, so `stale_only` and a resume run them again.

    Args:
        is_async: Load a node's inputs side by side in threads, and save its outputs likewise.

    Example:
        >>> class PoolRunner(ThreadRunner):
        ...     def _get_executor(self, max_workers):
        ...         return ThreadPoolExecutor(max_workers, initializer=connect)
    """

    _control = RunControl()
    _max_workers: int | None = None

    #: Internal: its `--runner-params`, for a resumed run to build it the same way.
    arguments: Mapping[str, Any] = MappingProxyType({})

    def __init__(self, is_async: bool = False) -> None:
        self._is_async = is_async
        self._keep_arguments(is_async=is_async)

    def _keep_arguments(self, **given: Any) -> None:
        # A subclass may take other arguments than those that it passes up.
        taken = inspect.signature(type(self)).parameters if any(given.values()) else ()
        kept = {name: value for name, value in given.items() if value and name in taken}
        self.arguments = {**self.arguments, **kept}

    @property
    def has_own_loop(self) -> bool:
        """Internal: whether it may run nodes without asking the schedule, as Kedro's runners do."""
        cls = type(self)
        return cls.run is not AbstractRunner.run or cls._run is not AbstractRunner._run

    def run_under(
        self,
        control: RunControl,
        pipeline: Pipeline,
        catalog: DataCatalog,
        hook_manager: "PluginManager",
        run_id: str,
    ) -> Any:
        """Internal: a copy does the run, so that sessions which share this runner do not mix."""
        runner = copy(self)
        vars(runner).update(_control=control)
        try:
            return call_run(runner, pipeline, catalog, hook_manager, run_id)
        finally:
            # A team's runner keeps its notes, such as the nodes that failed, for its caller.
            vars(self).update({name: it for name, it in vars(runner).items() if name != "_control"})

    def run(
        self,
        pipeline: Pipeline,
        catalog: DataCatalog,
        hook_manager: "PluginManager | None" = None,
        run_id: str | None = None,
        only_missing_outputs: bool = False,
    ) -> dict[str, Any]:
        """Run a pipeline, without a project.

        Args:
            pipeline: The nodes to run.
            catalog: Their inputs and outputs. An output without an entry is kept in memory.
            hook_manager: From `create_hook_manager`, if hooks are to be called.
            run_id: Passed on to the hooks.
            only_missing_outputs: Run only the nodes whose stored outputs are missing, and those
                that follow them.

        Returns:
            The dataset of each final output, by name.

        Raises:
            InvalidValueError: Nothing provides an input.
            DatasetError: A dataset cannot be built, loaded or saved. A node's own exception
                reaches the caller as it is.

        Example:
            >>> catalog = DataCatalog({"numbers": MemoryDataset([1, 2])})
            >>> pipeline = Pipeline([Node(len, "numbers", "count")])
            >>> SequentialRunner().run(pipeline, catalog)["count"].load()
            2
        """
        if not issubclass(type(catalog), DataCatalog):  # A mock passes `isinstance`.
            from keelway.runner.lookalike import as_catalog  # Only tests need it.

            catalog = as_catalog(catalog, pipeline.datasets())
        pipeline = in_table_order(pipeline, entries_of(catalog))
        sides = dict(catalog.validation.sides)
        try:
            if catalog.validation.has_quarantines(catalog):
                from keelway.runner.quarantine import with_quarantines  # Most runs have none.

                pipeline = with_quarantines(pipeline, catalog)
            if only_missing_outputs:
                pipeline = self._filter_pipeline_for_missing_outputs(pipeline, catalog)
            prepare_datasets(pipeline, catalog)
            started = time.perf_counter()
            self._run(pipeline, catalog, hook_manager, run_id)
        except Exception as error:  # A node may raise anything.
            if self._control is AbstractRunner._control:
                log_failure(error)
            raise
        finally:
            catalog.validation.sides = sides
        if self._control is AbstractRunner._control:  # A session says so by itself.
            log_success(started)
        return {name: catalog[name] for name in sorted(pipeline.outputs())}

    def _filter_pipeline_for_missing_outputs(
        self, pipeline: Pipeline, catalog: DataCatalog
    ) -> Pipeline:
        """Kedro's private name, which a runner that replaces `run` calls."""
        return Pipeline(missing_outputs(pipeline, catalog))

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
        retries, read = self._control.retries, pipeline.wiring.read
        nodes = NodeRunner(catalog, self._is_async, hook_manager, run_id, retries, read)
        if pipeline.wiring.keyed:
            from keelway.runner.partitions.schedule import KeySchedule  # Most runs have no keys.

            schedule: Schedule = KeySchedule(pipeline, catalog, self._control)
        else:
            schedule = Schedule(pipeline, catalog, self._control)
        self._work_through(pipeline, schedule, nodes)
        schedule.close()

    def _work_through(self, pipeline: Pipeline, schedule: Schedule, nodes: NodeRunner) -> None:
        workers = self._get_required_workers_count(pipeline)
        if workers > 1 and any(Traits(it).needs_one_thread for it in nodes.catalog.built.values()):
            workers = 1
        executor = self._get_executor(workers)
        if executor is None:
            nodes.run_all(schedule)
        else:
            _run_on(executor, workers, schedule, nodes)

    def _get_required_workers_count(self, pipeline: Pipeline) -> int:
        if pipeline.wiring.keyed:
            return self._max_workers or 1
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
    """Independent nodes side by side in threads, for work that mostly waits on I/O.

    Args:
        max_workers: How many nodes may run at once.
        is_async: Load a node's inputs, and save its outputs, in threads.
    """

    def __init__(self, max_workers: int | None = None, is_async: bool = False) -> None:
        super().__init__(is_async)
        self._max_workers = self._validate_max_workers(max_workers)
        self._keep_arguments(max_workers=max_workers)

    def _get_executor(self, max_workers: int) -> "Executor":
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(max_workers, thread_name_prefix="keelway-node")


def call_run(runner: AbstractRunner, *arguments: Any) -> Any:
    """The last argument is the run's id. A team's `run` may count on Kedro's keywords."""
    taken = inspect.signature(runner.run).parameters
    takes_any = any(it.kind is it.VAR_KEYWORD for it in taken.values())
    keywords = {"run_id": arguments[-1], "only_missing_outputs": False}
    keywords = {name: it for name, it in keywords.items() if takes_any or name in taken}
    return runner.run(*arguments[: -1 if "run_id" in keywords else None], **keywords)


def log_success(started: float) -> None:
    # Tests that come with Kedro's starters look for these words.
    logging.getLogger(__name__).info(
        "Pipeline execution completed successfully in %.1f s", time.perf_counter() - started
    )


def _run_on(executor: "Executor", workers: int, schedule: Schedule, nodes: NodeRunner) -> None:
    from concurrent.futures import FIRST_COMPLETED, wait

    from keelway.runner.threads import InterruptibleNodes

    threads = InterruptibleNodes(nodes)
    running: dict[Future[None], Job] = {}
    try:
        while True:
            while len(running) < workers and (job := schedule.take()):
                running[executor.submit(threads.run, job, schedule.saving)] = job
            if not running:
                break
            for future in wait(running, SECONDS_TO_NOTICE_A_SIGNAL, FIRST_COMPLETED).done:
                schedule.end(running.pop(future), future.exception())
    except BaseException as error:  # Whatever stops the run stops its threads.
        threads.interrupt(error)
        executor.shutdown(wait=False)
        raise
    executor.shutdown()
