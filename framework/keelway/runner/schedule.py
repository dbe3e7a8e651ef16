"""Decides what runs next, for every runner, and lets go of data that nobody needs."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import TYPE_CHECKING

from keelway.errors import KeelwayError
from keelway.io import DataCatalog
from keelway.io.traits import is_stored
from keelway.pipeline import Node, Pipeline
from keelway.runner.control import Data, RunControl, Supervisor, Tracker, WorkItem

if TYPE_CHECKING:
    from keelway.io.validators.findings import Findings

logger = logging.getLogger(__name__)


class Job:
    """A work item that may start now."""

    __slots__ = ("findings", "item", "last_reader_of", "parts", "place", "tracker")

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
        # For a key: see `KeyCatalog`. Once the job has run, the key's outputs in memory.
        self.parts: Data = {}
        # While it runs, if the catalog has validators.
        self.findings: Findings | None = None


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
            observer.run_planned(self._items[:])

    def take(self) -> Job | None:
        """A job whose inputs are all there, or None if there is none for now."""
        while (self._keeps_going or not self._errors) and (place := self._next()) is not None:
            item = self._items[place]
            try:
                if self._supervisor and not self._runs_now(place, self._supervisor):
                    continue
                job = self._job(place)
                job.tracker = self._supervisor.starting(item) if self._supervisor else None
            except KeelwayError as refusal:
                self._fail(item, refusal)
                continue
            if self._logs_nodes:
                logger.info("Running %s", item.name)
            for observer in self._observers:
                observer.node_started(item)
            return job
        return None

    def _next(self) -> int | None:
        return heappop(self._ready) if self._ready else None

    def _make_ready(self, place: int) -> None:
        heappush(self._ready, place)

    def _job(self, place: int) -> Job:
        item = self._items[place]
        return Job(item, self.last_reader_of(item.node), place=place)

    def is_unread(self, name: str) -> bool:
        """Whether a node of the run may yet read it."""
        return bool(self._unread.get(name))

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
        self._finished(job)
        self._unblock_children(job.place)

    def _finished(self, job: Job) -> None:
        self._node_finished(job.item.node)

    def _node_finished(self, node: Node) -> None:
        for name in node.input_names:
            if name in self._unread:
                self._unread[name] -= 1
                if not self._unread[name]:
                    self._catalog.release(name)
        for dataset in node.writes if self._unmade else ():
            self._unmade.pop(dataset, None)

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
                self._make_ready(child)
        self._children[place] = ()

    def _runs_now(self, place: int, supervisor: Supervisor) -> bool:
        item = self._items[place]
        if place not in self._must_run and not supervisor.must_run(item):
            self._skip(place)
            for observer in self._observers:
                observer.node_skipped(item)
            self._unblock_children(place)
            return False
        # A skipped item left nothing in memory, so it runs after all when a reader has to.
        for producer in self._unmade_inputs(place) if self._skipped or self._must_run else ():
            self._wait_for(producer, place)
        return not self._waiting[place]

    def _skip(self, place: int) -> None:
        self._skipped.add(place)
        self._unmade.update(dict.fromkeys(self._items[place].node.writes, place))

    def _unmade_inputs(self, place: int) -> Iterator[int]:
        """The places that were skipped, and whose data in memory this one needs."""
        node = self._items[place].node
        for name, dataset in zip(node.input_names, node.reads, strict=True):
            if dataset in self._unmade and not is_stored(self._catalog[name]):
                yield self._unmade[dataset]

    def _wait_for(self, producer: int, reader: int) -> None:
        self._must_run.add(reader)
        if producer in self._skipped:
            self._skipped.remove(producer)
            self._must_run.add(producer)
            self._make_ready(producer)
        self._late_readers.setdefault(producer, []).append(reader)
        self._waiting[reader] += 1
