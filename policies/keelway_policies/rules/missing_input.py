from collections.abc import Iterator

from keelway.errors import listed
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.nodes import label_of, position_of
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule
from keelway_policies.spelling import Speller


@rule(
    "missing-input",
    severity=Severity.ERROR,
    example="""
        Node(clean, "flihgts", "cleaned")  # no entry and no node has this name
    """,
    fix="Correct the name, or add the dataset to the catalog.",
)
def missing_input(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Something provides every input.

    A run stops if a node reads a name that is neither in the catalog nor produced by a node. It is
    only a warning where the name may come from elsewhere: from a hook that adds datasets, from
    another environment, or from the caller of a pipeline that is not part of `__default__`.
    """
    pipelines = project.pipelines
    catalogs = [c for c in project.catalogs_but(policy.scratch_environments) if c.is_complete]
    if not pipelines.is_complete or not catalogs:
        return
    speller = Speller([*pipelines.writers, *catalogs[0].datasets])
    for name, (node, *_) in pipelines.free_inputs.items():
        if lacking := [catalog.name for catalog in catalogs if name not in catalog.datasets]:
            is_nowhere = all(name not in c.datasets for c in project.catalogs.values())
            is_certain = (
                is_nowhere and name in pipelines.default_inputs and not project.may_add_datasets
            )
            match = speller.nearest(name)
            yield Finding(
                position_of(node),
                f"Node '{label_of(node)}' reads '{name}', which no node produces and which is not "
                f"in the catalog{'' if is_nowhere else f' in {listed(lacking)}'}.",
                f"Did you mean '{match}'?" if match and is_nowhere else "Add it to the catalog.",
                subject=name,
                cause="" if is_nowhere else f"Inputs are not in the catalog in {listed(lacking)}.",
                severity=Severity.ERROR if is_certain else Severity.WARNING,
            )
