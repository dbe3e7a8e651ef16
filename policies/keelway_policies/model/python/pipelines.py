"""A project's registered pipelines, and those that could not be worked out."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from keelway.errors import Position
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import is_parameter, without_format
from keelway_policies.model.python.evaluator.machine import Machine
from keelway_policies.model.python.evaluator.values import Unknown
from keelway_policies.model.python.nodes import label_of, position_of
from keelway_policies.model.repository.files import Problem


@dataclass
class Pipelines:
    """A project's pipelines. Their nodes are real `Node`s, whose functions cannot be called.

    Attributes:
        registered: Each pipeline that could be read, by name.
    """

    registered: dict[str, Pipeline] = field(default_factory=dict)
    #: Each cause, with the names of the pipelines that it hides; none if it hides the registry.
    unresolved: dict[Problem, list[str]] = field(default_factory=dict)
    #: Set where not even the project's package is known.
    is_hidden: bool = False

    @property
    def is_complete(self) -> bool:
        """Whether all could be read. If not, a dataset that looks unused may well be used."""
        return not self.unresolved and not self.is_hidden

    @cached_property
    def nodes(self) -> list[Node]:
        """Each node once, however many pipelines share it."""
        unique = {
            (position_of(node), node.name, *node.inputs, None, *node.outputs): node
            for pipeline in self.registered.values()
            for node in pipeline.nodes
        }
        return sorted(unique.values(), key=lambda node: (position_of(node), node.name))

    @cached_property
    def readers(self) -> dict[str, list[Node]]:
        """The nodes that read each dataset, by its name as written. Parameters are left out."""
        return _by_name((name, node) for node in self.nodes for name in node.inputs)

    @cached_property
    def writers(self) -> dict[str, list[Node]]:
        """The nodes that write each dataset, by its name as written."""
        return _by_name((name, node) for node in self.nodes for name in node.outputs)

    @cached_property
    def default_inputs(self) -> set[str]:
        """What a plain `keelway run` reads."""
        return self.registered.get("__default__", Pipeline([])).all_inputs()

    def is_template(self, node: Node) -> bool:
        """Internal: whether a plain run leaves the node out, and a pipeline has a namespaced copy
        of it.
        """
        is_copied = not node.namespace and _origin(node) in self._copied
        return is_copied and node not in self._default_nodes

    @cached_property
    def _default_nodes(self) -> set[Node]:
        return set(self.registered.get("__default__", Pipeline([])).nodes)

    @cached_property
    def _copied(self) -> set[tuple[Position, str]]:
        return {_origin(node) for node in self.nodes if node.namespace}

    @cached_property
    def node_files(self) -> set[str]:
        """The files in which nodes are made."""
        return {position_of(node).path for node in self.nodes}

    @cached_property
    def final_outputs(self) -> dict[str, list[Node]]:
        """What no registered pipeline reads."""
        read = set(map(without_format, self.readers))
        return {n: nodes for n, nodes in self.writers.items() if without_format(n) not in read}

    @cached_property
    def free_inputs(self) -> dict[str, list[Node]]:
        """What no registered pipeline produces."""
        written = set(map(without_format, self.writers))
        return {n: nodes for n, nodes in self.readers.items() if without_format(n) not in written}


def _origin(node: Node) -> tuple[Position, str]:
    """What a namespace leaves as it is."""
    return position_of(node), label_of(node)


def _by_name(pairs: Iterable[tuple[str, Node]]) -> dict[str, list[Node]]:
    found: dict[str, list[Node]] = {}
    for name, node in pairs:
        if not is_parameter(name):
            found.setdefault(name, []).append(node)
    return found


def evaluate_pipelines(machine: Machine, registry: Position) -> Pipelines:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        result = machine.load(f"{machine.package}.pipeline_registry", "register_pipelines")
    found = Pipelines()
    if not isinstance(result, dict):
        cause = result if isinstance(result, Unknown) else Unknown("it does not return a dict")
        found.unresolved[Problem(cause.position or registry, cause.reason)] = []
        return found
    for name, value in result.items():
        value = Pipeline([]) if value == 0 else value  # The sum of no pipelines.
        if isinstance(value, Pipeline):
            found.registered[str(name)] = value
        else:
            cause = value if isinstance(value, Unknown) else Unknown("it is not a pipeline")
            problem = Problem(cause.position or registry, cause.reason)
            found.unresolved.setdefault(problem, []).append(str(name))
    return found
