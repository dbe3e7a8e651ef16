from collections.abc import Iterator

from keelway.errors import listed
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.nodes import label_of, position_of
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule
from keelway_policies.spelling import Speller


@rule(
    "no-memory-outputs",
    severity=Severity.ERROR,
    minimal=Severity.ERROR,
    example="""
        Node(summarise, "flights", "carier_delays")  # the catalog has carrier_delays
    """,
    fix="Add the output to the catalog, correct its name, or give the node `outputs=None`.",
)
def no_memory_outputs(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every final output is saved, in every deployed environment.

    A name that the catalog does not cover lives in memory. If no node reads it, the run reports
    success and the result is gone. Data that passes from one node to another may stay in memory.
    It is only a warning in a template: a pipeline outside `__default__` that has namespaced copies.
    """
    catalogs = [c for c in project.catalogs_but(policy.scratch_environments) if c.is_complete]
    spellers = {
        c.name: Speller(n for n, d in c.datasets.items() if not d.is_written) for c in catalogs
    }
    for name, (node, *others) in project.pipelines.final_outputs.items():
        losing = [catalog for catalog in catalogs if not catalog.keeps(name)]
        if not losing:
            continue
        first = losing[0]
        where = f" in {listed(c.name for c in losing)}" if len(losing) < len(catalogs) else ""
        if declared := first.datasets.get(name):
            cause = f"is a MemoryDataset{where} ({declared.position})"
            fix = "Give it a type that saves it."
        else:
            cause = f"is not in the catalog{where}"
            fix = "Add it to the catalog."
            if match := spellers[first.name].nearest(name):
                fix = f"Did you mean '{match}' ({first.datasets[match].position})?"
        is_certain = project.pipelines.is_complete
        is_template = all(map(project.pipelines.is_template, [node, *others]))
        yield Finding(
            position_of(node),
            f"Node '{label_of(node)}' produces '{name}', which {cause} and is discarded when the "
            f"run ends{'' if is_certain else ', unless an unresolved pipeline reads it'}.",
            fix,
            subject=name,
            severity=Severity.ERROR if is_certain and not is_template else Severity.WARNING,
        )
