"""Where a project's deployment cuts its pipelines into tasks, each a process of its own."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from keelway.config.params import split_outside_brackets
from keelway.errors import KeelwayError
from keelway.pipeline import Node, Pipeline
from keelway_policies.model.project import ProjectModel
from keelway_policies.model.repository.commands import CommandLine
from keelway_policies.model.repository.requirements import table

_FILTERS = {
    "node_names": ("--nodes", "--node", "-n"),
    "tags": ("--tags", "--tag", "-t"),
    "node_namespaces": ("--namespaces", "--namespace", "-ns"),
}


class Deployment(NamedTuple):
    #: What says so, as a phrase for a message.
    origin: str
    pipeline: Pipeline
    tasks: list[list[Node]]
    #: None stands for any.
    environment: str | None


def deployments(project: ProjectModel, task_boundaries: str | None) -> Iterator[Deployment]:
    registered = project.pipelines.registered
    default = registered.get("__default__")
    if default and task_boundaries:
        yield Deployment("the policy", default, _grouped(default, task_boundaries), None)
    for line in project.command_lines:
        names = (line.option("--pipelines", "--pipeline", "-p") or "__default__").split(",")
        if not default or not all(name in registered for name in names):
            continue
        with suppress(KeelwayError):
            chosen = sum((registered[name] for name in names), Pipeline([]))
            if tasks := _tasks_of(line, chosen, project):
                whole = default if line.starts_with("run") else chosen
                yield Deployment(str(line.position), whole, tasks, line.option("--env", "-e"))
    for file in project.python_files_with("KedroOperator"):
        calls = (
            c for c in file.nodes(ast.Call) if file.qualified(c.func).endswith("KedroOperator")
        )
        for call in calls if default else ():
            keywords = {keyword.arg: keyword.value for keyword in call.keywords}
            with suppress(KeelwayError, KeyError, TypeError, ValueError):
                task = ast.literal_eval(keywords["node_name"])
                nodes = (
                    registered["__default__"]
                    .only_nodes(*([task] if isinstance(task, str) else task))
                    .nodes
                )
                yield Deployment(str(file.position(call)), registered["__default__"], [nodes], None)


def _tasks_of(line: CommandLine, pipeline: Pipeline, project: ProjectModel) -> list[list[Node]]:
    if line.starts_with("airflow", "create") or line.starts_with("deploy", "airflow"):
        usual = "node" if line.starts_with("airflow") else _configured_grouping(project, line)
        grouping = line.option("--group-by", "-g") or usual
        by_memory = grouping == "memory" or line.option("--group-in-memory") is not None
        return [] if by_memory else _grouped(pipeline, grouping)
    if not line.starts_with("run"):
        return []
    values = {key: line.option(*flags) for key, flags in _FILTERS.items()}
    filters = {key: split_outside_brackets(value) for key, value in values.items() if value}
    return [pipeline.filter(**filters).nodes]


def _configured_grouping(project: ProjectModel, line: CommandLine) -> str:
    by_environment = {
        file.environment: table(file.document.data).get("group_by")
        for file in project.config_files
        if file.path.endswith(("/deploy.yml", "/deploy.yaml"))
    }
    chosen = by_environment.get(line.option("--env", "-e") or "local")
    return str(chosen or by_environment.get("base") or "memory")


def _grouped(pipeline: Pipeline, grouping: str) -> list[list[Node]]:
    by_name = {node.name: node for node in pipeline.nodes}
    groups = pipeline.group_nodes_by("namespace" if grouping == "namespace" else None)
    return [[by_name[name] for name in group.nodes] for group in groups]
