"""Worker processes that each run one node at a time."""

import multiprocessing
import os
import pickle
import signal
import threading
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from keelway.errors import InvalidValueError, RunError
from keelway.pipeline import Node, Pipeline
from keelway.runner import shipping
from keelway.runner.control import WorkerInitializer
from keelway.runner.failures import Failure, Terminated, note_failure, portable, raise_terminated
from keelway.runner.schedule import Schedule
from keelway.runner.shipping import NotShippableError, Shipment
from keelway.runner.task import NodeRunner

_GRACE_SECONDS = 5


class _Worker(NamedTuple):
    process: Any
    pipe: Connection


class ProcessPool:
    def __init__(
        self, pipeline: Pipeline, nodes: NodeRunner, initializer: WorkerInitializer | None
    ) -> None:
        shipping.refuse_single_process_datasets(pipeline, nodes)
        self._nodes = nodes
        self._produced = pipeline._wiring.producers
        self._context = _start_method()
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Node] = {}
        # A forked worker has everything already, lambdas included.
        self._work: tuple[Any, Any] = (nodes, pipeline._wiring.nodes)
        if self._context.get_start_method() != "fork":
            functions = {key: _pickled_node(node) for key, node in pipeline._wiring.nodes.items()}
            self._work = (shipping.pack(pipeline, nodes, initializer), functions)

    def work_through(self, schedule: Schedule, most_workers: int) -> None:
        try:
            while True:
                while len(self._busy) < most_workers and (node := schedule.take()):
                    self._submit(node)
                if not self._busy:
                    return
                signs = {sign: w for w in self._busy for sign in (w.pipe, w.process.sentinel)}
                for worker in dict.fromkeys(signs[sign] for sign in wait(list(signs))):
                    self._collect(worker, schedule)
        finally:
            self._stop()

    def _submit(self, node: Node) -> None:
        in_memory = [
            name
            for name, dataset in zip(node._input_names, node._reads, strict=True)
            if dataset in self._produced and self._nodes.catalog[name]._EPHEMERAL
        ]
        request = node._identity, pickle.dumps(shipping.from_memory(self._nodes, in_memory))
        worker = self._idle.pop() if self._idle else self._start_worker()
        self._busy[worker] = node
        with suppress(OSError):  # A worker that is dead already is noticed when it is waited for.
            worker.pipe.send(request)

    def _start_worker(self) -> _Worker:
        ours, theirs = self._context.Pipe()
        process = self._context.Process(target=_serve, args=(theirs, *self._work))
        process.start()
        theirs.close()
        return _Worker(process, ours)

    def _collect(self, worker: _Worker, schedule: Schedule) -> None:
        try:
            answer = worker.pipe.recv() if worker.pipe.poll() else None
        except (EOFError, OSError):
            answer = None
        node = self._busy.pop(worker)
        if answer is None:
            answer = _death(worker, node)
            self._nodes.report_error(node, answer, {})
        else:
            self._idle.append(worker)
        if isinstance(answer, BaseException):
            schedule.fail(node, answer)
            return
        for name in node.outputs:
            self._nodes.catalog.release(name)
        shipping.put_in_memory(self._nodes, answer)
        schedule.finish(node)

    def _stop(self) -> None:
        for worker in self._busy:
            worker.process.terminate()
        for worker in self._idle:
            with suppress(OSError):
                worker.pipe.send(None)
        for worker in [*self._busy, *self._idle]:
            worker.process.join(_GRACE_SECONDS)
            if worker.process.is_alive():
                worker.process.kill()
                worker.process.join()
            worker.pipe.close()


def _serve(pipe: Connection, work: NodeRunner | Shipment, functions: dict[str, Any]) -> None:
    # Ctrl-C reaches the whole process group; the parent passes it on as SIGTERM.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, raise_terminated)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(Terminated, EOFError), ExitStack() as stack:
        while request := pipe.recv():
            key, memory_inputs = request
            try:
                if isinstance(work, Shipment):
                    work = stack.enter_context(work.open())
                node = functions[key]
                node = pickle.loads(node) if isinstance(node, bytes) else node
                made = shipping.run_in_worker(work, node, pickle.loads(memory_inputs))
                _send_outputs(pipe, made, node)
            except Exception as error:
                pipe.send(portable(error, key))


def _send_outputs(pipe: Connection, made: dict[str, Any], node: Node) -> None:
    try:
        pipe.send(made)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise NotShippableError(
            f"What node {node.name} keeps in memory cannot be pickled ({error}). "
            "Give it a catalog entry, or use ThreadRunner."
        ) from error


def _exit_with_parent() -> None:
    """A worker that outlived a killed run would go on saving behind the back of the next."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _death(worker: _Worker, node: Node) -> RunError:
    worker.process.join()
    worker.pipe.close()
    code = worker.process.exitcode
    how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
    hint = " The system kills like this when memory runs out." if code == -9 else ""
    error = RunError(f"The worker process {how} while it ran node {node.name}.{hint}")
    note_failure(error, Failure(node.name, while_saving=True))
    return error


def _pickled_node(node: Node) -> bytes:
    try:
        return pickle.dumps(node)
    except Exception as error:
        raise NotShippableError(
            f"Node {node.name} cannot be sent to a worker process. Define its function at the top "
            "level of a module, not as a lambda or inside another function."
        ) from error


def _start_method() -> Any:
    method = os.environ.get("KEELWAY_MP_CONTEXT") or os.environ.get("KEDRO_MP_CONTEXT") or None
    available = multiprocessing.get_all_start_methods()
    if method is not None and method not in available:
        raise InvalidValueError(f"KEELWAY_MP_CONTEXT is '{method}'. Use {' or '.join(available)}.")
    return multiprocessing.get_context(method)
