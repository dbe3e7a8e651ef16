"""Cuts a pipeline into tasks, each a process of its own, and refuses cuts that cannot work."""

from collections.abc import Callable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

from keelway.errors import listed
from keelway.pipeline import Node, Pipeline
from keelway_plugins.deploy.errors import DeployError


class Task(NamedTuple):
    name: str
    nodes: list[str]
    # The names of the tasks that must succeed first.
    after: list[str]


class _Link(NamedTuple):
    earlier: Node
    later: Node
    dataset: str


def cut(pipeline: Pipeline, group_by: str, is_in_memory: Callable[[str], bool]) -> list[Task]:
    flows = list(_flows(pipeline))
    in_memory = [link for link in flows if is_in_memory(link.dataset)]
    confirmed = list(_confirmations(pipeline))
    if group_by == "memory":
        task_of = _joined(pipeline.nodes, in_memory + confirmed)
    else:
        task_of = {node.name: _group(node, group_by) for node in pipeline.nodes}

    def crossing(links: list[_Link]) -> list[_Link]:
        return [link for link in links if task_of[link.earlier.name] != task_of[link.later.name]]

    if lost := crossing(in_memory):
        raise DeployError(
            f"Grouping by {group_by} cuts through {listed({link.dataset for link in lost}, 30)}, "
            f"kept only in memory: node {lost[0].later.name} would not get '{lost[0].dataset}' "
            f"from {lost[0].earlier.name}. Add each to the catalog, or use --group-by memory."
        )
    if parted := crossing(confirmed):
        raise DeployError(
            f"Node {parted[0].later.name} confirms '{parted[0].dataset}' in another task than the "
            "one that reads it, and would confirm data that nobody saw. Use --group-by memory."
        )
    # For each task, what it reads from each of the others.
    reads: dict[str, dict[str, set[str]]] = {task: {} for task in task_of.values()}
    for earlier, later, dataset in crossing(flows):
        reads[task_of[later.name]].setdefault(task_of[earlier.name], set()).add(dataset)
    _refuse_cycle(reads, group_by)
    tasks = {name: Task(name, [], list(sources)) for name, sources in reads.items()}
    for node, task in task_of.items():
        tasks[task].nodes.append(node)
    return list(tasks.values())


def _flows(pipeline: Pipeline) -> Iterator[_Link]:
    producers = pipeline.wiring.producers
    for node in pipeline.nodes:
        for name, dataset in zip(node.input_names, node.reads, strict=True):
            if dataset in producers:
                yield _Link(producers[dataset], node, name)
        yield from (_Link(producers[name], node, name) for name in node.follows)


def _confirmations(pipeline: Pipeline) -> Iterator[_Link]:
    confirmers = {name: node for node in pipeline.nodes for name in node.confirms}
    for node in pipeline.nodes:
        yield from (
            _Link(node, confirmers[name], name) for name in node.inputs if name in confirmers
        )


def _group(node: Node, group_by: str) -> str:
    return (
        node.namespace.partition(".")[0]
        if group_by == "namespace" and node.namespace
        else node.name
    )


def _joined(nodes: list[Node], ties: list[_Link]) -> dict[str, str]:
    """Nodes that are tied share a task, which is named for the last of them."""
    tied: dict[str, list[str]] = {node.name: [] for node in nodes}
    for earlier, later, _ in ties:
        tied[earlier.name].append(later.name)
        tied[later.name].append(earlier.name)
    task_of: dict[str, str] = {}
    for last in reversed(tied):
        pending = [last]
        while pending:
            if (name := pending.pop()) not in task_of:
                task_of[name] = last
                pending += tied[name]
    return {name: task_of[name] for name in tied}


def _refuse_cycle(reads: dict[str, dict[str, set[str]]], group_by: str) -> None:
    try:
        TopologicalSorter(reads).prepare()
    except CycleError as error:
        steps = "; ".join(
            f"task {later} needs {listed(reads[later][earlier])} from task {earlier}"
            for earlier, later in pairwise(error.args[1])
        )
        fix = {
            "memory": "Add a memory dataset of these tasks to the catalog, or take one of those "
            "named out of it.",
            "namespace": "Move a node to another namespace, or use --group-by memory.",
        }[group_by]
        raise DeployError(f"Grouping by {group_by} makes a cycle: {steps}. {fix}") from None
