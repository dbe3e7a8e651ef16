# Dask is an extra, so it is imported only when this runner runs.
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from keelway.errors import RunError
from keelway.pipeline import Pipeline
from keelway.plugins import missing_extra
from keelway.runner.runner import AbstractRunner
from keelway.runner.schedule import Schedule
from keelway.runner.task import NodeRunner


class DaskRunner(AbstractRunner):
    """Nodes on the workers of a Dask cluster.

    Args:
        address: The scheduler's address. Without one, a cluster is started on this machine.
        max_workers: How many nodes may run at once. By default, one for each worker thread.
        is_async: Load a node's inputs, and save its outputs, in threads.

    Raises:
        MissingExtraError: The extra `dask` is not installed.
    """

    def __init__(
        self, address: str | None = None, max_workers: int | None = None, is_async: bool = False
    ) -> None:
        if find_spec("distributed") is None:
            raise missing_extra("DaskRunner", "dask")
        super().__init__(is_async)
        self._address = address
        self._keep_arguments(address=address, max_workers=max_workers)
        if address is None or max_workers is not None:
            self._max_workers = self._validate_max_workers(max_workers)

    def _get_executor(self, max_workers: int) -> None:
        # Dask's own executor would bring every result back to this process.
        return None

    def _work_through(self, pipeline: Pipeline, schedule: Schedule, nodes: NodeRunner) -> None:
        from keelway.runner.dask.driver import Driver

        driver = Driver(pipeline, nodes, self._control.worker_initializer)
        with self._connected() if self._address else self._started(pipeline) as client:
            driver.work_through(client, schedule, self._max_workers)

    def _connected(self) -> Any:
        from distributed import Client

        try:
            return Client(self._address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise RunError(
                f"No Dask scheduler answers at {self._address} ({error}). "
                "Check the address, or leave it out to use a cluster on this machine."
            ) from None

    @contextmanager
    def _started(self, pipeline: Pipeline) -> Iterator[Any]:
        from distributed import Client, LocalCluster

        cluster = LocalCluster(
            n_workers=self._get_required_workers_count(pipeline),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
        with cluster, Client(cluster, set_as_default=False) as client:
            yield client
