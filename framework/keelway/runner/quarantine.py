"""Makes each quarantine an output of one node, so that a run treats bad rows as any other data.

The node that saves a dataset saves its bad rows. Those of a dataset that is only loaded are saved
by the first node that loads it, and the other readers just leave them out.
"""

import re
from collections.abc import Callable
from typing import Any

from keelway.errors import DatasetError
from keelway.io import DataCatalog
from keelway.io.traits import Traits
from keelway.io.validators.findings import Findings, Inspection
from keelway.io.validators.spec import ValidatorSpec
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import without_format
from keelway.runner.control import Datasets, WorkItem
from keelway.runner.table_order import Entries


def with_quarantines(
    pipeline: Pipeline,
    catalog: DataCatalog,
    is_made: Callable[[str], bool] = lambda name: False,
    all_tasks: Pipeline | None = None,
) -> Pipeline:
    """`is_made` says whether a node outside `pipeline` saves a dataset.

    `all_tasks` is the whole of an orchestrated run, of which `pipeline` is one task.
    """
    validation, outputs = catalog.validation, pipeline.all_outputs()
    for name in sorted(set(pipeline.wiring.names) - validation.sides.keys()):
        if (quarantine := validation.quarantine_of(name, catalog)) is None:
            continue
        on = validation.specs[name].on
        is_saved = "save" in on and (name in outputs or is_made(name))
        validation.sides[name] = "save" if is_saved else "load"
        if maker := pipeline.wiring.producers.get(without_format(quarantine)):
            raise DatasetError(
                f"'{quarantine}' is the quarantine of '{name}', but node {maker.name} saves to it "
                "too, so one would replace the other. Give each an entry of its own."
            )
        if is_saved and name in outputs:
            maker = pipeline.wiring.producers[without_format(name)]
            pipeline = _changed(pipeline, {maker: maker.setting_aside(name, quarantine)})
        elif not is_saved and "load" in on:
            is_task = all_tasks is not None and _saves_once(catalog, quarantine)
            first = _readers(all_tasks, name)[:1] if all_tasks and is_task else []
            if all(it in pipeline.nodes for it in first):
                pipeline = _with_reader_saving(pipeline, catalog, name, quarantine)
    return pipeline


def in_quarantine_order(pipeline: Pipeline, entry_of: Entries) -> Pipeline:
    """For an orchestrator, which has only the entries: bad rows are read after they are saved."""
    outputs = pipeline.all_outputs()
    for name in sorted(pipeline.datasets()):
        config = (entry_of(name) or {}).get("validator")
        if not (isinstance(config, dict) and config.get("quarantine")):
            continue
        spec = ValidatorSpec.from_dataset_config(name, config)
        is_saved = name in outputs and "save" in spec.on
        savers = [pipeline.wiring.producers[without_format(name)]] if is_saved else []
        for saver in savers or _readers(pipeline, name)[:1]:
            earlier = pipeline.to_nodes(saver.name).nodes
            later = (it for it in _readers(pipeline, str(spec.quarantine)) if it not in earlier)
            waiting = {it: it.following(it.follows + saver.writes[:1]) for it in later}
            pipeline = _changed(pipeline, waiting)
    return pipeline


def _readers(pipeline: Pipeline, name: str) -> list[Node]:
    return [node for node in pipeline.nodes if name in node.input_names]


def _saves_once(catalog: DataCatalog, quarantine: str) -> bool:
    traits = Traits(catalog[quarantine])
    return (
        traits.appends or bool(traits.versioned) or not (traits.replaces or traits.has_partitions)
    )


