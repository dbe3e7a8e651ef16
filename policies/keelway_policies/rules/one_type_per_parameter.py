from collections.abc import Iterator

from keelway.pipeline import Node
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.nodes import function_of, label_of, position_of
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "one-type-per-parameter",
    severity=Severity.ERROR,
    kedro=Severity.WARNING,
    example="""
        def split(table, options: SplitOptions): ...  # both nodes read params:model
        def train(table, options: TrainOptions): ...
    """,
    fix="Annotate both with one class, or give each its own parameter.",
)
def one_type_per_parameter(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No parameter is typed in two ways.

    A parameter is built once, as one Pydantic model or dataclass, so one of the two nodes would
    get an object that it does not expect.
    """
    first: dict[str, tuple[str, Node]] = {}
    for node in project.pipelines.nodes:
        for name, kind in zip(node.inputs, function_of(node).input_types, strict=False):
            if kind and (earlier := first.setdefault(name, (kind, node)))[0] != kind:
                yield Finding(
                    position_of(node),
                    f"Node '{label_of(node)}' takes '{name}' as {kind}, but "
                    f"'{label_of(earlier[1])}' takes it as {earlier[0]}.",
                    "Use one class for both.",
                    subject=name,
                )
