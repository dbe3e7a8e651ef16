from collections.abc import Iterator
from difflib import get_close_matches
from fnmatch import fnmatchcase

from keelway.plugins.entry_points import PLATFORM, entry_points
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.config.catalog import modern_type, wrapped
from keelway_policies.model.config.environments import is_unresolved
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "approved-dataset-type",
    severity=Severity.WARNING,
    example="""
        scores:
          type: vendor.datasets.ScoreDataset
    """,
    fix="Use an approved type, or ask the platform team to add this one to `dataset_types`.",
)
def approved_dataset_type(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every dataset has an approved type.

    Keelway's own types save atomically and say where their data lies, which the tenant guard
    needs. The policy's `dataset_types` approves others.
    """
    approved = {
        entry.name for entry in entry_points("keelway.datasets") if entry.distribution == PLATFORM
    }
    approved |= {"MemoryDataset", "SharedMemoryDataset", "CachedDataset"}
    for environment in project.environments.values():
        for key, entry in environment.catalog.items():
            for depth, written in enumerate(each.get("type") for each in wrapped(entry)):
                name = modern_type(written)
                if not name or name in approved or is_unresolved(name):
                    continue
                if not any(fnmatchcase(name, modern_type(each)) for each in policy.dataset_types):
                    typo = get_close_matches(name, approved, n=1, cutoff=0.92)
                    yield Finding(
                        environment.locate("catalog", key, *["dataset"] * depth, "type"),
                        f"'{key}' has the type {written}, which is not approved.",
                        f"Did you mean '{typo[0]}'?"
                        if typo
                        else "Ask the platform team to approve it.",
                        subject=name,
                        cause=f"Entries have the type {name}, which is not approved.",
                    )
