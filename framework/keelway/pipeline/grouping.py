"""Groups nodes into the tasks of an orchestrator."""

from collections.abc import Callable
from dataclasses import dataclass, field

from keelway.pipeline.node import Node
from keelway.pipeline.wiring import Wiring


@dataclass
class GroupedNodes:
    """Nodes that run as one task, and the names of the groups that must finish first."""

    name: str
    type: str
    nodes: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)


def group_nodes(wiring: Wiring, namespace_of: Callable[[Node], str | None]) -> list[GroupedNodes]:
    groups: dict[str, GroupedNodes] = {}
    needs: dict[str, dict[str, None]] = {}
    for node in wiring.order.nodes:
        namespace = namespace_of(node)
        name = namespace or node.name
        group = groups.setdefault(name, GroupedNodes(name, "namespace" if namespace else "nodes"))
        group.nodes.append(node.name)
        parents = (namespace_of(parent) or parent.name for parent in wiring.parents(node))
        needs.setdefault(name, {}).update(dict.fromkeys(parents))
    for name, group in groups.items():
        group.dependencies = [parent for parent in needs[name] if parent != name]
    return list(groups.values())
