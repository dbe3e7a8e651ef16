"""The schedule of a pipeline in which some nodes run once for each key.

Such a node has a place that begins it, a place for each key, and its own place, which ends it.
A node that reads its output whole waits for that end, and one that reads it by key for that key.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import zip_longest
from typing import Any

from keelway.errors import KeelwayError
from keelway.io import DataCatalog, MemoryDataset
from keelway.io.traits import hold, is_stored
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.bulk import building_in_bulk
from keelway.runner.control import RunControl, WorkItem
from keelway.runner.partitions.key_catalog import Checked, Stored
from keelway.runner.partitions.keys import Keys
from keelway.runner.schedule import Job, Schedule


class KeySchedule(Schedule):
    """Takes each key as far as it can go before the next, so that few are in memory at once."""

    def __init__(self, pipeline: Pipeline, catalog: DataCatalog, control: RunControl) -> None:
        super().__init__(pipeline, catalog, control)
        self._keys = keys = control.keys or Keys(pipeline, catalog)
        self._wiring = wiring = pipeline.wiring
        self._place_of = {item.node: place for place, item in enumerate(self._items)}
        self._places: dict[Node, dict[str, int]] = {}
        self._ready_keys: list[tuple[str, int, int]] = []
        # Beginnings and ends, which are no jobs. They go first, so that a run stops early.
        self._ready_steps: list[int] = []
        # Of the keys' places: all that are through, and those that left nothing in memory.
        self._settled: set[int] = set()
        self._not_made: set[int] = set()
        self._ended: set[Node] = set()
        self._makers = {
            node: {it: maker for it in node.each if (maker := keys.maker(it)) in self._place_of}
            for node in wiring.keyed
        }
        # By output in memory, each key's data, and how many nodes may yet read it.
        self._parts: dict[str, dict[str, Any]] = {
            name: {} for it in wiring.keyed for name in it.output_names if name not in keys.in_files
        }
        self._readers_left: dict[tuple[str, str], int] = {}
        self._gathered = {
            name for name in self._parts if keys.whole_readers(name) or name not in wiring.read
        }
        self._link_nodes()

    def _link_nodes(self) -> None:
        beginnings = {node: self._add(WorkItem(node)) for node in self._wiring.keyed}
        self._beginnings = set(beginnings.values())
        self._children = [[] for _ in self._items]
        self._waiting = [0] * len(self._items)
        for node, place in self._place_of.items():
            for name, dataset in zip_longest(node.input_names, node.reads + node.follows):
                if producer := self._wiring.producers.get(dataset):
                    is_by_key = name in node.each and producer.each
                    parent = (beginnings if is_by_key else self._place_of)[producer]
                    self._link(parent, beginnings.get(node, place))
            if node.each:
                self._link(beginnings[node], place)
        self._ready = []
        for place in (place for place, count in enumerate(self._waiting) if not count):
            self._make_ready(place)

    def _add(self, item: WorkItem) -> int:
        self._items.append(item)
        self._children.append([])
        self._waiting.append(0)
        return len(self._items) - 1

    def _link(self, parent: int, child: int) -> None:
        self._children[parent].append(child)  # type: ignore[attr-defined]
        self._waiting[child] += 1

    def _make_ready(self, place: int) -> None:
        node, key = self._items[place]
        if key is not None:
            heappush(self._ready_keys, (key, self._place_of[node], place))
        else:
            heappush(self._ready_steps if node.each else self._ready, place)

    def _next(self) -> int | None:
        while self._ready_steps:
            place = heappop(self._ready_steps)
            try:
                (self._begin if place in self._beginnings else self._end)(place)
            except KeelwayError as refusal:
                self._fail(self._items[place], refusal)
                if not self._keeps_going:
                    return None
        if self._ready:
            return heappop(self._ready)
        return heappop(self._ready_keys)[2] if self._ready_keys else None

    @building_in_bulk()
    def _begin(self, beginning: int) -> None:
        node = self._items[beginning].node
        for name in node.each:
            is_unknown = self._keys.is_mapping(name) and name not in self._keys.digests
            if is_unknown and name in self._unmade and not is_stored(self._catalog[name]):
                self._wait_for(self._unmade[name], beginning)
        if self._waiting[beginning]:
            return
        parents = [self._places[maker] for maker in set(self._makers[node].values())]
        keys, end = self._keys.begin(node), self._place_of[node]
        places = self._places[node] = {key: self._add(WorkItem(node, key)) for key in keys}
        for key, place in places.items():
            for parent in parents:
                if key in parent and parent[key] not in self._settled:
                    self._link(parent[key], place)
            self._link(place, end)
            if not self._waiting[place]:
                self._make_ready(place)
        self._unblock_children(beginning)
        nodes = [self._items[it] for node, it in self._place_of.items() if node not in self._places]
        planned = nodes + self._items[len(self._place_of) + len(self._beginnings) :]
        for observer in self._observers:
            observer.run_planned(planned)

    def _end(self, end: int) -> None:
        node = self._items[end].node
        if node not in self._ended:
            self._ended.add(node)
            self._keys.drop_gone(node)
            for name in self._keys.in_files.intersection(node.output_names):
                self._catalog.release(name)
            if self._supervisor:
                self._supervisor.keys_ended(node)
        places = self._places[node]
        not_made = self._not_made.intersection(places.values())
        if not_made and end in self._must_run:
            for place in sorted(not_made):
                self._wait_for(place, end)
            return
        if not_made:
            super()._skip(end)
        else:
            for name in self._gathered.intersection(node.output_names):
                self._gather(name, {key: self._parts[name][key] for key in places})
            self._node_finished(node)
        self._unblock_children(end)

    def _gather(self, name: str, mapping: dict[str, Any]) -> None:
        if type(dataset := self._catalog[name]) is MemoryDataset:
            hold(dataset, mapping)
        else:
            dataset.save(mapping)

    def _node_finished(self, node: Node) -> None:
        super()._node_finished(node)
        for name in node.input_names:
            if name in self._unread and not self._unread[name]:
                self._keys.release(name)
                self._parts.get(name, {}).clear()

    def _job(self, place: int) -> Job:
        node, key = item = self._items[place]
        if key is None:
            return super()._job(place)
        job, keys = Job(item, place=place), self._keys
        for name in (*node.each, *node.output_names):
            if name in keys.in_files:
                job.parts[name] = Stored(keys.paths(name).get(key))
            elif name in self._makers[node]:
                job.parts[name] = self._parts[name][key]
            elif name in node.each:
                job.parts[name] = Checked(keys.mapping(name)[key])
        return job

    def _finished(self, job: Job) -> None:
        node, key = job.item
        if key is None:
            self._keys.look_again()
            super()._finished(job)
            return
        self._settled.add(job.place)
        self._not_made.discard(job.place)
        for name in filter(self._parts.__contains__, node.output_names):
            if name in self._gathered or self._readers_left.get((name, key)) != 0:
                self._parts[name][key] = job.parts[name]
        job.parts = {}
        self._is_through_with(node, key)

    def _skip(self, place: int) -> None:
        node, key = self._items[place]
        if key is None:
            super()._skip(place)
            return
        self._settled.add(place)
        if self._parts and not self._parts.keys().isdisjoint(node.output_names):
            self._skipped.add(place)
            self._not_made.add(place)
        elif self._parts:
            self._is_through_with(node, key)

    def _is_through_with(self, reader: Node, key: str) -> None:
        """Let go of the key's inputs that no other node may yet read."""
        for name, maker in self._makers[reader].items():
            if name in self._parts and name not in self._gathered:
                readers = len(set(self._wiring.readers[name]))
                self._readers_left[name, key] = self._readers_left.get((name, key), readers) - 1
                if self._readers_left[name, key] == 0:
                    self._parts[name].pop(key, None)
                    if self._places[maker][key] in self._skipped and self._is_unwanted(maker, key):
                        self._is_through_with(maker, key)

    def _is_unwanted(self, node: Node, key: str) -> bool:
        in_memory = filter(self._parts.__contains__, node.output_names)
        return all(self._readers_left.get((name, key)) == 0 for name in in_memory)

    def _unmade_inputs(self, place: int) -> Iterator[int]:
        node, key = self._items[place]
        if key is None:
            yield from super()._unmade_inputs(place)
            return
        makers = self._makers[node]
        ends = {self._place_of[maker] for maker in makers.values()}
        whole = {self._unmade.get(name) for name in node.input_names if name not in makers}
        yield from (it for it in super()._unmade_inputs(place) if it not in ends or it in whole)
        for name, maker in makers.items():
            if name in self._parts and self._places[maker][key] in self._not_made:
                yield self._places[maker][key]
