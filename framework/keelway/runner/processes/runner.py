from typing import TYPE_CHECKING

from keelway.io import DataCatalog
from keelway.pipeline import Pipeline
from keelway.runner.runner import AbstractRunner
from keelway.runner.schedule import Schedule
from keelway.runner.task import NodeRunner

if TYPE_CHECKING:
    from pluggy import PluginManager


class ParallelRunner(AbstractRunner):
    """Independent nodes side by side in processes, for work that keeps a core busy.

    `KEELWAY_MP_CONTEXT` picks how they start: fork, spawn or forkserver.
    """

    def __init__(self, max_workers: int | None = None, is_async: bool = False) -> None:
        super().__init__(is_async)
        self._max_workers = self._validate_max_workers(max_workers)

    def _get_executor(self, max_workers: int) -> None:
        # A ProcessPoolExecutor cannot say which node a dead worker was running.
        return None

    def _run(
        self,
        pipeline: Pipeline,
        catalog: DataCatalog,
        hook_manager: "PluginManager | None" = None,
        run_id: str | None = None,
    ) -> None:
        from keelway.runner.processes.pool import ProcessPool

        nodes = NodeRunner(catalog, self._is_async, hook_manager, run_id, self._control.retries)
        pool = ProcessPool(pipeline, nodes, self._control.worker_initializer)
        schedule = Schedule(pipeline, catalog, self._control)
        pool.work_through(schedule, self._get_required_workers_count(pipeline))
        schedule.close()
