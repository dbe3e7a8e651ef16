"""Decides what runs next, for every runner, and lets go of data that nobody needs."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from heapq import heappop, heappush

from keelway.errors import KeelwayError
from keelway.io import DataCatalog
from keelway.io.traits import is_stored
from keelway.pipeline import Node, Pipeline
from keelway.runner.control import RunControl, Tracker, WorkItem

logger = logging.getLogger(__name__)


class Job:
    """A work item that may start now."""

    __slots__ = ("item", "last_reader_of", "place", "tracker")

    def __init__(
        self,
        item: WorkItem,
        last_reader_of: Sequence[str] = (),
        tracker: Tracker | None = None,
        place: int = 0,
    ) -> None:
        self.item = item
        # The inputs that no other node is going to read.
        self.last_reader_of = last_reader_of
        self.tracker = tracker
        self.place = place


class Schedule:
    """A runner calls `take` for a job, then `end` with it, and `close` when there are no more."""

    def __init__(self, pipeline: Pipeline, catalog: DataCatalog, control: RunControl) -> None:
        self._catalog = catalog
        self._keeps_going = control.keep_going
        self._supervisor = control.supervisor
        self._observers = control.observers
        nodes, children, _ = pipeline.wiring.order
        self._items = list(map(WorkItem, nodes))
        self._children: list[Sequence[int]] = list(children)
        # Readers that wait a second time, for a producer that had been skipped.
        self._late_readers: dict[int, list[int]] = {}
        self._waiting = [0] * len(nodes)
        for row in children:
            for child in row:
                self._waiting[child] += 1
        self._ready = [place for place, count in enumerate(self._waiting) if not count]
        self._unread = Counter(name for node in nodes for name in node.input_names)
        for name in pipeline.inputs():
            del self._unread[name]
        # By each dataset that a skipped node makes, the place of that node while it has not run.
        self._unmade: dict[str, int] = {}
        self._skipped: set[int] = set()
        self._must_run: set[int] = set()
        self._errors: list[BaseException] = []
        self._logs_nodes = logger.isEnabledFor(logging.INFO)
        for observer in self._observers:
            observer.run_planned(self._items)

    def take(self) -> Job | None:
        """A job whose inputs are all there, or None if there is none for now."""
        while self._ready and (self._keeps_going or not self._errors):
            place = heappop(self._ready)
            item, tracker = self._items[place], None
            if self._supervisor:
                try:
                    if not self._runs_now(place, self._supervisor.must_run):
                        continue
                    tracker = self._supervisor.starting(item)
                except KeelwayError as refusal:
                    self._fail(item, refusal)
                    continue
            if self._logs_nodes:
                logger.info("Running %s", item.name)
            for observer in self._observers:
                observer.node_started(item)
            return Job(item, self.last_reader_of(item.node), tracker, place)
        return None

    def last_reader_of(self, node: Node) -> list[str]:
        return [name for name in node.input_names if self._unread.get(name) == 1]

    def saving(self, job: Job) -> None:
        if self._supervisor:
            self._supervisor.saving(job.item)

    def end(self, job: Job, error: BaseException | None = None) -> None:
        """After an error nothing that depends on the job runs; nor does the rest, unless asked."""
        item = job.item
        if self._supervisor:
            try:
                self._supervisor.ended(item, job.tracker, error)
            except KeelwayError as refusal:
                error = refusal
        if error is not None:
            self._fail(item, error)
            return
        for observer in self._observers:
            observer.node_finished(item)
        for name in item.node.input_names:
            if name in self._unread:
                self._unread[name] -= 1
                if not self._unread[name]:
                    self._catalog.release(name)
        for dataset in item.node.writes if self._unmade else ():
            self._unmade.pop(dataset, None)
        self._unblock_children(job.place)

    def _fail(self, item: WorkItem, error: BaseException) -> None:
        for observer in self._observers:
            observer.node_failed(item, error)
        if not isinstance(error, Exception):
            raise error
        self._errors.append(error)
        if self._keeps_going or len(self._errors) > 1:
            logger.error("Node %s failed: %s: %s", item.name, type(error).__name__, error)

    def close(self) -> None:
        if self._errors:
            raise self._errors[0]

    def _unblock_children(self, place: int) -> None:
        for child in self._children[place] or self._late_readers.pop(place, ()):
            self._waiting[child] -= 1
            if not self._waiting[child]:
                heappush(self._ready, child)
        self._children[place] = ()

    def _runs_now(self, place: int, must_run: Callable[[WorkItem], bool]) -> bool:
        item = self._items[place]
        if place not in self._must_run and not must_run(item):
            self._skipped.add(place)
            self._unmade.update(dict.fromkeys(item.node.writes, place))
            for observer in self._observers:
                observer.node_skipped(item)
            self._unblock_children(place)
            return False
        if self._unmade:
            self._must_run.add(place)
            # A skipped node left nothing in memory, so it runs after all when a reader has to.
            for name, dataset in zip(item.node.input_names, item.node.reads, strict=True):
                if dataset in self._unmade and not is_stored(self._catalog[name]):
                    self._wait_for(self._unmade[dataset], place)
        return not self._waiting[place]

    def _wait_for(self, producer: int, reader: int) -> None:
        if producer in self._skipped:
            self._skipped.remove(producer)
            self._must_run.add(producer)
            heappush(self._ready, producer)
        self._late_readers.setdefault(producer, []).append(reader)
        self._waiting[reader] += 1
