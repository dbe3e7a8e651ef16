"""The worker processes of a parallel run.

The standard library's pool cannot say which node a dead worker held.
"""

import multiprocessing
import pickle
from multiprocessing.connection import wait
from typing import Any

from keelway.errors import InvalidValueError, KeelwayError
from keelway.kedro_names import variable
from keelway.pipeline import Node, Pipeline
from keelway.runner.control import WorkerInitializer
from keelway.runner.failures import SECONDS_TO_NOTICE_A_SIGNAL
from keelway.runner.preflight import memory_inputs
from keelway.runner.processes import shipping
from keelway.runner.processes.shipping import NotShippableError
from keelway.runner.processes.worker import NodeMessage, Worker, pickled, stops_held_back, unpickled
from keelway.runner.schedule import Job, Schedule
from keelway.runner.task import NodeRunner


class ProcessPool:
    def __init__(
        self, pipeline: Pipeline, nodes: NodeRunner, initializer: WorkerInitializer | None
    ) -> None:
        shipping.refuse_single_process_datasets(pipeline, nodes)
        self._nodes = nodes
        self._pipeline = pipeline
        self._reports = shipping.Reports(nodes.catalog)
        self._context = _start_method()
        self._idle: list[Worker] = []
        self._busy: dict[Worker, Job] = {}
        # A forked worker has everything already, lambdas included.
        self._work: tuple[Any, Any] = (nodes, pipeline.wiring.nodes)
        self._sent: dict[str, bytes] = {}
        if self._context.get_start_method() != "fork":
            self._sent = {key: _pickled_node(node) for key, node in pipeline.wiring.nodes.items()}
            self._work = (shipping.pack(pipeline, nodes, initializer), {})

    def work_through(self, schedule: Schedule, most_workers: int) -> None:
        try:
            while True:
                while len(self._busy) < most_workers and (job := schedule.take()):
                    try:
                        self._submit(job, schedule)
                    except KeelwayError as error:
                        schedule.end(job, error)
                if not self._busy:
                    return
                signs = {sign: w for w in self._busy for sign in (w.pipe, w.process.sentinel)}
                ready = wait(list(signs), SECONDS_TO_NOTICE_A_SIGNAL)
                for worker in dict.fromkeys(signs[sign] for sign in ready):
                    self._collect(worker, schedule)
        finally:
            self._stop()

    def _submit(self, job: Job, schedule: Schedule) -> None:
        node = job.item.node
        in_memory = memory_inputs(node, self._pipeline, self._nodes.catalog)
        inputs = pickled(shipping.memory_for(self._nodes, job, in_memory))
        schedule.saving(job)
        with stops_held_back():
            worker = self._idle.pop() if self._idle else Worker(self._context, *self._work)
            self._busy[worker] = job
        sent = self._sent.get(node.identity, node.identity)
        worker.send(NodeMessage(job.item.name, sent, job.item.key, self._reports.sent(job), inputs))

    def _collect(self, worker: Worker, schedule: Schedule) -> None:
        answer = worker.answer()
        with stops_held_back():
            job = self._busy.pop(worker)
            self._idle += [] if answer is None else [worker]
        self._reports.received(job, answer and answer.report)
        if answer is None:
            death = worker.death(job.item.name)
            self._nodes.report_error(job.item, death)
            schedule.end(job, death)
        elif answer.error is not None:
            schedule.end(job, pickle.loads(answer.error))
        else:
            shipping.take_back(self._nodes, job, unpickled(answer.memory_outputs))
            schedule.end(job)

    def _stop(self) -> None:
        for worker in self._busy:
            worker.process.terminate()
        for worker in self._idle:
            worker.send(None)
        for worker in [*self._busy, *self._idle]:
            worker.join()


def _pickled_node(node: Node) -> bytes:
    try:
        return pickle.dumps(node)
    except Exception as error:  # Pickling runs the user's code, which may raise anything.
        raise NotShippableError(
            f"Node {node.name} cannot be sent to a worker process. Define its function at the top "
            "level of a module, not as a lambda or inside another function."
        ) from error


def _start_method() -> Any:
    method = variable("MP_CONTEXT")
    available = multiprocessing.get_all_start_methods()
    if method is not None and method not in available:
        raise InvalidValueError(f"KEELWAY_MP_CONTEXT is '{method}'. Use {' or '.join(available)}.")
    return multiprocessing.get_context(method)
