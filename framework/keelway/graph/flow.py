"""A pipeline as plain facts: its nodes, its datasets, and what the last run did."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import is_parameter, without_format


class NodeResult(NamedTuple):
    status: str
    seconds: float | None


@dataclass(frozen=True)
class LastRun:
    id: str
    started: str
    status: str
    nodes: Mapping[str, NodeResult]


@dataclass(frozen=True)
class Step:
    name: str
    label: str
    function: str
    namespace: str | None
    tags: list[str]
    inputs: list[str]
    parameters: list[str]
    outputs: list[str]
    result: NodeResult | None
    # The inputs that it takes one key at a time.
    each: Sequence[str] = ()


@dataclass(frozen=True)
class Flow:
    title: str
    steps: list[Step]
    # Each dataset's type, or None where the catalog does not cover it.
    datasets: dict[str, str | None]
    last_run: LastRun | None


def flow_of(
    pipeline: Pipeline,
    title: str,
    type_of: Callable[[str], str | None],
    last_run: LastRun | None = None,
) -> Flow:
    results = last_run.nodes if last_run else {}
    types: dict[str, dict[str | None, None]] = {}
    for name in sorted(pipeline.datasets()):
        if not is_parameter(name):
            types.setdefault(without_format(name), {})[type_of(name)] = None
    return Flow(
        title,
        [_step(node, results.get(node.name)) for node in pipeline.nodes],
        {name: ", ".join(filter(None, found)) or None for name, found in types.items()},
        last_run,
    )


def _step(node: Node, result: NodeResult | None) -> Step:
    inputs = dict.fromkeys(node.inputs)
    return Step(
        name=node.name,
        label=(node.given_name or node.function_name) + " (each key)" * bool(node.each),
        function=node.function_name,
        namespace=node.namespace or None,
        tags=sorted(node.tags),
        inputs=list(dict.fromkeys(without_format(it) for it in inputs if not is_parameter(it))),
        parameters=[name for name in inputs if is_parameter(name)],
        outputs=[without_format(name) for name in node.outputs],
        result=result,
        each=node.each,
    )
