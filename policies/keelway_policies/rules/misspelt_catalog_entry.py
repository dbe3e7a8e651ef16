from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.usage import unused_entries
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "misspelt-catalog-entry",
    severity=Severity.WARNING,
    example="""
        claened:  # the nodes say `cleaned`, so that dataset stays in memory
          type: pandas.ParquetDataset
    """,
    fix="Spell the name the same way in the catalog and the pipeline.",
)
def misspelt_catalog_entry(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No unused catalog entry looks like a dataset that has none.

    Together the two are most often one name with a slip in it, and the data is not saved.
    """
    for dataset, meant in unused_entries(project):
        if meant:
            yield Finding(
                dataset.position,
                f"No node uses '{dataset.name}', while '{meant}' is not in the catalog.",
                f"Did you mean '{meant}'?",
                subject=dataset.name,
            )
