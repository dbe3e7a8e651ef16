from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "shared-data-has-validator",
    severity=Severity.ERROR,
    kedro=Severity.WARNING,
    example="""
        orders:
          type: pandas.ParquetDataset
          filepath: s3://shared-lake/orders.parquet
    """,
    fix="Add `validator:` to the entry. Start with `severity: warn` if the data is not yet clean.",
)
def shared_data_has_validator(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every table in shared storage has a validator.

    Between teams, a schema is the contract. Without one, a changed column fails far from its cause.
    """
    for dataset in project.datasets:
        is_table = dataset.type.startswith(("pandas.", "polars.", "spark."))
        is_used = dataset.is_read or dataset.is_written or not project.pipelines.is_complete
        if (
            is_table
            and is_used
            and not dataset.validator
            and policy.is_shared(dataset.written_location)
        ):
            yield Finding(
                dataset.position,
                f"'{dataset.key}' is in shared storage and has no validator.",
                "Add `validator:` with its schema.",
                subject=dataset.key,
            )