def _with_reader_saving(
    pipeline: Pipeline, catalog: DataCatalog, name: str, quarantine: str
) -> Pipeline:
    if not (readers := _readers(pipeline, name)):
        return pipeline
    first, maker = readers[0], pipeline.wiring.producers.get(without_format(name))
    has_keys = Traits(catalog[name]).has_single_partitions or bool(maker and maker.each)
    by_key = has_keys and name in first.each
    needing = [it.name for it in pipeline.wiring.readers.get(without_format(quarantine), ())]
    needs_them = bool(needing) and first in pipeline.from_nodes(*needing).nodes
    if needs_them or (first.each and not by_key):
        label = "set_aside_" + re.sub(r"[^\w-]", "_", name)
        first = Node(_load_only, name, None, name=label, each=name if by_key else None)
        pipeline += Pipeline([first])
    changed = {first: first.setting_aside(name, quarantine)}
    if _saves_once(catalog, quarantine) and not by_key:
        # A reader that failed first could not save the bad rows in that node's place.
        waits = (without_format(quarantine),)
        changed |= {it: it.following(it.follows + waits) for it in readers if it != first}
    return _changed(pipeline, changed)


def _load_only(data: object) -> None:
    """The node that saves the bad rows where none of the dataset's readers can."""


def _changed(pipeline: Pipeline, changed: dict[Node, Node]) -> Pipeline:
    return Pipeline([changed.get(node, node) for node in pipeline.nodes])


def bad_rows_of(item: WorkItem, findings: Findings, catalog: DataCatalog) -> dict[str, Any]:
    """By quarantine, once the node has saved its own outputs. Raises if chunks had too many."""
    for saves in (it for it in findings.inspections.values() if it.mode == "save"):
        saves.check_chunks()
    found = {}
    for name, quarantine in item.node.quarantines.items():
        if inspection := findings.inspections.get(name):
            inspection.check_unread()
            found[quarantine] = _table(inspection, item, catalog)
            if item.key is None and inspection.mode == "load":
                _empty_gone_keys(found[quarantine], name, quarantine, catalog)
    return found


def _empty_gone_keys(by_key: Any, name: str, quarantine: str, catalog: DataCatalog) -> None:
    """The bad rows of a partition that is no longer there are not this run's."""
    source, traits = Traits(catalog[name]), Traits(catalog[quarantine])
    is_left = (
        traits.has_single_partitions
        and not (traits.appends or traits.replaces)
        and traits.gone_keys != "keep"
    )
    if is_left and by_key and source.has_partitions and not source.is_incremental:
        empty = next(iter(by_key.values()))[:0]
        by_key.update(dict.fromkeys(traits.partition_paths().keys() - by_key.keys(), empty))


def keep_after_failure(
    item: WorkItem,
    findings: Findings,
    catalog: DataCatalog,
    save_own: Callable[[str, Any], None],
) -> None:
    """Save the bad rows that a node had found when it failed."""
    for name, inspection in findings.inspections.items():
        if not (inspection.sets_aside and inspection.found):
            continue
        quarantine = str(inspection.spec.quarantine)
        if name in item.node.quarantines:
            # After any other failure the node runs again, and would append the rows twice.
            if inspection.has_failed or not _saves_once(catalog, quarantine):
                save_own(quarantine, _table(inspection, item, catalog))
        elif inspection.has_failed and not _saves_once(catalog, quarantine):
            # The node that saves them may not start now.
            traits = Traits(catalog[quarantine])
            if item.key is not None and name in item.node.each and traits.has_single_partitions:
                catalog.check_locations(quarantine, write=True)
                traits.partition(item.key, None).save(_table(inspection, item, catalog))
            else:
                catalog.save(quarantine, inspection.bad_rows(catalog[quarantine]))


def _table(inspection: Inspection, item: WorkItem, catalog: Datasets) -> Any:
    quarantine = catalog[str(inspection.spec.quarantine)]
    return inspection.bad_rows(quarantine, is_one_key=item.key is not None)


def counts_of(item: WorkItem, findings: Findings) -> dict[str, dict[str, Any]]:
    """For the run's record, by dataset. A validator that can only pass or fail has none."""
    return {
        name: {"on": it.mode, "by_key": name in item.node.each or it.mode == "save", **it.counts()}
        for name, it in findings.inspections.items()
        if it.sets_aside or it.spec.severity == "warn"
    }
