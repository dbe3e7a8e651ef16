from collections.abc import Iterator

from keelway.errors import Position
from keelway.pipeline import Node
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.call_graph import CallGraph
from keelway_policies.model.python.nodes import function_of, label_of, position_of
from keelway_policies.model.python.storage_calls import is_storage_function, storage_calls
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule

_FIX = "Give the data a catalog entry, and make it an input or an output of the node."


@rule(
    "no-io-in-nodes",
    severity=Severity.WARNING,
    example="""
        def publish(table):
            table.to_pickle("s3://lake/shared/orders")
    """,
    fix=_FIX,
)
def no_io_in_nodes(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """A node reads and writes storage only through the catalog.

    What goes past the catalog is not validated, is missing from the lineage, and escapes both the
    tenant guard and the other rules. The rule follows a node into the project's helpers, and knows
    the calls of the standard library and of common data libraries by their names. It leaves alone
    buffers in memory, temporary files, and files that are shipped beside the code.
    """
    graph = CallGraph(project.files, project.source_dir)
    for node in project.pipelines.nodes:
        for defined in function_of(node).definitions:
            if isinstance(defined, Position):
                for each, inside in graph.reached_from(defined):
                    for call, name in storage_calls(each, inside, graph):
                        yield _finding(each.file.position(call), node, each.name, name)
            elif is_storage_function(defined):
                yield _finding(position_of(node), node, "it", defined)


def _finding(position: Position, node: Node, caller: str, called: str) -> Finding:
    return Finding(
        position,
        f"Node '{label_of(node)}' goes past the catalog: {caller} calls {called}().",
        _FIX,
        subject=f"{caller}: {called}",
        cause=f"Nodes go past the catalog with {called}().",
    )
