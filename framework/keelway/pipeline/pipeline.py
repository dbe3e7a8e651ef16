"""A pipeline: a set of nodes, ordered by their data, that can be combined and sliced."""

import re
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import pairwise
from operator import and_
from typing import Any

from keelway.errors import InvalidTypeError, InvalidValueError, did_you_mean
from keelway.kedro_names import KEDRO_VERSION
from keelway.pipeline.grouping import GroupedNodes, group_nodes
from keelway.pipeline.names import without_format
from keelway.pipeline.node import Node, as_tags
from keelway.pipeline.remapping import Renames, remap
from keelway.pipeline.wiring import Wiring
from keelway.version import __version__


class Pipeline:
    """Nodes and other pipelines, as one graph. `pipeline` is another name for this class.

    No operation changes a pipeline in place. `a + b` has the nodes of both, `a - b` those of `a`
    alone, and `a & b` those that they share.

    Args:
        nodes: Nodes and pipelines, in any order.
        inputs: Inputs that keep their names in spite of `namespace`, or a dict that renames them.
        outputs: The same for outputs.
        parameters: The same for parameters.
        tags: Added to every node.
        namespace: A prefix for the names of nodes, datasets and parameters.
        prefix_datasets_with_namespace: With False, only the nodes' names get the prefix.

    Raises:
        OutputNotUniqueError: Two nodes write one dataset.
        CircularDependencyError: Nodes depend on each other in a circle.
        PipelineError: `inputs`, `outputs` or `parameters` names something that it cannot rename.

    Example:
        training = Pipeline([Node(clean, "raw", "rows"), Node(train, "rows", "model")])
        both = training + Pipeline(training, namespace="candidate", inputs="raw")
    """

    def __init__(
        self,
        nodes: "Iterable[Node | Pipeline] | Pipeline",
        *,
        inputs: Renames = None,
        outputs: Renames = None,
        parameters: Renames = None,
        tags: str | Iterable[str] | None = None,
        namespace: str | None = None,
        prefix_datasets_with_namespace: bool = True,
    ) -> None:
        members = _flatten(nodes)
        if tags:
            labels = as_tags(tags)
            members = [node.tag(labels) for node in members]
        wiring = Wiring(members)
        if inputs or outputs or parameters or namespace:
            wiring = Wiring(
                remap(
                    wiring, inputs, outputs, parameters, namespace, prefix_datasets_with_namespace
                )
            )
        wiring.refuse_cycles()
        self.wiring = wiring

    @property
    def _nodes(self) -> list[Node]:
        return list(self.wiring.nodes.values())

    @property
    def nodes(self) -> list[Node]:
        """Every node, after all the nodes that it depends on."""
        return list(self.wiring.order.nodes)

    @property
    def grouped_nodes(self) -> list[list[Node]]:
        """Layers of nodes. A layer depends only on the layers before it."""
        order = self.wiring.order
        return [order.nodes[start:end] for start, end in pairwise([0, *order.layer_ends])]

    @property
    def node_dependencies(self) -> dict[Node, set[Node]]:
        """For each node, the nodes whose outputs it reads."""
        return {node: set(self.wiring.parents(node)) for node in self._nodes}

    def group_nodes_by(self, group_by: str | None = "namespace") -> list[GroupedNodes]:
        """One group for each top-level namespace or, with None, for each node."""
        if group_by is None or group_by.lower() == "none":
            return group_nodes(self.wiring, lambda node: None)
        if group_by.lower() == "namespace":
            return group_nodes(self.wiring, lambda node: (node.namespace or "").partition(".")[0])
        raise InvalidValueError(f"Nodes are grouped by 'namespace' or None, not by {group_by!r}.")

    def all_inputs(self) -> set[str]:
        """Every dataset and parameter that a node reads, also those that another node writes."""
        return {name for node in self._nodes for name in node.input_names}

    def all_outputs(self) -> set[str]:
        """Every dataset that a node writes, also those that another node reads."""
        return {name for node in self._nodes for name in node.output_names}

    def inputs(self) -> set[str]:
        """What the pipeline reads and does not produce."""
        if not self.wiring.transcoded:
            return set(self.wiring.unproduced)
        return {n for n in self.all_inputs() if without_format(n) not in self.wiring.producers}

    def outputs(self) -> set[str]:
        """What the pipeline produces and does not read."""
        if not self.wiring.transcoded:
            return {name for name in self.wiring.producers if name not in self.wiring.read}
        return {n for n in self.all_outputs() if without_format(n) not in self.wiring.read}

    def datasets(self) -> set[str]:
        """Every dataset and parameter that a node reads or writes."""
        return set(self.wiring.names)

    def only_nodes(self, *node_names: str) -> "Pipeline":
        """The nodes of these names, which include their namespaces.

        Raises:
            InvalidValueError: The pipeline has no node of such a name.
        """
        return _of(self._named(node_names))

    def from_nodes(self, *node_names: str) -> "Pipeline":
        """These nodes, and all that depend on them.

        Raises:
            InvalidValueError: The pipeline has no node of such a name.
        """
        return _reach(self._named(node_names), self.wiring.children)

    def to_nodes(self, *node_names: str) -> "Pipeline":
        """These nodes, and all that they depend on.

        Raises:
            InvalidValueError: The pipeline has no node of such a name.
        """
        return _reach(self._named(node_names), self.wiring.parents)

    def only_nodes_with_inputs(self, *inputs: str) -> "Pipeline":
        """The nodes that read any of these datasets.

        Raises:
            InvalidValueError: The pipeline has no dataset of such a name.
        """
        return _of(self._using(inputs, lambda node: node.input_names + node.reads))

    def only_nodes_with_outputs(self, *outputs: str) -> "Pipeline":
        """The nodes that write any of these datasets.

        Raises:
            InvalidValueError: The pipeline has no dataset of such a name.
        """
        return _of(self._using(outputs, lambda node: node.output_names + node.writes))

    def from_inputs(self, *inputs: str) -> "Pipeline":
        """The nodes that read these datasets, and all that depend on those nodes.

        Raises:
            InvalidValueError: The pipeline has no dataset of such a name.
        """
        return _reach(self.only_nodes_with_inputs(*inputs).nodes, self.wiring.children)

    def to_outputs(self, *outputs: str) -> "Pipeline":
        """The nodes that write these datasets, and all that those nodes depend on.

        Raises:
            InvalidValueError: The pipeline has no dataset of such a name.
        """
        return _reach(self.only_nodes_with_outputs(*outputs).nodes, self.wiring.parents)

    def only_nodes_with_tags(self, *tags: str) -> "Pipeline":
        """The nodes that have any of the tags."""
        return _of(node for node in self._nodes if not node.tags.isdisjoint(tags))

    def only_nodes_with_namespaces(self, node_namespaces: Iterable[str]) -> "Pipeline":
        """The nodes in any of these namespaces, or in one nested inside them.

        Raises:
            InvalidValueError: The pipeline has no namespace of such a name.
        """
        wanted = set(node_namespaces)
        known = {prefix for node in self._nodes for prefix in node.namespace_prefixes}
        _require("namespace", wanted, known)
        return _of(n for n in self._nodes if not wanted.isdisjoint(n.namespace_prefixes))

    def filter(
        self,
        tags: Iterable[str] | None = None,
        from_nodes: Iterable[str] | None = None,
        to_nodes: Iterable[str] | None = None,
        node_names: Iterable[str] | None = None,
        from_inputs: Iterable[str] | None = None,
        to_outputs: Iterable[str] | None = None,
        node_namespaces: Iterable[str] | None = None,
    ) -> "Pipeline":
        """The nodes that pass every filter, each applied to the whole pipeline.

        Args:
            tags: As `only_nodes_with_tags`.
            from_nodes: As `from_nodes`.
            to_nodes: As `to_nodes`.
            node_names: As `only_nodes`.
            from_inputs: As `from_inputs`.
            to_outputs: As `to_outputs`.
            node_namespaces: As `only_nodes_with_namespaces`.

        Raises:
            InvalidValueError: A name is unknown, or no node is left.

        Example:
            pipeline.filter(tags=["daily"], to_outputs=["report"])
        """
        filters: list[tuple[Callable[..., Pipeline], Iterable[str] | None]] = [
            (self.only_nodes_with_tags, tags),
            (self.from_nodes, from_nodes),
            (self.to_nodes, to_nodes),
            (self.only_nodes, node_names),
            (self.from_inputs, from_inputs),
            (self.to_outputs, to_outputs),
            (lambda *names: self.only_nodes_with_namespaces(names), node_namespaces),
        ]
        slices = [
            keep(names) if isinstance(names, str) else keep(*names)
            for keep, names in filters
            if names
        ]
        result = reduce(and_, slices) if slices else _wired(self.wiring)
        if not result.wiring.nodes:
            known = {tag for node in self._nodes for tag in node.tags}
            hints = "".join(did_you_mean(tag, known) for tag in tags or () if tag not in known)
            raise InvalidValueError(
                # The test that comes with a new Kedro project looks for the first four words.
                f"Pipeline contains no nodes that pass all the filters. Use fewer.{hints}"
                if slices
                else "Pipeline contains no nodes, so there is nothing to run."
            )
        return result

    def _named(self, names: Iterable[str]) -> list[Node]:
        by_name: dict[str, list[Node]] = {}
        for node in self._nodes:
            by_name.setdefault(node.name, []).append(node)
        wanted = list(names)
        if not by_name.keys() >= set(wanted):
            # A node without a name also answers to how it prints: `join([a;b]) -> [c]`.
            for node in self._nodes:
                by_name.setdefault(str(node), []).append(node)
            wanted = [n if n in by_name else re.sub(r", ?", ";", n) for n in wanted]
            _require("node", wanted, by_name)
        return list(dict.fromkeys(node for name in wanted for node in by_name[name]))

    def _using(self, names: Iterable[str], used: Callable[[Node], Iterable[str]]) -> list[Node]:
        wanted = set(names)
        _require("dataset", wanted, self.wiring.names | self.wiring.transcoded)
        return [node for node in self._nodes if not wanted.isdisjoint(used(node))]

    def tag(self, tags: str | Iterable[str]) -> "Pipeline":
        """A copy in which every node has these tags too."""
        return Pipeline(self, tags=tags)

    def describe(self, names_only: bool = True) -> str:
        """Its inputs, its nodes in order and its outputs, as text.

        Args:
            names_only: With False, each node is shown with its function, inputs and outputs.
        """
        heading = "#### Pipeline execution order ####"
        nodes = "\n".join(node.name if names_only else str(node) for node in self.nodes)
        inputs, outputs = (", ".join(sorted(s)) or "None" for s in (self.inputs(), self.outputs()))
        return f"{heading}\nInputs: {inputs}\n\n{nodes}\n\nOutputs: {outputs}\n{'#' * len(heading)}"

    def to_json(self) -> str:
        """The name, inputs, outputs and tags of each node, as a JSON text."""
        import json  # Not paid for by a program that only builds pipelines.

        nodes = [
            {"name": n.name, "inputs": n.inputs, "outputs": n.outputs, "tags": sorted(n.tags)}
            for n in self._nodes
        ]
        return json.dumps(
            {"kedro_version": KEDRO_VERSION, "keelway_version": __version__, "pipeline": nodes}
        )

    def __add__(self, other: "Pipeline") -> "Pipeline":
        if not isinstance(other, Pipeline):
            return NotImplemented
        return _wired(self.wiring.union(other.wiring))

    __or__ = __add__

    def __radd__(self, other: Any) -> "Pipeline":
        # `sum` starts from 0.
        return self if isinstance(other, int) and other == 0 else self.__add__(other)

    def __sub__(self, other: "Pipeline") -> "Pipeline":
        if not isinstance(other, Pipeline):
            return NotImplemented
        return _of(n for n in self._nodes if other.wiring.nodes.get(n.identity) != n)

    def __and__(self, other: "Pipeline") -> "Pipeline":
        if not isinstance(other, Pipeline):
            return NotImplemented
        return _of(n for n in other.wiring.nodes.values() if self.wiring.nodes.get(n.identity) == n)

    def __repr__(self) -> str:
        nodes = self.wiring.order.nodes
        lines = [*map(repr, nodes[:10]), *(["..."] if len(nodes) > 10 else [])]
        return "Pipeline([\n" + ",\n".join(lines) + "\n])" if lines else "Pipeline([])"


