from collections.abc import Iterator

from keelway.pipeline.names import without_format
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import Dataset, ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "one-writer-per-location",
    severity=Severity.ERROR,
    kedro=Severity.WARNING,
    example="""
        train: {type: pandas.CSVDataset, filepath: data/train.csv}
        test: {type: pandas.CSVDataset, filepath: data/train.csv}
    """,
    fix="Give each dataset its own location.",
)
def one_writer_per_location(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No two datasets are written to one place.

    The later write replaces the earlier one. In a project, this concerns the outputs of one
    pipeline. `keelway fleet check` applies the rule across repositories.
    """
    for pipeline in project.pipelines.registered.values():
        outputs = sorted(pipeline.all_outputs())
        for catalog in project.catalogs_but(policy.scratch_environments):
            writers: dict[tuple[str, str], Dataset] = {}
            for dataset in filter(None, map(catalog.datasets.get, outputs)):
                if not dataset.location or not _replaces_all(dataset):
                    continue
                first = writers.setdefault(
                    (dataset.location, str(dataset.entry.get("key"))), dataset
                )
                if without_format(first.name) != without_format(dataset.name):
                    yield Finding(
                        dataset.position,
                        f"'{dataset.name}' is written to the same place as '{first.name}'.",
                        "Give each its own location.",
                        subject=dataset.name,
                    )


def _replaces_all(dataset: Dataset) -> bool:
    """Partitions, appends and versions may well share a place."""
    options = f"{dataset.entry.get('save_args')}{dataset.entry.get('fs_args')}"
    adds = "'a'" in options or "append" in options or dataset.entry.get("versioned")
    return "filepath" in dataset.entry and not adds
