"""Works out what is left of a run that failed or was killed."""

import logging
from collections.abc import Mapping
from typing import Any

from keelway.config.merging import soft_merge
from keelway.errors import SessionError
from keelway.history.runs import NodeRecord, Run, nodes_of
from keelway.history.saves import is_still_from, is_torn, location_of
from keelway.history.store import Store
from keelway.io import DataCatalog
from keelway.masking import MASK
from keelway.pipeline import Node, Pipeline
from keelway.runner.preflight import is_stored

logger = logging.getLogger(__name__)


def runtime_params_of(earlier: Run, given: Mapping[str, Any]) -> dict[str, Any]:
    """History keeps no secret and no object, so the ones that the run had must be given again."""
    params: dict[str, Any] = soft_merge(earlier.arguments.get("runtime_params", {}), given)
    if lost := [key for key, value in params.items() if MASK in repr(value)]:
        raise SessionError(
            f"Run {earlier.run_id} had a secret in the parameter '{lost[0]}', and history does not "
            "keep those. Give it again with --params, beside --resume."
        )
    return params


def report_changes(earlier: Run, code: str, config: str) -> None:
    pairs = {"code": (earlier.code, code), "config": (earlier.config, config)}
    if changed := [what for what, (then, now) in pairs.items() if then and then != now]:
        logger.warning(
            "The project's %s changed since run %s. Nodes that finished then keep their results; "
            "for a clean result, run without --resume.",
            *(" and ".join(changed), earlier.run_id),
        )


def what_is_left(
    store: Store, earlier: Run, pipeline: Pipeline, catalog: DataCatalog
) -> dict[Node, str]:
    """Each node that has to run, with the reason."""
    records = nodes_of(store, earlier.run_id)
    wiring = pipeline.wiring
    left: dict[Node, str] = {}
    pending = []
    for node in pipeline.nodes:
        if reason := _reason_to_redo(node, records.get(node.name), store, earlier, catalog):
            pending.append((node, reason, True))
    # The third item says whether the node's readers must follow it.
    followed: set[Node] = set()
    pending.reverse()
    while pending:
        node, reason, is_followed = pending.pop()
        if is_followed and node not in followed:
            followed.add(node)
            later = [(child, f"it follows {node.name}", True) for child in wiring.children(node)]
            pending[:0] = later
        if node in left:
            continue
        left[node] = reason
        for name, dataset in zip(node.input_names, node.reads, strict=True):
            if dataset in wiring.producers and not is_stored(catalog, name):
                producer = wiring.producers[dataset]
                # What it stores is written anew too, and must agree with what was made from it.
                stores = any(is_stored(catalog, output) for output in producer.output_names)
                pending.append((producer, f"{node.name} needs '{name}' in memory", stores))
    return left


def _reason_to_redo(
    node: Node, record: NodeRecord | None, store: Store, earlier: Run, catalog: DataCatalog
) -> str | None:
    if record is None or record.status == "failed":
        return "it failed" if record else "it did not finish"
    for name in filter(lambda name: is_stored(catalog, name), node.outputs):
        if record.status == "skipped":
            is_kept = not is_torn(store, catalog, name)
        else:
            location = location_of(catalog, name, saving=True)
            is_kept = is_still_from(store, location, earlier.run_id)
        if not is_kept or (catalog[name]._can_tell_existence() and not catalog.exists(name)):
            return f"its output '{name}' is no longer what that run left"
    return None
