from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "invalid-catalog-entry",
    severity=Severity.ERROR,
    example="""
        csv: &csv  # a template, whose name must start with _
          load_args: {sep: ";"}
    """,
    fix="Give the entry a `type`, or start its name with `_`.",
)
def invalid_catalog_entry(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every catalog entry is a dataset.

    A run refuses an entry without a `type`, a factory that uses a placeholder which its name lacks,
    and a second catch-all pattern.
    """
    for catalog in project.catalogs.values():
        for key, (position, cause) in catalog.faults.items():
            severity = Severity.WARNING if project.settings.has_own_loader else Severity.ERROR
            yield Finding(
                position, f"Catalog entry '{key}': {cause}", subject=key, severity=severity
            )
