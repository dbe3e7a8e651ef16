from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.deployment import deployments
from keelway_policies.model.python.nodes import label_of, position_of
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "no-memory-across-tasks",
    severity=Severity.ERROR,
    example="""
        # `cleaned` passes between two nodes, and is not in the catalog
        keelway deploy airflow --group-by node
    """,
    fix="Add the dataset to the catalog, or group the tasks by memory.",
)
def no_memory_across_tasks(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Data that crosses a task boundary is saved.

    Each task of an orchestrator is a process of its own, and cannot see another's memory. The
    boundaries come from `task_boundaries` in the policy, from `deploy airflow` and `airflow create`
    commands, from `run` commands that select a part of a pipeline, and from kedro-airflow's DAGs.
    """
    catalogs = [c for c in project.catalogs_but(policy.scratch_environments) if c.is_complete]
    reported = set()
    for origin, pipeline, tasks, environment in deployments(project, policy.task_boundaries):
        producers = {name: node for node in pipeline.nodes for name in node.outputs}
        candidates = [c for c in catalogs if c.name == environment] or catalogs
        for task in tasks:
            made = {name for node in task for name in node.outputs}
            for reader, name in ((node, name) for node in task for name in node.inputs):
                if name in made or name not in producers or name in reported:
                    continue
                losing = [catalog.name for catalog in candidates if not catalog.keeps(name)]
                # With no environment named, one that saves it may be the one that is deployed.
                if losing and len(losing) == len(candidates):
                    reported.add(name)
                    yield Finding(
                        position_of(producers[name]),
                        f"'{name}' is in memory, but '{label_of(reader)}' reads it in another "
                        f"task, according to {origin}.",
                        "Add it to the catalog, or run both nodes in one task.",
                        subject=name,
                    )
