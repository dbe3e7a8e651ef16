"""The sizes and numbers of a run, and the sums over many runs."""

import json
from collections.abc import Iterable
from typing import Any

from keelway.history.records import RunRecord, Step
from keelway.history.store import Store

_SIZES = ("rows", "bytes")
_COUNTS = ("rows", "bad_rows", "warnings")
TOTALS = (
    "runs", "succeeded", "failed", "running", "seconds", "cpu_seconds", "peak_bytes",
    "loaded_rows", "loaded_bytes", "saved_rows", "saved_bytes",
)  # fmt: skip
# Under "loaded" and "saved", by dataset: some of `version`, `bytes`, `rows` and `numbers`.
Measures = dict[str, dict[str, dict[str, Any]]]


def measures_in(step: Step) -> Measures:
    measures = json.loads(step.datasets or "{}")
    return {use: measures.get(use, {}) for use in ("loaded", "saved")}


def checks_of(store: Store, run: RunRecord) -> list[dict[str, Any]]:
    """The counts of validators, in failed steps too. Data that several nodes load counts once."""
    latest = {(it.name, it.key): it for it in store.measured_steps_of(run.run_id)}
    by_node: dict[tuple[str, str, str], dict[str, int]] = {}
    for step in latest.values():
        for name, counts in json.loads(step.datasets or "{}").get("checked", {}).items():
            total = by_node.setdefault((name, counts["on"], step.name), dict.fromkeys(_COUNTS, 0))
            for it in _COUNTS:
                total[it] = counts[it] + (total[it] if counts["by_key"] else 0)
    # A node that reads only some partitions has seen fewer rows.
    ordered = sorted(by_node.items(), key=lambda it: (it[0][:2], it[1]["rows"]))
    most = {(name, on): counts for (name, on, _), counts in ordered}
    return [{"dataset": name, "on": on, **counts} for (name, on), counts in most.items()]


def datasets_of(store: Store, run: RunRecord) -> Measures:
    """By each work item's last result. What a node saved for many keys is added up."""
    steps = store.measured_steps_of(run.run_id)
    found: Measures = {"loaded": {}, "saved": {}}
    for step in {(it.name, it.key): it for it in steps if it.status == "finished"}.values():
        for use, datasets in measures_in(step).items():
            for name, measures in datasets.items():
                if not step.key:
                    found[use][name] = measures
                    continue
                total = found[use].setdefault(name, {})
                for size in measures.keys() & _SIZES if use == "saved" else ():
                    total[size] = total.get(size, 0) + measures[size]
    return found


def numbers_in(datasets: Measures) -> dict[str, float]:
    """By names such as `metrics.accuracy`."""
    saved = datasets["saved"].items()
    return {name + key: it for name, of in saved for key, it in of.get("numbers", {}).items()}


def parameters_of(store: Store, run: RunRecord) -> dict[str, Any]:
    """An attempt that failed at its start has none, so an earlier one's stand in."""
    return next(filter(None, map(store.parameters_of, reversed(run.attempts))), {})


def values_of(store: Store, run: RunRecord) -> dict[str, Any]:
    """All that `runs list` can show and sort by."""
    own = {"seconds": run.seconds, "cpu_seconds": run.cpu_seconds, "peak_bytes": run.peak_bytes}
    details = run.deciding.details
    return {
        **own,
        "commit": details.commit,
        "image": details.image,
        **{f"params:{name}": value for name, value in parameters_of(store, run).items()},
        **numbers_in(datasets_of(store, run)),
    }


def totals_of(store: Store, run: RunRecord) -> dict[str, float]:
    """Work that failed or was repeated counts too, since it was paid for."""
    totals: dict[str, float] = dict.fromkeys(TOTALS, 0)
    totals |= {
        "runs": 1,
        run.status if run.status in ("succeeded", "running") else "failed": 1,
        "seconds": sum(
            (it.ended or it.heartbeat or it.started) - it.started for it in run.attempts
        ),
        "cpu_seconds": run.cpu_seconds or 0,
        "peak_bytes": run.peak_bytes or 0,
    }
    for step in store.measured_steps_of(run.run_id):
        for use, datasets in measures_in(step).items():
            for size in _SIZES:
                totals[f"{use}_{size}"] += sum(it.get(size, 0) for it in datasets.values())
    return totals


def added_up(totals: Iterable[dict[str, float]]) -> dict[str, float]:
    """The peak memory is that of the largest."""
    every = list(totals)
    sums = {name: round(sum(it[name] for it in every), 3) for name in TOTALS}
    return sums | {"peak_bytes": max((it["peak_bytes"] for it in every), default=0)}
