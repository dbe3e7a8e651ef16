from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.nodes import label_of, position_of
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "named-nodes",
    severity=Severity.OFF,
    strict=Severity.WARNING,
    example="""
        Node(clean, "flights", "cleaned")
    """,
    fix="Give the node a `name=`.",
)
def named_nodes(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every node has a name.

    A made-up name changes with the node's inputs, which breaks `--nodes` and an orchestrator's
    history of the task.
    """
    for node in project.pipelines.nodes:
        if not node.given_name:
            label = label_of(node)
            message, cause = f"The node for {label} has no name.", "Nodes have no name."
            yield Finding(position_of(node), message, "Add name=.", label, cause=cause)
