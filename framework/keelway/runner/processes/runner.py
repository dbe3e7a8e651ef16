from keelway.pipeline import Pipeline
from keelway.runner.runner import AbstractRunner
from keelway.runner.schedule import Schedule
from keelway.runner.task import NodeRunner


class ParallelRunner(AbstractRunner):
    """Independent nodes side by side in processes, for work that keeps a core busy.

    `KEELWAY_MP_CONTEXT` picks how they start: fork, spawn or forkserver.

    Args:
        max_workers: How many nodes may run at once.
        is_async: Load a node's inputs, and save its outputs, in threads.
    """

    def __init__(self, max_workers: int | None = None, is_async: bool = False) -> None:
        super().__init__(is_async)
        self._max_workers = self._validate_max_workers(max_workers)
        self._keep_arguments(max_workers=max_workers)

    def _get_executor(self, max_workers: int) -> None:
        # A ProcessPoolExecutor cannot say which node a dead worker was running.
        return None

    def _work_through(self, pipeline: Pipeline, schedule: Schedule, nodes: NodeRunner) -> None:
        from keelway.runner.processes.pool import ProcessPool  # multiprocessing takes 15 ms.

        pool = ProcessPool(pipeline, nodes, self._control.worker_initializer)
        pool.work_through(schedule, self._get_required_workers_count(pipeline))
