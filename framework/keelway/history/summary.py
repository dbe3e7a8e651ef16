"""A run as people are shown it, over all its attempts."""

import json
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from keelway.history.records import RunRecord, Step
from keelway.history.store import Store

_FILTERS = frozenset({
    "tags", "node_names", "from_nodes", "to_nodes", "from_inputs", "to_outputs",
    "namespaces", "select", "exclude",
})  # fmt: skip
_ERRORS_SHOWN = 5


class NodeRecord(NamedTuple):
    """What became of one work item."""

    name: str
    # finished, failed or skipped
    status: str
    seconds: float | None
    # Where each stored output went.
    outputs: dict[str, str]
    error: str | None
    # Every time that it was started, oldest first.
    tries: list[Step]


def nodes_of(store: Store, run: RunRecord) -> list[NodeRecord]:
    """A node that a resume skips keeps the result that an earlier attempt gave it."""
    by_name: dict[str, list[Step]] = {}
    for step in store.steps_of(run.run_id):
        by_name.setdefault(f"{step.name}[{step.key}]" if step.key else step.name, []).append(step)
    records = []
    for name, steps in by_name.items():
        tries = [step for step in steps if step.status != "skipped"]
        last = (tries or steps)[-1]
        outputs = json.loads(last.outputs or "{}")
        records.append(NodeRecord(name, last.status, last.seconds, outputs, last.error, tries))
    return records


def folded(nodes: list[NodeRecord]) -> list[NodeRecord]:
    """With one record for all the keys of a node, whose status counts them."""
    groups: dict[str, list[NodeRecord]] = {}
    for node in nodes:
        groups.setdefault(node.tries[0].name if node.tries else node.name, []).append(node)
    records = []
    for name, group in groups.items():
        keyed = [it for it in group if it.name != name]
        if not keyed:
            records += group
            continue
        counts = sorted(Counter(it.status for it in keyed).items())
        status = "keys: " + ", ".join(f"{count} {status}" for status, count in counts)
        records.append(NodeRecord(name, status, sum(it.seconds or 0 for it in keyed), {}, None, []))
    return records


def whole_nodes(nodes: list[NodeRecord]) -> list[NodeRecord]:
    """Without the keys. A node has failed if a key has, and is missing if one was never reached."""
    keys: dict[str, list[NodeRecord]] = {}
    whole = {}
    for node in nodes:
        if node.tries and node.tries[0].key:
            keys.setdefault(node.tries[0].name, []).append(node)
        else:
            whole[node.name] = node
    for name, group in keys.items():
        seconds = sum(it.seconds or 0 for it in group)
        if failed := [it for it in group if it.status == "failed"]:
            error = "\n".join(f"{it.tries[0].key}: {it.error}" for it in failed[:_ERRORS_SHOWN])
            whole[name] = NodeRecord(name, "failed", seconds, {}, error, [])
        elif name in whole:
            whole[name] = whole[name]._replace(status="finished", seconds=seconds)
    return list(whole.values())


def coverage(store: Store, run: RunRecord) -> tuple[int, int] | None:
    """How many nodes the run selected and how many its pipelines have, unless that is all."""
    details = [attempt.details for attempt in run.attempts if attempt.details.pipeline_nodes]
    if not details:
        return None
    whole = max(it.pipeline_nodes or 0 for it in details)
    selected = max(it.selected_nodes or 0 for it in details)
    if selected < whole and len(details) > 1:  # The tasks of an orchestrated run add up.
        selected = max(selected, len(node_names(store, run)))
    return (selected, whole) if selected < whole else None


def status_text(store: Store, run: RunRecord) -> str:
    """A run of some nodes must not read as the whole pipeline's success."""
    if run.rollback_of:
        return f"{run.status} (rollback of {run.rollback_of})"
    part, keys = coverage(store, run), run.deciding.arguments.get("partitions")
    limits = [part and f"{part[0]} of {part[1]} nodes", keys and f"keys {','.join(keys)}"]
    return f"{run.status} ({'; '.join(filter(None, limits))})" if any(limits) else run.status


def is_complete_success(store: Store, run: RunRecord) -> bool:
    """Whether it succeeded with every node of its pipelines."""
    if run.status != "succeeded" or run.rollback_of:
        return False
    if any(attempt.details.pipeline_nodes for attempt in run.attempts):
        return coverage(store, run) is None
    return _FILTERS.isdisjoint(run.deciding.arguments)  # Format 1 did not count the nodes.


def last_complete_success(store: Store) -> RunRecord | None:
    return _newest(store, lambda run: is_complete_success(store, run), with_failures=False)


def last_failure(store: Store) -> RunRecord | None:
    """The newest run that failed, was interrupted or was killed, and was not resumed to its end."""
    return _newest(store, _has_failed, with_failures=True)


def open_failures(store: Store) -> list[RunRecord]:
    """The failed runs that no later run has mended, newest first. Of equal ones, the newest."""
    newest: dict[tuple[str, str], RunRecord] = {}
    for run in filter(_has_failed, store.recent_runs(with_failures=True)):
        newest.setdefault((run.deciding.env, run.deciding.details.selection), run)
    return [
        failure
        for failure in newest.values()
        if not _newest(store, partial(_mends, store, failure), with_failures=False)
    ]


def _has_failed(run: RunRecord) -> bool:
    return run.status not in ("succeeded", "running")


def _mends(store: Store, failure: RunRecord, run: RunRecord) -> bool:
    """Only a later success of the same nodes does, or of the whole of their pipelines."""
    if run.status != "succeeded" or run.last_seen < failure.last_seen:
        return False
    if run.rollback_of:
        return run.rollback_of == failure.rollback_of
    if run.deciding.env != failure.deciding.env:
        return False
    if run.deciding.details.selection == failure.deciding.details.selection:
        return True
    if not is_complete_success(store, run):
        return False
    if _pipelines(run) >= _pipelines(failure):
        return True
    # The default pipeline mostly holds all the others, but it need not.
    return "__default__" in _pipelines(run) and node_names(store, run) >= node_names(store, failure)


def _pipelines(run: RunRecord) -> set[str]:
    return set(run.deciding.arguments.get("pipeline_names") or ["__default__"])


def node_names(store: Store, run: RunRecord) -> set[str]:
    """Those of which the run has a record. A rollback's steps are no nodes."""
    steps = () if run.rollback_of else store.steps_of(run.run_id)
    return {step.name for step in steps}


def cause_of(store: Store, run: RunRecord) -> tuple[str | None, str]:
    """The node at which a run failed, if that is known, and the error."""
    attempt = run.deciding
    for step in store.steps_of(run.run_id):
        if step.attempt == attempt.id and step.status == "failed":
            return step.name, step.error or attempt.status
    return None, attempt.error or attempt.status


def _newest(
    store: Store, fits: Callable[[RunRecord], bool], *, with_failures: bool
) -> RunRecord | None:
    limit = 4
    while True:
        runs = store.recent_runs(limit, with_failures=with_failures)
        if (found := next(filter(fits, runs), None)) or len(runs) < limit:
            return found
        limit *= 8
