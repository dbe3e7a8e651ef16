"""Says what a run would do, and does none of it."""

from collections.abc import Callable
from typing import NamedTuple

from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
from keelway.runner.preflight import NEEDED_IN_MEMORY, is_stored, with_memory_producers


class Plan(NamedTuple):
    """`reasons` has the nodes that would run, in order. `missing_inputs` would stop them."""

    reasons: dict[Node, str]
    skipped: list[Node]
    missing_inputs: list[str]


def plan(
    whole: Pipeline,
    reasons: dict[Node, str],
    catalog: DataCatalog,
    staleness: Callable[[Node], str | None] | None,
) -> Plan:
    pipeline = Pipeline(reasons)
    if staleness is not None:
        reasons = _stale(pipeline, staleness)
        pipeline = with_memory_producers(pipeline, catalog, reasons.__contains__)
    ordered = {n: reasons.get(n, NEEDED_IN_MEMORY) for n in pipeline.nodes}
    missing = [
        name
        for name in sorted(pipeline.inputs())
        if (not is_stored(catalog, name) or catalog[name]._can_tell_existence())
        and not catalog.exists(name)
    ]
    return Plan(ordered, [node for node in whole.nodes if node not in ordered], missing)


def _stale(pipeline: Pipeline, staleness: Callable[[Node], str | None]) -> dict[Node, str]:
    reasons: dict[Node, str] = {}
    for node in pipeline.nodes:
        stale_parent = next((p for p in pipeline.wiring.parents(node) if p in reasons), None)
        if stale_parent:
            reasons[node] = f"unless {stale_parent.name} gives the same result as before"
        elif reason := staleness(node):
            reasons[node] = reason
    return reasons
