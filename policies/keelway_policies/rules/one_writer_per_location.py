from collections.abc import Iterator
from itertools import pairwise, product

from keelway.io import Location
from keelway.pipeline import Pipeline
from keelway.pipeline.names import without_format
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import Dataset, ProjectModel
from keelway_policies.model.config.environments import is_unresolved
from keelway_policies.model.config.saves import Save, is_packaged
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "one-writer-per-location",
    severity=Severity.ERROR,
    example="""
        train: {type: pandas.CSVDataset, filepath: data/train.csv}
        test: {type: pandas.CSVDataset, filepath: data/train.csv}
    """,
    fix="Give each dataset its own location.",
)
def one_writer_per_location(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No two datasets are written to one place.

    The later write replaces the earlier one. In a project, this concerns the outputs of one
    pipeline. Appends may share a place, and a node may update a file that only it reads.
    `keelway fleet check` applies the rule across repositories.
    """
    for catalog in project.catalogs_but(policy.scratch_environments):
        sharing: dict[object, list[Dataset]] = {}
        for dataset in catalog.datasets.values():
            if dataset.is_written and (place := _place(dataset, project)):
                sharing.setdefault(place, []).append(dataset)
        shared = [each for each in sharing.values() if len(each) > 1]
        for datasets, pipeline in product(shared, project.pipelines.registered.values()):
            for pair in _replaced(datasets, pipeline, project.package_name):
                # By name, so that a baseline outlives a change in the order of the nodes.
                first, second = sorted(pair, key=lambda it: it.name)
                yield Finding(
                    second.position,
                    f"'{second.name}' is written to the same place as '{first.name}'.",
                    "Give each its own location.",
                    subject=second.name,
                )


def _place(dataset: Dataset, project: ProjectModel) -> object:
    entry = Save(dataset, project.package_name).entry
    if table := entry.get("table_name"):
        arguments = entry.get("save_args")
        schema = arguments.get("schema") if isinstance(arguments, dict) else None
        place = str((entry.get("credentials"), entry.get("schema", schema), table))
        return None if is_unresolved(place) else place
    if dataset.location and "url" not in entry:
        # An HDF file holds a table under each key.
        return Location.parse(dataset.location, str(project.root)), str(entry.get("key"))
    return None


def _replaced(
    datasets: list[Dataset], pipeline: Pipeline, package: str
) -> Iterator[tuple[Dataset, Dataset]]:
    """Of datasets that share a place, each pair of which one save would undo the other."""
    by_name, wiring = {dataset.name: dataset for dataset in datasets}, pipeline.wiring
    saves = [(it, by_name[n]) for it in pipeline.nodes for n in it.outputs if n in by_name]
    for (earlier, first), (later, second) in pairwise(saves):
        is_update = wiring.readers.get(without_format(first.name)) == [later]
        is_ordered = earlier is later or later in pipeline.from_nodes(earlier.name).nodes
        is_lost = _replaces(second, package) or (_replaces(first, package) and not is_ordered)
        if is_lost and not is_update:
            yield first, second


def _replaces(dataset: Dataset, package: str) -> bool:
    """A team's own type is taken to replace its file, unless it says that it appends."""
    save = Save(dataset, package)
    return save.replaces or (
        not is_packaged(save.entry) and "filepath" in save.entry and not save.appends
    )
