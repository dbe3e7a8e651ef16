"""How each key of a partitioned dataset stands, as `--stale-only` would judge it."""

from typing import NamedTuple

from keelway.errors import DatasetError
from keelway.history.store import Store
from keelway.io.traits import Traits
from keelway.pipeline.names import without_format
from keelway.planning.planner import Planner
from keelway.runner.control import WorkItem


class KeyState(NamedTuple):
    """How one key stands.

    Attributes:
        state: `done`, `stale`, `failed`, `missing`, or `gone` where its input is. A key of a
            dataset that no node with `each` makes is `present`.
        reason: Why, or the error of a key that failed.
    """

    state: str
    reason: str = ""


def key_states(name: str, planner: Planner, store: Store) -> dict[str, KeyState]:
    traits = Traits(planner.catalog[name])
    producer = planner.pipeline.wiring.producers.get(without_format(name))
    planner.catalog.check_locations(name, write=False)
    stored = traits.partition_paths() if traits.has_single_partitions else None
    if not (producer and producer.each and planner.keys):
        if stored is None:
            raise DatasetError(
                f"'{name}' has no partitions: it is a {type(traits.storing).__name__}. Name a "
                "partitions.PartitionedDataset, or an output of a node with each=."
            )
        return dict.fromkeys(stored, KeyState("present"))
    reasons, _ = planner.look_ahead()
    unknown = reasons.get(WorkItem(producer))
    keys = list(stored or ()) if unknown else planner.keys.of(producer)
    latest = store.latest_by_key(producer.name, ("finished", "failed"))
    states = {}
    for key in keys:
        reason, step = unknown or reasons.get(WorkItem(producer, key)), latest.get(key)
        if reason is None:
            states[key] = KeyState("done")
        elif step and step.status == "failed":
            states[key] = KeyState("failed", (step.error or "").partition("\n")[0])
        else:
            is_made = key in stored if stored is not None else bool(step)
            states[key] = KeyState("stale", reason) if is_made else KeyState("missing")
    fate = {"keep": "it is kept", "drop": "the next run removes it", None: "that stops a run"}
    for key in () if unknown else planner.keys.gone(producer).get(name, ()):
        states[key] = KeyState("gone", f"its input is gone, and {fate[traits.gone_keys]}")
    return states
