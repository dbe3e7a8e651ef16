import re
from collections.abc import Iterator
from itertools import product

from keelway.errors import listed
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.python.call_graph import CallGraph
from keelway_policies.model.python.nodes import function_of, label_of, position_of
from keelway_policies.model.python.parameter_models import misspelt_keys
from keelway_policies.model.runtime_params import given_params
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule
from keelway_policies.spelling import Speller


@rule(
    "missing-parameter",
    severity=Severity.ERROR,
    example="""
        Node(split, ["table", "params:test_sise"], ["train", "test"])  # the file has test_size
    """,
    fix="Correct the name, or give the parameter a value in `parameters.yml`.",
)
def missing_parameter(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every parameter that a node reads has a value.

    A run stops without it. A parameter that a committed command passes with `--params` counts as
    given. It is only a warning in the same cases as `missing-input`. A run also stops where a value
    would miss its parameter by a slip: in a key for a Pydantic model or a dataclass, in `--params`,
    or in a run file.
    """
    yield from _without_value(project, policy)
    yield from _misspelt_fields(project)
    yield from _misspelt_runtime_params(project)


def _without_value(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    deployed = [
        catalog.environment for catalog in project.catalogs_but(policy.scratch_environments)
    ]
    deployed = [each for each in deployed if "parameters" not in each.unreadable]
    given = " ".join(line.option("--params") or "" for line in project.command_lines)
    speller = None
    for node in project.pipelines.nodes:
        for name in node.inputs:
            key = name.removeprefix("params:")
            lacking = [e.name for e in deployed if key != name and not e.has_parameter(key)]
            if not lacking or re.search(rf"(^|[ ,]){re.escape(key)}[=:.]", given):
                continue
            is_nowhere = not any(e.has_parameter(key) for e in project.environments.values())
            is_certain = is_nowhere and name in project.pipelines.default_inputs
            speller = speller or Speller(deployed[0].parameter_names)
            match = is_nowhere and speller.nearest(key)
            yield Finding(
                position_of(node),
                f"Node '{label_of(node)}' reads '{name}', which is not among the parameters"
                f"{'' if is_nowhere else f' in {listed(lacking)}'}.",
                f"Did you mean 'params:{match}'?" if match else "Add it to parameters.yml.",
                subject=name,
                cause=f"Nodes read '{name}', which is not among the parameters."
                if is_nowhere
                else f"Parameters have no value in {listed(lacking)}.",
                severity=Severity.ERROR
                if is_certain and not project.may_add_datasets
                else Severity.WARNING,
            )


def _misspelt_fields(project: ProjectModel) -> Iterator[Finding]:
    graph = CallGraph(project.files, project.source_dir)
    typed = {
        (name.removeprefix("params:"), model)
        for node in project.pipelines.nodes
        for name, model in zip(node.inputs, function_of(node).input_types, strict=False)
        if model and name.startswith("params:")
    }
    for (group, model), each in product(sorted(typed), project.environments.values()):
        for keys, meant in misspelt_keys(
            graph.defined(model), each.parameter_names.get(group), graph
        ):
            name = ".".join([group, *keys])
            yield Finding(
                each.locate("parameters", *name.split(".")),
                f"'{name}' is no field of its model, so its value would not be used.",
                f"Did you mean '{meant}'?",
                subject=f"params:{name}",
            )


def _misspelt_runtime_params(project: ProjectModel) -> Iterator[Finding]:
    if not project.pipelines.is_complete or project.settings.has_own_loader:
        return
    inputs = {name for node in project.pipelines.nodes for name in node.inputs}
    for given in given_params(project):
        named = project.environments.get(given.environment or "")
        candidates = [named] if named else project.environments.values()
        refusals = [each.refusal_of(given.values, inputs) for each in candidates]
        if refusals and all(refusals):
            yield Finding(given.position, f"{refusals[0]}.", subject=", ".join(given.values))
