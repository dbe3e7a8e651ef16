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

from keelway.errors import RunError
from keelway.io import AbstractVersionedDataset
from keelway.pipeline import Node
from keelway.runner.failures import (
    Failure,
    Terminated,
    note_failure,
    pickled_error,
    raise_terminated,
)
from keelway.runner.processes import shipping
from keelway.runner.processes.shipping import NotShippableError, Shipment
from keelway.runner.task import NodeRunner

Pickled = dict[str, bytes]
_GRACE_SECONDS = 5


class Request(NamedTuple):
    name: str
    # A pickled node, or the key of one that the worker inherited.
    node: bytes | str
    memory_inputs: Pickled
    # Whether the node has been started before in this run, and may have saved.
    again: bool = False


class Answer(NamedTuple):
    memory_outputs: Pickled
    error: bytes | None = None


class Worker:
    def __init__(
        self, context: Any, work: NodeRunner | Shipment, inherited: Mapping[str, Node]
    ) -> None:
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, work, inherited))
        self.process.start()
        theirs.close()

    def send(self, request: Request | None) -> None:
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
        note_failure(error, Failure(node_name, while_saving=True))
        return error

    def join(self) -> None:
        self.process.join(_GRACE_SECONDS)
        if self.process.is_alive():
            self.process.kill()
            self.process.join()
        self.pipe.close()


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


def _serve(pipe: Connection, work: NodeRunner | Shipment, inherited: Mapping[str, Node]) -> None:
    # Ctrl-C reaches the whole process group; the parent passes it on as SIGTERM.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, raise_terminated)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(Terminated, EOFError), ExitStack() as stack:
        _hold_stops(False)
        while request := pipe.recv():
            try:
                if isinstance(work, Shipment):
                    work = stack.enter_context(work.open())
                pipe.send(Answer(_run(work, request, inherited)))
            except Exception as error:
                pipe.send(Answer({}, pickled_error(error, request.name)))


def _run(nodes: NodeRunner, request: Request, inherited: Mapping[str, Node]) -> Pickled:
    node = inherited[request.node] if isinstance(request.node, str) else pickle.loads(request.node)
    for name in node.outputs if request.again else ():
        if isinstance(dataset := nodes.catalog[name], AbstractVersionedDataset):
            dataset._replaces_version = True
    return pickled(shipping.run_in_worker(nodes, node, unpickled(request.memory_inputs)))


def _exit_with_parent() -> None:
    """A worker that outlived a killed run would go on saving behind the back of the next."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
