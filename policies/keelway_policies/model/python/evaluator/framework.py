"""Builds nodes and pipelines with the framework's own classes, under Keelway's or Kedro's names."""

from typing import TYPE_CHECKING, Any

from keelway.errors import Position
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.names import PARTITION_KEY
from keelway_policies.model.python.evaluator.signatures import (
    definitions,
    function_name,
    typed_inputs,
)
from keelway_policies.model.python.evaluator.values import (
    External,
    Function,
    Native,
    Scope,
    Unknown,
    Unresolved,
    need,
)
from keelway_policies.model.python.nodes import NodeFunction

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine

PACKAGES = ("keelway", "kedro", "kedro_mlflow")
_PIPELINE_METHODS = {
    "all_inputs", "all_outputs", "datasets", "filter", "from_inputs", "from_nodes", "inputs",
    "only_nodes", "only_nodes_with_inputs", "only_nodes_with_namespaces", "only_nodes_with_outputs",
    "only_nodes_with_tags", "outputs", "tag", "to_nodes", "to_outputs",
}  # fmt: skip
_NODE_VALUES = {"confirms", "inputs", "name", "namespace", "outputs", "short_name", "tags"}


def lookup(name: str, position: Position | None, machine: "Machine") -> Any:
    last = name.rpartition(".")[2]
    if name == "kedro.framework.project.settings":
        return machine.modules.load(f"{machine.package}.settings", position)
    if name == "kedro.framework.project.PACKAGE_NAME":
        return machine.package
    # `kedro.pipeline` is a module and a function, and a Native can be used as either.
    return Native(name, _BUILDERS[last]) if last in _BUILDERS else External(name, position)


def size(value: Any) -> int:
    return len(value.wiring.nodes) if isinstance(value, Pipeline) else 0


def joined(machine: "Machine", start: Any, pipelines: list[Any]) -> Pipeline | None:
    """`sum` of pipelines in one step, or None where these are something else."""
    parts = pipelines if type(start) is int and start == 0 else [start, *pipelines]
    is_sum = all(isinstance(need(part), Pipeline) for part in parts)
    if not is_sum:
        return None
    machine.spend(sum(map(size, parts)))
    # Unlike the constructor, a sum lets its parts share nodes.
    return _pipeline(machine, list(dict.fromkeys(node for part in parts for node in part.nodes)))


def attribute(machine: "Machine", owner: Node | Pipeline, name: str) -> Any:
    def method(machine: "Machine", *args: Any, **kwargs: Any) -> Any:
        machine.spend(size(owner))
        args, kwargs = machine.plain((args, kwargs))
        # As Kedro spelled these before 1.0.
        if name == "only_nodes_with_namespace":
            return owner.only_nodes_with_namespaces([*args, *kwargs.values()])  # type: ignore[union-attr]
        if namespace := kwargs.pop("node_namespace", None):
            kwargs["node_namespaces"] = [namespace]
        return getattr(owner, name)(*args, **kwargs)

    if isinstance(owner, Node) and name in _NODE_VALUES:
        return machine.plain(getattr(owner, name))
    if isinstance(owner, Pipeline) and name == "nodes":
        machine.spend(size(owner))
        return list(owner.nodes)
    if name == "tag" or (
        isinstance(owner, Pipeline) and name in (*_PIPELINE_METHODS, "only_nodes_with_namespace")
    ):
        return Native(name, method)
    raise Unresolved(f"{type(owner).__name__}.{name} is not read")


def _node(machine: "Machine", func: Any, inputs: Any, outputs: Any, **options: Any) -> Node:
    position = machine.position or Position("", 1)
    options.pop("preview_fn", None)
    inputs, outputs, options = machine.plain((inputs, outputs, options))
    inputs = [inputs] if isinstance(inputs, str) else inputs or []
    typed = typed_inputs(machine, func, inputs)
    models = [model for name, model in typed if name != PARTITION_KEY]
    stand_in = NodeFunction(function_name(func), position, models, definitions(machine, func))
    if isinstance(func, Function):
        # A node without a name is known by its function's module, wherever the node is made.
        stand_in.__module__ = func.scope.module
    return Node(stand_in, [name for name, _ in typed], outputs, **options)


def _pipeline(machine: "Machine", nodes: Any = None, pipe: Any = None, **options: Any) -> Pipeline:
    given = pipe if nodes is None else nodes
    parts = [given] if isinstance(given, Pipeline) else list(map(need, machine.items(given)))
    if not all(isinstance(part, Node | Pipeline) for part in parts):
        raise TypeError("a pipeline holds something that is neither a node nor a pipeline")
    options = machine.plain(options)
    # Each node's names are copied, with the namespace before them.
    per_node = 4 + len(str(options.get("namespace"))) // 4 if options else 1
    machine.spend(sum(size(part) or 1 for part in parts) * per_node)
    return Pipeline(parts, **options)


def _llm_context_node(
    machine: "Machine", *, outputs: Any, llm: Any, prompts: Any, tools: Any = None, **options: Any
) -> Node:
    used = [name for tool in machine.items(tools or []) for name in machine.items(tool)]
    return _node(machine, None, [llm, *machine.items(prompts), *used], outputs, **options)


def _find_pipelines(
    machine: "Machine", raise_errors: Any = False, pipelines_to_find: Any = None
) -> dict[str, Any]:
    modules, position = machine.modules, machine.position
    wanted = machine.plain(pipelines_to_find)

    def create(name: str) -> Any:
        module = modules.load(name, position)
        if isinstance(module, Scope) and "create_pipeline" not in module.names:
            machine.unexported.update(() if module.doubt else [name])
            return module.doubt
        try:
            function = modules.member(module, "create_pipeline")
            built = machine.call(function)
        except Unresolved as error:
            return machine.unknown(error, position)
        if isinstance(built, Pipeline | Unknown):
            return built
        at = function.scope.position(function.node) if isinstance(function, Function) else position
        return Unknown("its create_pipeline() does not return a pipeline", at)

    found: dict[str, Any] = {}
    if not wanted or "__default__" in wanted:
        wanted = None
        single = f"{machine.package}.pipeline"
        found["__default__"] = (modules.path(single) and create(single)) or Pipeline([])
    for name in modules.packages_in(f"{machine.package}.pipelines"):
        if not wanted or name in wanted:
            built = create(f"{machine.package}.pipelines.{name}")
            if isinstance(built, Pipeline | Unknown):
                found[name] = built
    return found


_BUILDERS: dict[str, Any] = {
    "Node": _node,
    "node": _node,
    "Pipeline": _pipeline,
    "pipeline": _pipeline,
    "LLMContextNode": _llm_context_node,
    "llm_context_node": _llm_context_node,
    "tool": lambda machine, func, *inputs: inputs,
    "find_pipelines": _find_pipelines,
    # kedro-mlflow runs the training pipeline, and only stores the other.
    "pipeline_ml_factory": lambda machine, training, *args, **options: training,
}
