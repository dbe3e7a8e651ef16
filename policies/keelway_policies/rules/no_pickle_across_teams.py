from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "no-pickle-across-teams",
    severity=Severity.ERROR,
    example="""
        model:
          type: pickle.PickleDataset
          filepath: s3://shared-models/churn.pkl
    """,
    fix="Use a data format, such as Parquet, JSON or ONNX.",
)
def no_pickle_across_teams(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No pickle lies in shared storage.

    Loading a pickle runs code, so whoever can write the file can run anything as its reader.
    The policy's `shared_storage` says which places are shared.
    """
    for dataset in project.datasets:
        if dataset.is_pickle and policy.is_shared(dataset.written_location):
            yield Finding(
                dataset.position,
                f"'{dataset.key}' is a pickle in shared storage.",
                "Use a data format, such as Parquet.",
                subject=dataset.key,
            )
