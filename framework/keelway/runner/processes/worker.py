"""A process that runs nodes one at a time. Memory data and errors cross its pipe pickled."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from keelway.errors import KeelwayError, RunError
from keelway.io.traits import Traits
from keelway.pipeline import Node
from keelway.runner.control import WorkItem
from keelway.runner.failures import (
    Failure,
    Terminated,
    failure_of,
    note_failure,
    raise_terminated,
    user_traceback,
)
from keelway.runner.processes.shipping import NotShippableError, RemoteJob, Shipment
from keelway.runner.task import NodeRunner

Pickled = dict[str, bytes]
_GRACE_SECONDS = 5


class NodeMessage(NamedTuple):
    name: str
    # A pickled node, or the identity of one that the worker inherited.
    node: bytes | str
    key: str | None
    # See `shipping.Reports`.
    report: bytes
    memory_inputs: Pickled
    # Whether the node has been started before in this run, and may have saved.
    again: bool = False


class Answer(NamedTuple):
    memory_outputs: Pickled
    report: bytes | None
    error: bytes | None = None


class Worker:
    def __init__(
        self, context: Any, work: NodeRunner | Shipment, inherited: Mapping[str, Node]
    ) -> None:
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, work, inherited))
        self.process.start()
        theirs.close()

    def send(self, request: NodeMessage | None) -> None:
        """None asks an idle worker to end."""
        with suppress(OSError):  # A worker that is dead already is noticed when it is waited for.
            self.pipe.send(request)

    def answer(self) -> Answer | None:
        """Call once the pipe or the process's sentinel is ready. None means that it died."""
        try:
            answer: Answer | None = self.pipe.recv() if self.pipe.poll() else None
        except (EOFError, OSError):
            answer = None
        return answer

    def death(self, node_name: str) -> RunError:
        self.join()
        code = self.process.exitcode
        how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
        hint = " The system kills like this when memory runs out." if code == -9 else ""
        error = RunError(f"The worker process {how} while it ran node {node_name}.{hint}")
        note_failure(error, Failure(node_name))
        return error

    def join(self) -> None:
        self.process.join(_GRACE_SECONDS)
        if self.process.is_alive():
            self.process.kill()
            self.process.join()
        self.pipe.close()
        _end_group(self.process.pid)


@contextmanager
def stops_held_back() -> Iterator[None]:
    """Ctrl-C and SIGTERM wait until the block ends, and in a new worker until it is ready."""
    _hold_stops(True)
    try:
        yield
    finally:
        _hold_stops(False)


def _hold_stops(hold: bool) -> None:
    if sys.platform != "win32":
        how = signal.SIG_BLOCK if hold else signal.SIG_UNBLOCK
        signal.pthread_sigmask(how, (signal.SIGINT, signal.SIGTERM))


def pickled(data: Mapping[str, Any]) -> Pickled:
    try:
        return {name: pickle.dumps(value, pickle.HIGHEST_PROTOCOL) for name, value in data.items()}
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise NotShippableError(
            f"What is kept in memory as {' or '.join(map(repr, data))} cannot be pickled "
            f"({error}). Give it a catalog entry, or use ThreadRunner."
        ) from error


def unpickled(data: Pickled) -> dict[str, Any]:
    return {name: pickle.loads(value) for name, value in data.items()}


def _pickled_error(error: BaseException, node: str) -> bytes:
    """For the way to another process, with its traceback as text."""
    failure = (failure_of(error) or Failure(node))._replace(traceback=user_traceback(error))
    if type(error).__name__ == "BdbQuit":
        cause = (
            "reached a breakpoint, but a worker process has no terminal. Use the default runner."
        )
        return pickle.dumps(_Noted(RunError(f"Node {failure.node} {cause}"), failure))
    text = str(error) if isinstance(error, KeelwayError) else failure.traceback
    sendable: BaseException = RunError(text)
    # Exceptions with their own constructor often pickle, and then fail to unpickle.
    with suppress(Exception):
        sendable = pickle.loads(pickle.dumps(error))
    return pickle.dumps(_Noted(sendable, failure))


class _Noted:
    """Unpickles as the error with its note, which an error's own `__reduce__` might drop."""

    def __init__(self, error: BaseException, failure: Failure) -> None:
        self._arguments = error, failure

    def __reduce__(self) -> tuple[object, ...]:
        return note_failure, self._arguments


def _serve(pipe: Connection, work: NodeRunner | Shipment, inherited: Mapping[str, Node]) -> None:
    # A group of its own, so that whatever a node leaves running can be ended with the worker.
    if sys.platform != "win32":
        os.setsid()
    # The parent passes Ctrl-C on as SIGTERM.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, raise_terminated)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(Terminated, EOFError), ExitStack() as stack:
        _hold_stops(False)
        while request := pipe.recv():
            job = None
            try:
                if isinstance(work, Shipment):
                    work = stack.enter_context(work.open())
                job = _job(work, request, inherited)
                pipe.send(Answer(pickled(job.run(unpickled(request.memory_inputs))), job.report()))
            except Exception as error:  # The boundary of a process: the parent raises it again.
                report = job.report() if job else None
                pipe.send(Answer({}, report, _pickled_error(error, request.name)))
    # A process waits for its children before it ends, and joblib's idle for minutes.
    for child in multiprocessing.active_children():
        child.terminate()


def _job(nodes: NodeRunner, request: NodeMessage, inherited: Mapping[str, Node]) -> RemoteJob:
    node = inherited[request.node] if isinstance(request.node, str) else pickle.loads(request.node)
    for name in node.outputs if request.again else ():
        Traits(nodes.catalog[name]).allow_saving_again()
    return RemoteJob(nodes, WorkItem(node, request.key), request.report)


def _end_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGTERM)


def _exit_with_parent() -> None:
    """A worker that outlived a killed run would go on saving behind the back of the next."""
    if parent := multiprocessing.parent_process():
        parent.join()
        _end_group(os.getpid())
        os._exit(1)
