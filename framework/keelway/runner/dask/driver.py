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

from keelway.errors import KeelwayError, RunError
from keelway.io.traits import Traits, is_stored
from keelway.pipeline import Node, Pipeline
from keelway.runner.control import WorkerInitializer
from keelway.runner.dask import tasks
from keelway.runner.dask.tasks import LargeAnswer, Step
from keelway.runner.failures import Failure, failure_of, note_failure
from keelway.runner.preflight import memory_inputs
from keelway.runner.processes import shipping
from keelway.runner.processes.shipping import NotShippableError
from keelway.runner.processes.worker import Answer, pickled, unpickled
from keelway.runner.schedule import Job, Schedule
from keelway.runner.task import NodeRunner

logger = logging.getLogger(__name__)
_COUNT_WORKERS_EVERY = 2
# While nodes end this often, a worker would mostly wait for its next one, so some are sent ahead.
_QUICK_SECONDS = 0.05
_SENT_AHEAD = 16


class Driver:
    def __init__(
        self, pipeline: Pipeline, nodes: NodeRunner, initializer: WorkerInitializer | None
    ) -> None:
        shipping.refuse_single_process_datasets(pipeline, nodes)
        self._nodes = nodes
        self._pipeline = pipeline
        # Keys are handed out and gathered here.
        by_key = (it for node in pipeline.wiring.keyed for it in (*node.each, *node.output_names))
        self._fetched = pipeline.outputs().union(by_key)
        self._shipment = pickle.dumps(shipping.pack(pipeline, nodes, initializer))
        # Not the run id, which a resumed run shares with the attempt before it.
        self._key = f"keelway-{uuid4().hex}"
        self._steps = {node.identity: self._step(node) for node in pipeline.nodes}
        self._reports = shipping.Reports(nodes.catalog)
        # By the future of what the driver needs of a job: the job, and the future of all it made.
        self._running: dict[Future, tuple[Job, Future]] = {}
        self._ended: SimpleQueue[Future] = SimpleQueue()
        # Large memory data, which stays on the workers for as long as a future refers to it.
        self._held: dict[str, Future] = {}
        # Small memory data stays pickled, since this process may be unable to import its class.
        self._small: dict[str, bytes] = {}
        # How many nodes in a row have ended quickly after the one before.
        self._quick, self._collected_at = 0, float("-inf")
        self._threads, self._counted_at = -1, float("-inf")

    def _step(self, node: Node) -> Step:
        catalog = self._nodes.catalog
        stored = [name for name in node.outputs if is_stored(catalog[name])]
        traits = {name: Traits(catalog[name]) for name in (*node.inputs, *stored)}
        if node.each:
            traits |= {name: Traits(traits[name].partition("key", None)) for name in stored}
        hazards = [
            *(f"'{name}' is not saved atomically" for name in stored if not traits[name].is_atomic),
            *(f"'{name}' is appended to" for name in stored if traits[name].appends),
            *(f"'{name}' is incremental" for name in node.inputs if traits[name].is_incremental),
            *([] if node.outputs else ["it has no outputs, so it works by side effects"]),
        ]
        try:
            code = cloudpickle.dumps(node)
        except Exception as error:  # Pickling runs the user's code, which may raise anything.
            raise NotShippableError(
                f"Node {node.name} cannot be sent to a worker ({error}). "
                "Define its function at the top level of a module."
            ) from error
        hazard = next(iter(hazards), None)
        return Step(self._key, "", node.name, code, None, b"", bool(stored), hazard)

    def work_through(self, client: Client, schedule: Schedule, most: int | None) -> None:
        # A task's result can be made again when its worker is lost. Scattered data cannot.
        shipment = client.submit(bytes, self._shipment, key=self._key)
        try:
            while True:
                room = (most or self._most_running(client)) - len(self._running)
                while room > 0 and (job := schedule.take()):
                    try:
                        schedule.saving(job)
                        self._submit(client, shipment, job)
                        room -= 1
                    except KeelwayError as error:
                        schedule.end(job, error)
                if not self._running:
                    return
                with suppress(Empty):
                    self._collect_ended(client, schedule)
        finally:
            self._stop(client)

    def _most_running(self, client: Client) -> int:
        threads = self._cluster_threads(client)
        # As many slow nodes as there are threads may end together.
        return threads * _SENT_AHEAD if self._quick > 2 * threads else threads

    def _cluster_threads(self, client: Client) -> int:
        if time.monotonic() - self._counted_at >= _COUNT_WORKERS_EVERY:
            with suppress(OSError, RuntimeError):  # A lost scheduler fails the running nodes.
                before, self._threads = self._threads, sum(client.nthreads().values())
                if before and not self._threads:
                    logger.warning("The Dask cluster has no workers. The run waits for one.")
            self._counted_at = time.monotonic()
        # A cluster that scales with demand adds workers only when it has a task.
        return max(self._threads, 1)

    def _submit(self, client: Client, shipment: Future, job: Job) -> None:
        node = job.item.node
        step = self._steps[node.identity]._replace(
            key=uuid4().hex, name=job.item.name, partition=job.item.key
        )
        in_memory = memory_inputs(node, self._pipeline, self._nodes.catalog)
        small = {name: self._small[name] for name in in_memory if name in self._small}
        others = [name for name in in_memory if name not in self._held and name not in small]
        here = pickled(shipping.memory_for(self._nodes, job, others))
        step = step._replace(report=self._reports.sent(job), inputs=small | here)
        inputs = [self._held[name] for name in node.input_names if name in self._held]
        made = client.submit(
            tasks.run_node, pickle.dumps(step), shipment, *inputs, key=f"{node.name}-{step.key}"
        )
        self._await(made, job, made)

    def _await(self, future: Future, job: Job, made: Future) -> None:
        self._running[future] = job, made
        future.add_done_callback(self._ended.put)

    def _staying_on_workers(self, node: Node) -> list[str]:
        names = (name for name in node.outputs if name not in self._fetched)
        return [name for name in names if not is_stored(self._nodes.catalog[name])]

    def _collect_ended(self, client: Client, schedule: Schedule) -> None:
        """Waits for one job, and fetches the answers of all that have ended in one request."""
        ended = [self._ended.get(timeout=_COUNT_WORKERS_EVERY)]
        ended += [self._ended.get() for _ in range(self._ended.qsize())]
        before, self._collected_at = self._collected_at, time.monotonic()
        is_quick = self._collected_at - before < _QUICK_SECONDS * len(ended)
        self._quick = self._quick + len(ended) if is_quick else 0
        ended = [future for future in ended if not self._picks_from(client, future)]
        answers: dict[Future, Answer] = {}
        if len(ended) > 1:
            with suppress(Exception):  # Each is then asked for alone, to learn which was lost.
                answers = dict(zip(ended, client.gather(ended), strict=True))
        for future in ended:
            self._collect(client, future, answers.get(future), schedule)

    def _picks_from(self, client: Client, future: Future) -> bool:
        """Of a large answer, ask for only the part that this process needs."""
        job, _ = self._running[future]
        if future.type is not LargeAnswer or not self._staying_on_workers(job.item.node):
            return False
        del self._running[future]
        final = [name for name in job.item.node.outputs if name in self._fetched]
        self._await(client.submit(tasks.pick, future, final, key=f"end-{uuid4().hex}"), job, future)
        return True

    def _collect(
        self, client: Client, future: Future, answer: Answer | None, schedule: Schedule
    ) -> None:
        job, made = self._running.pop(future)
        node = job.item.node
        try:
            answer = answer or future.result()
        except Exception as lost:  # Dask raises whatever befell the worker or the connection.
            self._reports.received(job, None)
            self._nodes.report_error(job.item, error := _explained(lost, job.item.name))
            schedule.end(job, error)
            return
        self._reports.received(job, answer.report)
        if answer.error is not None:
            schedule.end(job, pickle.loads(answer.error))
            return
        outputs, staying = answer.memory_outputs, self._staying_on_workers(node)
        final = {name: data for name, data in outputs.items() if name not in staying}
        shipping.take_back(self._nodes, job, unpickled(final))
        for name in staying:
            self._held.pop(name, None)
            self._small.pop(name, None)
            if name in outputs:
                self._small[name] = outputs[name]
                continue
            # Apart, so that a reader on another worker fetches only what it reads.
            is_alone = len(node.outputs) == 1
            self._held[name] = made if is_alone else client.submit(tasks.pick, made, [name])
        schedule.end(job)
        for name in node.input_names:
            if not schedule.is_unread(name):
                self._held.pop(name, None)
                self._small.pop(name, None)

    def _stop(self, client: Client) -> None:
        with suppress(OSError, RuntimeError):
            client.cancel([*(made for _, made in self._running.values()), *self._held.values()])
            client.run(tasks.end_run, self._key, on_error="ignore")
            client.set_metadata(self._key, None)


def _explained(error: Any, name: str) -> Exception:
    if isinstance(error, RunError) and failure_of(error):
        return error
    if isinstance(error, KilledWorker):
        cause = "each worker that took it died. Check the workers' logs and their memory"
    else:
        cause = f"{type(error).__name__}: {error}"
    explained = RunError(f"Dask could not run node {name}: {cause}.")
    note_failure(explained, Failure(name))
    return explained
