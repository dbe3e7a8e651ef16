from collections.abc import Iterator

from keelway.pipeline.names import without_format
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.nodes import position_of
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "no-invented-dots",
    severity=Severity.WARNING,
    example="""
        Node(clean, "flights", "flights.clean")  # there is no namespace called flights
    """,
    fix="Use `_` in the name, or put the nodes in that namespace.",
)
def no_invented_dots(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """A dot in a dataset's name stands for a namespace.

    Factories, task grouping and graph views all read it that way. A name that is only read may
    well belong to a namespace elsewhere, so only outputs count.
    """
    pipelines = project.pipelines
    spaces = {prefix for node in pipelines.nodes for prefix in node.namespace_prefixes}
    for name, (node, *_) in pipelines.writers.items():
        prefix = without_format(name).rpartition(".")[0]
        if prefix and prefix not in spaces and pipelines.is_complete:
            yield Finding(
                position_of(node),
                f"'{name}' has a dot, but no node is in the namespace '{prefix}'.",
                "Use '_' where no namespace is meant.",
                subject=name,
                cause=f"Outputs are named as if there were a namespace '{prefix}'.",
            )
