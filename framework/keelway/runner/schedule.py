"""Decides which node runs next, for every runner, and lets go of data that nobody needs."""

import logging
from collections import Counter
from collections.abc import Sequence
from heapq import heappop, heappush

from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
from keelway.runner.control import RunControl

logger = logging.getLogger(__name__)


class Schedule:
    """A runner calls `take` for a node, then `finish` or `fail` with it, and `close` at the end."""

    def __init__(self, pipeline: Pipeline, catalog: DataCatalog, control: RunControl) -> None:
        self._catalog = catalog
        self._control = control
        self._observers = control.observers
        self._producers = pipeline.wiring.producers
        self._nodes, children, _ = pipeline.wiring.order
        self._place = {id(node): place for place, node in enumerate(self._nodes)}
        self._children: list[Sequence[int]] = list(children)
        # Readers that wait a second time, for a producer that had been skipped.
        self._late_readers: dict[int, list[int]] = {}
        self._waiting = [0] * len(self._nodes)
        for row in children:
            for child in row:
                self._waiting[child] += 1
        self._ready = [place for place, count in enumerate(self._waiting) if not count]
        self._unread = Counter(name for node in self._nodes for name in node.input_names)
        for name in pipeline.inputs():
            del self._unread[name]
        self._skipped: set[int] = set()
        self._must_run: set[int] = set()
        self._finished: set[int] = set()
        self._errors: list[BaseException] = []
        self._logs_nodes = logger.isEnabledFor(logging.INFO)
        for observer in self._observers:
            observer.run_planned(self._nodes)

    def take(self) -> Node | None:
        """A node whose inputs are all there, or None if there is none for now."""
        while self._ready and (self._control.keep_going or not self._errors):
            place = heappop(self._ready)
            if self._control.can_skip is None or self._runs_now(place):
                node = self._nodes[place]
                if self._logs_nodes:
                    logger.info("Running %s", node.name)
                for observer in self._observers:
                    observer.node_started(node)
                return node
        return None

    def last_reader_of(self, node: Node) -> list[str]:
        return [name for name in node.input_names if self._unread.get(name) == 1]

    def finish(self, node: Node) -> None:
        for observer in self._observers:
            observer.node_finished(node)
        for name in node.input_names:
            if name in self._unread:
                self._unread[name] -= 1
                if not self._unread[name]:
                    self._catalog.release(name)
        place = self._place[id(node)]
        self._finished.add(place)
        self._unblock_children(place)

    def fail(self, node: Node, error: BaseException) -> None:
        """Nothing that depends on the node will run; nor will anything else, unless asked."""
        for observer in self._observers:
            observer.node_failed(node, error)
        if not isinstance(error, Exception):
            raise error
        self._errors.append(error)
        if self._control.keep_going or len(self._errors) > 1:
            logger.error("Node %s failed: %s: %s", node.name, type(error).__name__, error)

    def close(self) -> None:
        if self._errors:
            raise self._errors[0]

    def _unblock_children(self, place: int) -> None:
        for child in self._children[place] or self._late_readers.pop(place, ()):
            self._waiting[child] -= 1
            if not self._waiting[child]:
                heappush(self._ready, child)
        self._children[place] = ()

    def _runs_now(self, place: int) -> bool:
        node = self._nodes[place]
        if place not in self._must_run and self._control.can_skip and self._control.can_skip(node):
            self._skipped.add(place)
            for observer in self._observers:
                observer.node_skipped(node)
            self._unblock_children(place)
            return False
        self._must_run.add(place)
        # A skipped node left nothing in memory, so it runs after all when a reader has to.
        for name, dataset in zip(node.input_names, node.reads, strict=True):
            if dataset in self._producers and self._catalog[name]._EPHEMERAL:
                self._wait_for(self._place[id(self._producers[dataset])], place)
        return not self._waiting[place]

    def _wait_for(self, producer: int, reader: int) -> None:
        if producer in self._skipped:
            self._skipped.remove(producer)
            self._must_run.add(producer)
            heappush(self._ready, producer)
        if producer not in self._finished:
            self._late_readers.setdefault(producer, []).append(reader)
            self._waiting[reader] += 1
