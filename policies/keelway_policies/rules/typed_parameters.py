from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.nodes import function_of, label_of, position_of
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "typed-parameters",
    severity=Severity.OFF,
    strict=Severity.OFF,
    example="""
        def train(table, options: dict): ...  # params:model is a group of values
    """,
    fix="Annotate the argument with a Pydantic model or a dataclass.",
)
def typed_parameters(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """A group of parameters reaches its node as a Pydantic model or a dataclass.

    It is then checked before any node runs. No packaged profile turns this rule on, because a
    plain mapping is right for some groups. A class from another package is seen only by `--deep`.
    """
    for node in project.pipelines.nodes:
        for name, kind in zip(node.inputs, function_of(node).input_types, strict=False):
            key = name.removeprefix("params:")
            values = (each.parameter_names.get(key) for each in project.environments.values())
            if key != name and not kind and any(isinstance(value, dict) for value in values):
                yield Finding(
                    position_of(node),
                    f"Node '{label_of(node)}' takes the group '{name}' without a type.",
                    "Annotate the argument with a Pydantic model or a dataclass.",
                    subject=name,
                )
