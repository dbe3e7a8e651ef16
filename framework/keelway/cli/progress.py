"""What a terminal shows of a run: a bar while it goes, and one line when it ends."""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from keelway.logging import ConsoleHandler
from keelway.project.logs import logs_as_json
from keelway.runner.control import Observer, WorkItem

if TYPE_CHECKING:
    from rich.progress import Progress  # Slow to import, and only a terminal shows a bar.

# Drawing takes longer than a small node does, so a large run is drawn only now and then.
_ALWAYS_DRAWN_NODES = 200
_SECONDS_BETWEEN_DRAWS = 0.1


class Tally(Observer):
    def __init__(self) -> None:
        self.has_started = False
        self._since = time.perf_counter()
        self._planned, self._counted = 0, "Nodes"
        self._outcomes: dict[WorkItem, str] = {}

    def run_planned(self, items: Sequence[WorkItem]) -> None:
        self._planned = len(items)
        self._counted = "Nodes and keys" if items and items[-1].key is not None else "Nodes"

    def node_started(self, item: WorkItem) -> None:
        self.has_started = True

    def node_finished(self, item: WorkItem) -> None:
        self._outcomes[item] = "finished"

    def node_skipped(self, item: WorkItem) -> None:
        self._outcomes[item] = "up to date"

    def node_failed(self, item: WorkItem, error: BaseException) -> None:
        self._outcomes[item] = "failed"

    def __str__(self) -> str:
        counts = Counter(self._outcomes.values())
        counts["not run"] = max(self._planned - len(self._outcomes), 0)
        parts = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        seconds = time.perf_counter() - self._since
        return f"{self._counted}: {parts or 'none to run'}, in {seconds:.1f} s."


@contextmanager
def progress() -> Iterator[list[Observer]]:
    """A bar if the output is a terminal, and none if it is a pipe."""
    if not sys.stdout.isatty() or logs_as_json():
        yield []
        return
    # Slow to import, and only a terminal shows a bar.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    # No thread of its own for drawing, since a run may fork.
    display = Progress(
        *columns, transient=True, auto_refresh=False, redirect_stderr=sys.stderr.isatty()
    )
    ConsoleHandler.is_under_progress_bar = True
    try:
        with display:
            yield [_Bar(display)]
    finally:
        ConsoleHandler.is_under_progress_bar = False


class _Bar(Observer):
    def __init__(self, display: "Progress") -> None:
        self._display = display
        self._task = display.add_task("", visible=False)
        self._running: dict[str, None] = {}
        self._done: set[WorkItem] = set()
        self._pause = self._drawn = 0.0

    def run_planned(self, items: Sequence[WorkItem]) -> None:
        self._display.update(self._task, total=len(items), visible=True)
        self._pause = _SECONDS_BETWEEN_DRAWS * (len(items) > _ALWAYS_DRAWN_NODES)

    def node_started(self, item: WorkItem) -> None:
        self._running[item.name] = None
        self._draw()

    def node_finished(self, item: WorkItem) -> None:
        self._running.pop(item.name, None)
        self._done.add(item)
        self._draw()

    node_skipped = node_finished

    def node_failed(self, item: WorkItem, error: BaseException) -> None:
        self.node_finished(item)

    def _draw(self) -> None:
        if time.monotonic() - self._drawn >= self._pause:
            running, done = ", ".join(self._running), len(self._done)
            self._display.update(self._task, description=running, completed=done, refresh=True)
            self._drawn = time.monotonic()
