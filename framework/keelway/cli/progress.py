"""What a terminal shows of a run: a bar while it goes, and one line when it ends."""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from keelway.logging import ConsoleHandler
from keelway.pipeline import Node
from keelway.project.logs import logs_as_json
from keelway.runner.control import Observer

if TYPE_CHECKING:
    from rich.progress import Progress

# Drawing takes longer than a small node does, so a large run is drawn only now and then.
_ALWAYS_DRAWN_NODES = 200
_SECONDS_BETWEEN_DRAWS = 0.1


class Tally(Observer):
    def __init__(self) -> None:
        self.has_started = False
        self._since = time.perf_counter()
        self._planned = 0
        self._outcomes: dict[str, str] = {}

    def run_planned(self, nodes: Sequence[Node]) -> None:
        self._planned = len(nodes)

    def run_skipped(self, names: Sequence[str]) -> None:
        self._outcomes = dict.fromkeys(names, "up to date")
        self._planned = len(self._outcomes)

    def node_started(self, node: Node) -> None:
        self.has_started = True

    def node_finished(self, node: Node) -> None:
        self._outcomes[node.identity] = "finished"

    def node_skipped(self, node: Node) -> None:
        self._outcomes[node.identity] = "up to date"

    def node_failed(self, node: Node, error: BaseException) -> None:
        self._outcomes[node.identity] = "failed"

    def __str__(self) -> str:
        counts = Counter(self._outcomes.values())
        counts["not run"] = self._planned - len(self._outcomes)
        parts = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        return f"Nodes: {parts or 'none to run'}, in {time.perf_counter() - self._since:.1f} s."


@contextmanager
def progress() -> Iterator[list[Observer]]:
    """A bar if the output is a terminal, and none if it is a pipe."""
    if not sys.stdout.isatty() or logs_as_json():
        yield []
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    # No thread of its own for drawing, since a run may fork.
    display = Progress(
        *columns, transient=True, auto_refresh=False, redirect_stderr=sys.stderr.isatty()
    )
    ConsoleHandler._under_progress_bar = True
    try:
        with display:
            yield [_Bar(display)]
    finally:
        ConsoleHandler._under_progress_bar = False


class _Bar(Observer):
    def __init__(self, display: "Progress") -> None:
        self._display = display
        self._task = display.add_task("", visible=False)
        self._running: dict[str, None] = {}
        self._done: set[str] = set()
        self._pause = self._drawn = 0.0

    def run_planned(self, nodes: Sequence[Node]) -> None:
        self._display.update(self._task, total=len(nodes), visible=True)
        self._pause = _SECONDS_BETWEEN_DRAWS * (len(nodes) > _ALWAYS_DRAWN_NODES)

    def node_started(self, node: Node) -> None:
        self._running[node.name] = None
        self._draw()

    def node_finished(self, node: Node) -> None:
        self._running.pop(node.name, None)
        self._done.add(node.identity)
        self._draw()

    node_skipped = node_finished

    def node_failed(self, node: Node, error: BaseException) -> None:
        self.node_finished(node)

    def _draw(self) -> None:
        if time.monotonic() - self._drawn >= self._pause:
            running, done = ", ".join(self._running), len(self._done)
            self._display.update(self._task, description=running, completed=done, refresh=True)
            self._drawn = time.monotonic()
