from collections.abc import Iterator

from keelway.config.slips import one_slip_apart
from keelway.errors import listed
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.config.catalog import Catalog, Dataset
from keelway_policies.model.config.saves import Save
from keelway_policies.model.python.generators import yields_chunks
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
    """Every final output is saved whole, in every deployed environment.

    A name that the catalog does not cover lives in memory. If no node reads it, the run reports
    success and the result is gone. Data that passes from one node to another may stay in memory.
    It is only a warning in a template: a pipeline outside `__default__` that has namespaced copies.

    A node that yields chunks needs entries that append. In memory or in a plain file each chunk
    would replace the last, which a run refuses unless the entry has `metadata: {keep: last}`.
    """
    catalogs = [c for c in project.catalogs_but(policy.scratch_environments) if c.is_complete]
    slips = _slips(project)
    yield from _discarded(project, catalogs, slips)
    yield from _replaced_chunks(project, catalogs)


def _slips(project: ProjectModel) -> dict[str, Dataset]:
    """What a pipeline ends with and no entry covers, where an unused entry was plainly meant."""
    pipelines, found = project.pipelines, {}
    if not pipelines.is_complete or project.settings.values.get("DISCARDED_OUTPUTS") == "ignore":
        return {}
    ends = {name for pipeline in pipelines.registered.values() for name in pipeline.outputs()}
    for catalog in (each for each in project.catalogs.values() if each.is_complete):
        unused = [n for n, it in catalog.datasets.items() if not (it.is_read or it.is_written)]
        for name, entry in one_slip_apart(sorted(ends - catalog.datasets.keys()), unused):
            found[name] = catalog.datasets[entry]
    return found


def _discarded(
    project: ProjectModel, catalogs: list[Catalog], slips: dict[str, Dataset]
) -> Iterator[Finding]:
    ends = project.pipelines.final_outputs | {n: project.pipelines.writers[n] for n in slips}
    spellers = {
        c.name: Speller(n for n, d in c.datasets.items() if not d.is_written) for c in catalogs
    }
    for name, (node, *others) in ends.items():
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
            if meant := slips.get(name) or first.datasets.get(
                spellers[first.name].nearest(name) or ""
            ):
                fix = f"Did you mean '{meant.name}' ({meant.position})?"
        is_certain = project.pipelines.is_complete
        is_template = name not in slips and all(map(project.pipelines.is_template, [node, *others]))
        yield Finding(
            position_of(node),
            f"Node '{label_of(node)}' produces '{name}', which {cause} and is discarded when the "
            f"run ends{'' if is_certain else ', unless an unresolved pipeline reads it'}.",
            fix,
            subject=name,
            severity=Severity.ERROR if is_certain and not is_template else Severity.WARNING,
        )


def _replaced_chunks(project: ProjectModel, catalogs: list[Catalog]) -> Iterator[Finding]:
    for node in project.pipelines.nodes:
        for name in node.outputs if yields_chunks(node, project.files) else ():
            if any(_keeps_one_chunk(catalog.datasets.get(name), project) for catalog in catalogs):
                is_doubtful = project.may_add_datasets or project.pipelines.is_template(node)
                yield Finding(
                    position_of(node),
                    f"Node '{label_of(node)}' yields chunks of '{name}', and each would replace "
                    "the one before.",
                    "Give it an entry that appends, such as a CSV with 'save_args: {mode: a}'. "
                    "To keep only the last, add 'metadata: {keep: last}'.",
                    subject=f"chunks of {name}",
                    severity=Severity.WARNING if is_doubtful else Severity.ERROR,
                )


def _keeps_one_chunk(dataset: Dataset | None, project: ProjectModel) -> bool:
    if dataset is None:
        return True
    metadata = dataset.entry.get("metadata")
    is_meant = isinstance(metadata, dict) and metadata.get("keep") == "last"
    # A run lets a model be pickled again and again, and only a run sees what the chunks are.
    return not (is_meant or dataset.is_pickle) and Save(dataset, project.package_name).replaces
