"""What is settled before the first node runs, so that a run does not fail an hour in."""

from collections.abc import Callable, Iterable

from keelway.errors import DatasetError, InvalidValueError, did_you_mean, listed
from keelway.io import DataCatalog, Location
from keelway.io.traits import Traits, is_stored
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.bulk import building_in_bulk
from keelway.pipeline.names import is_parameter, without_format

NEEDED_IN_MEMORY = "a later node needs its output in memory"


def prepare_datasets(pipeline: Pipeline, catalog: DataCatalog) -> None:
    """Build every dataset and validator that the run uses, and have its location approved."""
    require_inputs(pipeline, catalog)
    saved = []
    with building_in_bulk():
        for node in pipeline.wiring.order.nodes:
            for name in node.input_names:
                catalog.get(name, fallback_to_runtime_pattern=True)
            for name in node.output_names:
                dataset = catalog.get(name, fallback_to_runtime_pattern=True)
                if dataset is not None and is_stored(dataset):
                    saved.append(name)
    if catalog.guard is not None:
        outputs = pipeline.all_outputs()
        for name in sorted(pipeline.datasets()):
            catalog.check_locations(name, write=name in outputs)
    _refuse_shared_files(pipeline, catalog, saved)
    catalog.validation.preflight(pipeline.wiring.names)


def require_inputs(pipeline: Pipeline, catalog: DataCatalog) -> None:
    listed_names = set(catalog.keys())
    missing = sorted(
        name
        for name in pipeline.inputs() - listed_names
        if is_parameter(name) or name not in catalog
    )
    if missing:
        name = missing[0]
        reader = next(node for node in pipeline.nodes if name in node.inputs)
        fix = "Add it to the parameters." if is_parameter(name) else "Add it to the catalog."
        known = [*catalog, *pipeline.all_outputs()]
        other = name.removeprefix("params:") if is_parameter(name) else f"params:{name}"
        hint = f" Did you mean '{other}'?" if other in known else did_you_mean(name, known)
        raise InvalidValueError(
            f"Nothing provides {listed(missing)}. Node {reader.name} reads '{name}'."
            f"{hint or f' {fix}'}"
        )


def _refuse_shared_files(pipeline: Pipeline, catalog: DataCatalog, outputs: list[str]) -> None:
    """`outputs` are in running order. Updating a file that nobody else reads is plainly meant."""
    wiring = pipeline.wiring
    earlier: dict[tuple[object, ...], str] = {}
    for name in outputs if len(outputs) > 1 else ():
        traits = Traits(catalog[name])
        if not (traits.is_files or traits.replaces) or not (locations := traits.locations()):
            continue
        place = traits.table_name, *map(Location.parse, locations)
        other, earlier[place] = earlier.get(place), name
        if other is None:
            continue
        first, second = (wiring.producers[without_format(it)] for it in (other, name))
        is_update = wiring.readers.get(without_format(other)) == [second]
        is_ordered = first is second or second in pipeline.from_nodes(first.name).nodes
        is_lost = traits.replaces or (Traits(catalog[other]).replaces and not is_ordered)
        if is_lost and not is_update:
            position = catalog.config_resolver.position(catalog.config_resolver.key(name))
            raise DatasetError(
                f"{f'{position}: ' if position else ''}'{other}' and '{name}' are both saved to "
                f"'{locations[0]}', so one would replace the other. Give each its own place."
            )


def memory_inputs(node: Node, pipeline: Pipeline, catalog: DataCatalog) -> list[str]:
    """The node's inputs that an earlier node of the pipeline leaves in memory."""
    return [
        name
        for name, dataset in zip(node.input_names, node.reads, strict=True)
        if dataset in pipeline.wiring.producers and not is_kept(catalog, name)
    ]


def with_memory_producers(
    pipeline: Pipeline, catalog: DataCatalog, nodes: Iterable[Node]
) -> set[Node]:
    """These nodes, and those whose memory outputs they cannot do without."""
    needed = set(nodes)
    pending = list(needed)
    while pending:
        for name in memory_inputs(pending.pop(), pipeline, catalog):
            if (producer := pipeline.wiring.producers[without_format(name)]) not in needed:
                needed.add(producer)
                pending.append(producer)
    return needed


def missing_outputs(
    pipeline: Pipeline, catalog: DataCatalog, is_torn: Callable[[str], bool] = lambda name: False
) -> dict[Node, str]:
    """The nodes that `--only-missing-outputs` runs, each with its reason."""
    reasons = {node: "it has no outputs" for node in pipeline.nodes if not node.outputs}
    for node in pipeline.nodes:
        for name in node.outputs:
            if is_kept(catalog, name) and (not catalog.exists(name) or is_torn(name)):
                reasons.setdefault(node, f"its output '{name}' is missing")
    # What was made from the lost data would not agree with the new.
    for node in pipeline.nodes:
        if parent := next((it for it in pipeline.wiring.parents(node) if it in reasons), None):
            reasons.setdefault(node, f"it follows {parent.name}")
    needed = with_memory_producers(pipeline, catalog, reasons)
    return {node: reasons.get(node, NEEDED_IN_MEMORY) for node in pipeline.nodes if node in needed}


def is_kept(catalog: DataCatalog, name: str) -> bool:
    """Whether the catalog has a dataset of this name whose data outlives the run."""
    dataset = catalog.get(name)
    return dataset is not None and is_stored(dataset)
