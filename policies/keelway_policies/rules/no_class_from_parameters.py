from collections.abc import Iterator
from typing import Any

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.config.environments import RUNTIME_MARK
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "no-class-from-parameters",
    severity=Severity.ERROR,
    example="""
        report:
          type: ${runtime_params:format,pandas.CSVDataset}
    """,
    fix="Write the class in the catalog, with one entry or environment for each choice.",
)
def no_class_from_parameters(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No runtime parameter chooses a class.

    A parameter is data. Once it names a dataset type, a validator or a pickle backend, a request
    or a command line decides which code is imported.
    """
    for environment in project.environments.values():
        for key, entry in environment.catalog_with_runtime_marks.items():
            for keys in _class_keys(entry):
                yield Finding(
                    environment.locate("catalog", key, *keys),
                    f"A runtime parameter chooses the class of '{key}', so whoever starts a run "
                    "chooses what code it imports.",
                    "Write the class in the catalog.",
                    subject=key,
                )


def _class_keys(entry: Any) -> Iterator[tuple[str, ...]]:
    if isinstance(entry, str) and RUNTIME_MARK in entry:
        yield ()
    elif isinstance(entry, dict):
        for key in ("type", "class", "backend", "dataset", "validator", "checkpoint"):
            value = entry.get(key)
            # As text, these may also be a warehouse's dataset, or a partition's name.
            is_data = key == "checkpoint" or (key == "dataset" and "path" not in entry)
            if isinstance(value, dict) or not is_data:
                yield from ((key, *keys) for keys in _class_keys(value))
