"""What is settled before the first node runs, so that a run does not fail an hour in."""

from collections.abc import Callable

from keelway.errors import InvalidValueError, did_you_mean, listed
from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.bulk import building_in_bulk
from keelway.pipeline.names import is_parameter

NEEDED_IN_MEMORY = "a later node needs its output in memory"


def prepare_datasets(pipeline: Pipeline, catalog: DataCatalog) -> None:
    """Build every dataset and validator that the run uses, and have its location approved."""
    require_inputs(pipeline, catalog)
    with building_in_bulk():
        for node in pipeline.wiring.order.nodes:
            for name in node.input_names + node.output_names:
                catalog.get(name, fallback_to_runtime_pattern=True)
    if catalog._guard is not None:
        outputs = pipeline.all_outputs()
        for name in sorted(pipeline.datasets()):
            catalog._check_locations(name, catalog[name], write=name in outputs)
    catalog._validators.preflight(pipeline.wiring.names)


def require_inputs(pipeline: Pipeline, catalog: DataCatalog) -> None:
    missing = sorted(
        name
        for name in pipeline.inputs()
        if name not in catalog
        or (is_parameter(name) and name not in catalog._datasets and name not in catalog._unbuilt)
    )
    if missing:
        name = missing[0]
        reader = next(node for node in pipeline.nodes if name in node.inputs)
        fix = "Add it to the parameters." if is_parameter(name) else "Add it to the catalog."
        raise InvalidValueError(
            f"Nothing provides {listed(missing)}. Node {reader.name} reads '{name}'."
            f"{did_you_mean(name, [*catalog, *pipeline.all_outputs()]) or f' {fix}'}"
        )


def with_memory_producers(
    pipeline: Pipeline, catalog: DataCatalog, must_run: Callable[[Node], bool]
) -> Pipeline:
    """The nodes that must run, and those whose memory outputs they cannot do without."""
    needed: set[str] = set()
    kept = []
    for node in reversed(pipeline.nodes):
        if not needed.isdisjoint(node.output_names) or must_run(node):
            kept.append(node)
            needed.update(name for name in node.input_names if not is_stored(catalog, name))
    return Pipeline(kept)


def missing_outputs(
    pipeline: Pipeline, catalog: DataCatalog, is_torn: Callable[[str], bool] = lambda name: False
) -> dict[Node, str]:
    """The nodes that `--only-missing-outputs` runs, each with its reason."""
    reasons = {node: "it has no outputs" for node in pipeline.nodes if not node.outputs}
    for node in pipeline.nodes:
        for name in node.outputs:
            if is_stored(catalog, name) and (not catalog.exists(name) or is_torn(name)):
                reasons.setdefault(node, f"its output '{name}' is missing")
    kept = with_memory_producers(pipeline, catalog, reasons.__contains__)
    return {node: reasons.get(node, NEEDED_IN_MEMORY) for node in kept.nodes}


def is_stored(catalog: DataCatalog, name: str) -> bool:
    """Whether a dataset outlives the run."""
    dataset = catalog.get(name)
    return dataset is not None and not dataset._EPHEMERAL
