"""What runs on a Dask worker.

A worker outlives a run, and may serve several at once. So it hands each node to a process that
belongs to the node's run: no run meets another's credentials, or code imported before an edit.
"""

import asyncio
import multiprocessing
import pickle
import threading
import time
from multiprocessing.connection import wait
from typing import NamedTuple

from distributed import get_worker
from distributed.utils import sync

from keelway.errors import RunError
from keelway.runner.failures import Failure, note_failure
from keelway.runner.processes.worker import Answer, NodeMessage, Pickled, Worker

# For the processes of a run whose driver was killed, and so never ended it.
_IDLE_SECONDS = 600
# Less memory data than this goes to the driver with the report, which costs less than a task.
_SMALL_BYTES = 64 * 1024
_lock = threading.Lock()
# By run, each idle process with the time at which it became so.
_idle: dict[str, dict[Worker, float]] = {}
_timers: dict[str, threading.Timer] = {}
_busy: dict[Worker, str] = {}


class Step(NamedTuple):
    run: str
    key: str
    name: str
    node: bytes
    partition: str | None
    report: bytes
    saves: bool
    # Why running the node twice could do harm, if it could.
    hazard: str | None
    # The memory data that the driver holds, and no worker.
    inputs: Pickled | None = None


class LargeAnswer(Answer):
    """Dask tells the driver a result's type, so it knows not to fetch this one whole."""

    __slots__ = ()


def run_node(pickled_step: bytes, shipment: bytes, *memory_inputs: Answer) -> Answer:
    step: Step = pickle.loads(pickled_step)
    again = bool(step.saves or step.hazard) and _was_started(step)
    if again and step.hazard:
        error = RunError(
            f"A Dask worker was lost with node {step.name}, which is not safe to repeat: "
            f"{step.hazard}. Check what it wrote, then resume the run."
        )
        note_failure(error, Failure(step.name))
        raise error
    inputs = {name: data for part in memory_inputs for name, data in part.memory_outputs.items()}
    inputs |= step.inputs or {}
    worker = _take_process(step.run, shipment)
    worker.send(NodeMessage(step.name, step.node, step.partition, step.report, inputs, again))
    answer = _await_answer(worker)
    _give_back(worker, is_alive=answer is not None)
    if answer is None:
        raise worker.death(step.name)
    is_large = sum(map(len, answer.memory_outputs.values())) > _SMALL_BYTES
    return LargeAnswer(*answer) if is_large else answer


def pick(answer: Answer, names: list[str]) -> Answer:
    """The answer with only some of its memory data, which is all that then has to travel."""
    made = answer.memory_outputs
    return Answer({name: made[name] for name in names if name in made}, *answer[1:])


async def end_run(run: str) -> None:
    with _lock:
        idle = _idle.pop(run, {})
        if timer := _timers.pop(run, None):
            timer.cancel()
        busy = [worker for worker, its_run in _busy.items() if its_run == run]
    for worker in busy:
        worker.process.terminate()
    for worker in idle:
        worker.send(None)
    # This runs on the worker's event loop, which serves other runs meanwhile.
    await asyncio.gather(*(asyncio.to_thread(worker.join) for worker in idle))


def _was_started(step: Step) -> bool:
    """Dask runs a task again when its worker dies, and does not tell the task so."""
    host, keys = get_worker(), [step.run, step.key]
    started = sync(host.loop, host.scheduler.get_metadata, keys=keys, default=False)
    sync(host.loop, host.scheduler.set_metadata, keys=keys, value=True)
    return bool(started)


def _await_answer(worker: Worker) -> Answer | None:
    host = get_worker()
    task = host.state.tasks[host.get_current_task()]
    while not wait([worker.pipe, worker.process.sentinel], timeout=0.5):
        # The driver is gone, and the node must not go on saving behind the back of the next run.
        if task.state == "cancelled":
            worker.process.terminate()
            worker.join()
            return None
    return worker.answer()


def _take_process(run: str, shipment: bytes) -> Worker:
    with _lock:
        if _idle.get(run):
            worker, _ = _idle[run].popitem()
        else:
            # A daemon may not have children lest they be orphaned, but ours end with their parent.
            multiprocessing.current_process().daemon = False
            worker = Worker(multiprocessing.get_context("spawn"), pickle.loads(shipment), {})
        _busy[worker] = run
    return worker


def _give_back(worker: Worker, *, is_alive: bool) -> None:
    with _lock:
        run = _busy.pop(worker)
        if is_alive:
            _idle.setdefault(run, {})[worker] = time.monotonic()
            if run not in _timers:
                _retire_in(_IDLE_SECONDS, run)


def _retire_in(seconds: float, run: str) -> None:
    """One timer serves a whole run, since starting a thread for each node would slow it."""
    _timers[run] = timer = threading.Timer(seconds, _retire, (run,))
    timer.daemon = True
    timer.start()


def _retire(run: str) -> None:
    with _lock:
        _timers.pop(run, None)
        idle, oldest = _idle.pop(run, {}), time.monotonic() - _IDLE_SECONDS
        if recent := {worker: since for worker, since in idle.items() if since > oldest}:
            _idle[run] = recent
            _retire_in(min(recent.values()) - oldest, run)
    for worker in idle.keys() - recent.keys():
        worker.send(None)
        worker.join()
