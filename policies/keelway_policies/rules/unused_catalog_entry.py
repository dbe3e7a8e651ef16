from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.usage import unused_entries
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "unused-catalog-entry",
    severity=Severity.NOTE,
    strict=Severity.WARNING,
    example="""
        old_report:  # no node, hook or notebook names it
          type: pandas.CSVDataset
    """,
    fix="Remove the entry.",
)
def unused_catalog_entry(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every catalog entry is used.

    A stale entry tells readers, and other teams, of data that nothing keeps up to date. One that
    a notebook or the project's code loads by name counts as used.
    """
    for dataset, meant in unused_entries(project):
        if not meant:
            message = f"No node uses '{dataset.name}'."
            cause = "Entries of the catalog are used by no node."
            yield Finding(dataset.position, message, "Remove it.", dataset.name, cause=cause)
