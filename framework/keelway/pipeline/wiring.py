"""Which node feeds which, with the checks that make a set of nodes runnable."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from keelway.errors import (
    CircularDependencyError,
    ConfirmNotUniqueError,
    InvalidValueError,
    OutputNotUniqueError,
    listed,
)
from keelway.pipeline.bulk import building_in_bulk
from keelway.pipeline.names import without_format
from keelway.pipeline.node import Node


class Order(NamedTuple):
    """Nodes in running order. The other fields refer to a node by its place in that order."""

    nodes: list[Node]
    children: list[list[int]]
    layer_ends: list[int]


class Wiring:
    """An index of nodes by name and by dataset. Datasets are named here without their format."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        nodes = list(nodes)
        self.nodes = {node.identity: node for node in nodes}
        self.producers = {dataset: node for node in nodes for dataset in node.writes}
        self.read = {dataset for node in nodes for dataset in node.reads}
        self.names = {name for node in nodes for name in node.input_names + node.output_names}
        self.transcoded = {without_format(name) for name in self.names if "@" in name[1:]}
        self.confirmed = [without_format(name) for node in nodes for name in node.confirms]
        if len(self.nodes) < len(nodes):
            counts = Counter(node.identity for node in nodes)
            twice = {node.name for node in nodes if counts[node.identity] > 1}
            raise InvalidValueError(
                f"More than one node is named {listed(twice)}. Give each its own name, or put "
                "each use of a pipeline in its own namespace."
            )
        if len(self.producers) < sum(len(node.writes) for node in nodes):
            shared = _repeated(dataset for node in nodes for dataset in node.writes)
            writers = [node.name for node in nodes if not shared.isdisjoint(node.writes)]
            raise OutputNotUniqueError(
                f"{listed(shared)} is produced more than once, by {listed(writers)}. "
                "Give each output its own name."
            )
        self._check_names()

    def _check_names(self) -> None:
        if twice := _repeated(self.confirmed):
            raise ConfirmNotUniqueError(f"{listed(twice)} is confirmed by more than one node.")
        if mixed := self.transcoded & self.names:
            raise InvalidValueError(
                f"{listed(mixed)} is named both with and without '@format'. "
                "Give the format wherever the dataset is named."
            )

    def union(self, other: "Wiring") -> "Wiring":
        """Merges whole tables where it can, so that summing pipelines does not revisit nodes."""
        if _overlap(self.nodes, other.nodes) or _overlap(self.producers, other.producers):
            added = [node for key, node in other.nodes.items() if self.nodes.get(key) != node]
            merged = Wiring([*self.nodes.values(), *added])
        else:
            merged = object.__new__(Wiring)
            merged.nodes = self.nodes | other.nodes
            merged.producers = self.producers | other.producers
            merged.read = self.read | other.read
            merged.names = self.names | other.names
            merged.transcoded = self.transcoded | other.transcoded
            merged.confirmed = self.confirmed + other.confirmed
            merged._check_names()
        if _overlap(self.producers, other.read) and _overlap(other.producers, self.read):
            merged.refuse_cycles()
        return merged

    def refuse_cycles(self) -> None:
        _ = self.order

    @cached_property
    def readers(self) -> dict[str, list[Node]]:
        readers: dict[str, list[Node]] = {}
        for node in self.nodes.values():
            for dataset in node.reads:
                readers.setdefault(dataset, []).append(node)
        return readers

    @cached_property
    def keyed(self) -> list[Node]:
        """The nodes with `each`."""
        return [node for node in self.nodes.values() if node.each]

    def parents(self, node: Node) -> list[Node]:
        return [self.producers[it] for it in node.reads + node.follows if it in self.producers]

    def children(self, node: Node) -> list[Node]:
        return [reader for dataset in node.writes for reader in self.readers.get(dataset, ())]

    @cached_property
    def unproduced(self) -> set[str]:
        return self.read.difference(self.producers)

    @cached_property
    @building_in_bulk()
    def order(self) -> Order:
        """Layer by layer, and by name within a layer, whatever order the nodes were listed in."""
        nodes = list(self.nodes.values())
        writer = {dataset: index for index, node in enumerate(nodes) for dataset in node.writes}
        children: list[list[int]] = [[] for _ in nodes]
        waiting = [0] * len(nodes)
        for index, node in enumerate(nodes):
            for dataset in node.reads + node.follows:
                if dataset in writer:
                    children[writer[dataset]].append(index)
                    waiting[index] += 1

        ordered: list[int] = []
        layer_ends = []
        layer = [index for index, count in enumerate(waiting) if not count]
        while layer:
            if len(layer) > 1:
                layer.sort(key=lambda index: nodes[index].name)
            ordered += layer
            layer_ends.append(len(ordered))
            parents, layer = layer, []
            for parent in parents:
                for child in children[parent]:
                    waiting[child] -= 1
                    if not waiting[child]:
                        layer.append(child)
        if len(ordered) < len(nodes):
            raise self._cycle_among({n for n, count in zip(nodes, waiting, strict=True) if count})

        place = waiting
        for position, index in enumerate(ordered):
            place[index] = position
        for row in children:
            row[:] = map(place.__getitem__, row)
        return Order([nodes[i] for i in ordered], [children[i] for i in ordered], layer_ends)

    def _cycle_among(self, stuck: set[Node]) -> CircularDependencyError:
        path: dict[Node, int] = {}
        node = min(stuck)
        while node not in path:
            path[node] = len(path)
            node = next(parent for parent in self.parents(node) if parent in stuck)
        cycle = list(path)[path[node] :][::-1]
        shown = "".join(f"\n  {member}" for member in cycle[:10])
        return CircularDependencyError(
            f"These {len(cycle)} nodes wait for each other. Rename an output to break the circle:"
            f"{shown}"
        )


def _overlap(table: dict[str, Node], names: dict[str, Node] | set[str]) -> bool:
    return not table.keys().isdisjoint(names.keys() if isinstance(names, dict) else names)


def _repeated(names: Iterable[str]) -> set[str]:
    return {name for name, count in Counter(names).items() if count > 1}
