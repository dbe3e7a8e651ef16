"""A pipeline as plain facts: its nodes, its datasets, and what the last run did."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import is_parameter, without_format


class NodeResult(NamedTuple):
    status: str
    seconds: float | None
    error: str | None = None


class Storage(NamedTuple):
    # None where the catalog does not cover the dataset.
    type: str | None
    # For people to read. It holds no secret.
    place: str | None


@dataclass(frozen=True)
class LastRun:
    id: str
    started: str
    status: str
    nodes: Mapping[str, NodeResult]
    error: str | None
    # Where it saved each dataset.
    saved: Mapping[str, str]
    # For each node that runs once a key, how many of its keys had each status.
    keys: Mapping[str, Mapping[str, int]]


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
    datasets: dict[str, Storage]
    last_run: LastRun | None


def flow_of(
    pipeline: Pipeline,
    title: str,
    storage_of: Callable[[str], Storage | None],
    last_run: LastRun | None = None,
) -> Flow:
    results = last_run.nodes if last_run else {}
    formats: dict[str, list[Storage]] = {}
    for name in sorted(pipeline.datasets()):
        if not is_parameter(name):
            storage = storage_of(name) or Storage(None, None)
            formats.setdefault(without_format(name), []).append(storage)
    return Flow(
        title,
        [_step(node, results.get(node.name)) for node in pipeline.nodes],
        {name: Storage(*map(_joined, zip(*it, strict=True))) for name, it in formats.items()},
        last_run,
    )


def _joined(texts: Sequence[str | None]) -> str | None:
    return ", ".join(dict.fromkeys(filter(None, texts))) or None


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
