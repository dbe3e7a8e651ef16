"""Works on repositories in parallel processes, with a progress bar."""

# rich is imported late, since only a terminal shows a bar and no worker does.
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from functools import cached_property
from typing import TypeVar

from keelway.masking import known_secrets, remember_secret
from keelway_policies.fleet.errors import FleetError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(ExitStack):
    def __init__(self, jobs: int | None, total: int, activity: str) -> None:
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        super().__init__()
        self._jobs = max(1, min(jobs or min(os.cpu_count() or 1, 8), total))
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        self._bar = self.enter_context(
            Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        )
        self._task = self._bar.add_task(activity, total=total)

    @cached_property
    def _pool(self) -> ProcessPoolExecutor:
        # Forking is not safe beside the threads of the bar and of the HTTP client.
        pool = ProcessPoolExecutor(
            self._jobs, multiprocessing.get_context("spawn"), _start_worker, (known_secrets(),)
        )
        self.callback(pool.shutdown, cancel_futures=True)
        return pool

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order. Few run ahead of the caller, which bounds the checkouts on disk."""
        for result in map(work, items) if self._jobs == 1 else self._in_pool(work, items):
            self.skip(1)
            yield result

    def skip(self, count: int) -> None:
        self._bar.advance(self._task, count)

    def _in_pool(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        ahead: deque[Future[Result]] = deque()
        try:
            for item in items:
                ahead.append(self._pool.submit(work, item))
                if len(ahead) > 3 * self._jobs:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        except BrokenProcessPool:
            raise FleetError(
                "A worker process died, perhaps for lack of memory. Run again with fewer --jobs."
            ) from None


def _start_worker(secrets: Iterable[str]) -> None:
    for secret in secrets:
        remember_secret(secret)
    signal.signal(signal.SIGINT, lambda *_: os._exit(1))
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after their parent is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