pipeline = Pipeline
"""Another name for `Pipeline`."""


def _flatten(members: Iterable[Node | Pipeline] | Pipeline) -> list[Node]:
    if members is None:
        raise InvalidValueError("A pipeline needs a list of nodes, and was given None.")
    if isinstance(members, Node):
        raise InvalidTypeError("A pipeline takes a list of nodes: write Pipeline([node]).")
    nodes: list[Node] = []
    for member in [members] if isinstance(members, Pipeline) else members:
        if isinstance(member, Node):
            nodes.append(member)
        elif isinstance(member, Pipeline):
            nodes += member.wiring.nodes.values()
        else:
            raise InvalidTypeError(f"A pipeline holds nodes and pipelines, not {member!r:.80}.")
    return nodes


def _wired(wiring: Wiring) -> Pipeline:
    result = object.__new__(Pipeline)
    result.wiring = wiring
    return result


def _of(nodes: Iterable[Node]) -> Pipeline:
    """Part of a pipeline, which cannot hold a cycle and is therefore sorted only when asked."""
    return _wired(Wiring(nodes))


def _reach(start: list[Node], neighbours: Callable[[Node], list[Node]]) -> Pipeline:
    reached = dict.fromkeys(start)
    while start:
        for neighbour in neighbours(start.pop()):
            if neighbour not in reached:
                reached[neighbour] = None
                start.append(neighbour)
    return _of(reached)


def _require(kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    if missing := sorted(set(names).difference(known)):
        name = missing[0]
        in_namespace = next((other for other in known if other.endswith(f".{name}")), None)
        hint = f" Did you mean '{in_namespace}'?" if in_namespace else did_you_mean(name, known)
        raise InvalidValueError(f"The pipeline has no {kind} named '{name}'.{hint}")
