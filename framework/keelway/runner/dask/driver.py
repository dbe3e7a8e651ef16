"""Leads a run on a Dask cluster: submits the nodes that are ready, and learns how they ended."""

import logging
import pickle
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

import cloudpickle
from distributed import Client, Future, KilledWorker

from keelway.errors import RunError
from keelway.pipeline import Node, Pipeline
from keelway.runner.control import WorkerInitializer
from keelway.runner.dask import tasks
from keelway.runner.dask.tasks import NodeFailedError, Step
from keelway.runner.failures import Failure, failure_of, note_failure
from keelway.runner.processes import shipping
from keelway.runner.processes.shipping import NotShippableError
from keelway.runner.processes.worker import unpickled
from keelway.runner.schedule import Schedule
from keelway.runner.task import NodeRunner

logger = logging.getLogger(__name__)
_COUNT_WORKERS_EVERY = 2


class Driver:
    def __init__(
        self, pipeline: Pipeline, nodes: NodeRunner, initializer: WorkerInitializer | None
    ) -> None:
        shipping.refuse_single_process_datasets(pipeline, nodes)
        self._nodes = nodes
        self._final_outputs = pipeline.outputs()
        self._shipment = pickle.dumps(shipping.pack(pipeline, nodes, initializer))
        # Not the run id, which a resumed run shares with the attempt before it.
        self._key = f"keelway-{uuid4().hex}"
        self._steps = {node.identity: self._step(node) for node in pipeline.nodes}
        self._running: dict[Future, Node] = {}
        self._ended: SimpleQueue[Future] = SimpleQueue()
        # Memory data, which stays on the workers for as long as a future refers to it.
        self._held: dict[str, Future] = {}
        self._threads, self._counted_at = -1, float("-inf")

    def _step(self, node: Node) -> Step:
        catalog = self._nodes.catalog
        stored = [name for name in node.outputs if not catalog[name]._EPHEMERAL]
        hazards = [
            *(f"'{name}' is not saved atomically" for name in stored if not catalog[name]._atomic),
            *(
                f"'{name}' is incremental"
                for name in node.inputs
                if hasattr(catalog[name], "confirm")
            ),
            *([] if node.outputs else ["it has no outputs, so it works by side effects"]),
        ]
        try:
            code = cloudpickle.dumps(node)
        except Exception as error:
            raise NotShippableError(
                f"Node {node.name} cannot be sent to a worker ({error}). "
                "Define its function at the top level of a module."
            ) from error
        return Step(
            self._key, uuid4().hex, node.name, code, bool(stored), next(iter(hazards), None)
        )

    def work_through(self, client: Client, schedule: Schedule, most: int | None) -> None:
        # A task's result can be made again when its worker is lost. Scattered data cannot.
        shipment = client.submit(bytes, self._shipment, key=self._key)
        try:
            while True:
                room = (most or self._cluster_threads(client)) - len(self._running)
                while room > 0 and (node := schedule.take()):
                    self._submit(client, shipment, node)
                    room -= 1
                if not self._running:
                    return
                with suppress(Empty):
                    self._collect(client, self._ended.get(timeout=_COUNT_WORKERS_EVERY), schedule)
        finally:
            self._stop(client)

    def _cluster_threads(self, client: Client) -> int:
        if time.monotonic() - self._counted_at >= _COUNT_WORKERS_EVERY:
            with suppress(OSError, RuntimeError):  # A lost scheduler fails the running nodes.
                before, self._threads = self._threads, sum(client.nthreads().values())
                if before and not self._threads:
                    logger.warning("The Dask cluster has no workers. The run waits for one.")
            self._counted_at = time.monotonic()
        # A cluster that scales with demand adds workers only when it has a task.
        return max(self._threads, 1)

    def _submit(self, client: Client, shipment: Future, node: Node) -> None:
        step = self._steps[node.identity]
        inputs = [self._held[name] for name in node.input_names if name in self._held]
        future = client.submit(
            tasks.run_node,
            pickle.dumps(step),
            shipment,
            *inputs,
            key=f"{node.name}-{step.key}",
        )
        self._running[future] = node
        future.add_done_callback(self._ended.put)

    def _collect(self, client: Client, future: Future, schedule: Schedule) -> None:
        node = self._running.pop(future)
        try:
            if future.status != "finished" and (error := future.exception()):
                raise error
            self._hold_outputs(client, future, node)
        except NodeFailedError as failed:
            error = pickle.loads(failed.args[0])
        except Exception as lost:
            error = _explained(lost, node)
            self._nodes.report_error(node, error, {})
        else:
            for name in schedule.last_reader_of(node):
                self._held.pop(name, None)
            schedule.finish(node)
            return
        schedule.fail(node, error)

    def _hold_outputs(self, client: Client, future: Future, node: Node) -> None:
        catalog = self._nodes.catalog
        in_memory = [name for name in node.outputs if catalog[name]._EPHEMERAL]
        for name in node.outputs:
            catalog.release(name)
        for name in in_memory:
            # Apart, so that a reader on another worker fetches only what it reads.
            part = client.submit(tasks.pick, future, name) if len(in_memory) > 1 else future
            if name in self._final_outputs:
                shipping.put_in_memory(self._nodes, unpickled(part.result()))
            else:
                self._held[name] = part

    def _stop(self, client: Client) -> None:
        with suppress(OSError, RuntimeError):
            client.cancel([*self._running, *self._held.values()])
            client.run(tasks.end_run, self._key, on_error="ignore")
            client.set_metadata(self._key, None)


def _explained(error: Any, node: Node) -> Exception:
    if isinstance(error, RunError) and failure_of(error):
        return error
    if isinstance(error, KilledWorker):
        cause = "each worker that took it died. Check the workers' logs and their memory"
    else:
        cause = f"{type(error).__name__}: {error}"
    explained = RunError(f"Dask could not run node {node.name}: {cause}.")
    note_failure(explained, Failure(node.name, while_saving=True))
    return explained
