"""What a node's function says of itself: its name, and the types of its parameters."""

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from keelway.errors import Position
from keelway.pipeline.names import is_parameter
from keelway_policies.model.python.evaluator.values import (
    Class,
    External,
    Function,
    Instance,
    Partial,
    Unknown,
)
from keelway_policies.model.repository.python_file import parse

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine


def function_name(function: Any) -> str:
    if isinstance(function, External):
        return function.name.rpartition(".")[2]
    function = function.function if isinstance(function, Unknown) else function
    if isinstance(function, Function | Partial):
        name = function.attributes.get("__name__")
        return name if isinstance(name, str) else "<partial>"
    return "<function>"


def definitions(machine: "Machine", function: Any) -> Iterator[Position | str]:
    """Of the function, and of those that a decorator, a factory or `partial` has put inside it."""
    pending, seen = [function], set()
    while pending:
        machine.spend()
        if id(each := pending.pop()) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, External):
            yield each.name
        elif isinstance(each, Unknown):
            pending.append(each.function)
        elif isinstance(each, Partial):
            given = (*each.args, *each.kwargs.values())
            pending += [each.function, *(it for it in given if not isinstance(it, Instance))]
        elif isinstance(each, Instance):
            pending.append(each.of.attributes.get("__call__"))
        elif isinstance(each, Function):
            yield from filter(None, [each.scope.position(each.node)])
            if each.scope.parent:
                names = {node.id for node in ast.walk(each.node) if isinstance(node, ast.Name)}
                machine.spend(len(names))
                holders = ((name, each.scope.holder(name)) for name in sorted(names))
                pending += [at.names[name] for name, at in holders if at and at.parent]


def typed_inputs(
    machine: "Machine", function: Any, inputs: list[str] | dict[str, str]
) -> list[tuple[str, str | None]]:
    """Each input with the model that it is annotated with, in the order of the arguments."""
    given = list(inputs.items() if isinstance(inputs, dict) else enumerate(inputs))
    function = function.function if isinstance(function, Unknown) else function
    if isinstance(function, Function):
        function = function.attributes.get("__wrapped__", function)
    if not isinstance(function, Function):
        return [(name, None) for _, name in given]
    declared = function.node.args
    positional = [*declared.posonlyargs, *declared.args]
    arguments: dict[Any, ast.arg] = {arg.arg: arg for arg in (*positional, *declared.kwonlyargs)}
    arguments |= dict(enumerate(positional))
    places = {key: place for place, key in enumerate(arguments)}
    typed = []
    for key, name in sorted(given, key=lambda pair: places.get(pair[0], len(places))):
        is_typed = key in arguments and isinstance(name, str) and is_parameter(name)
        annotation = arguments[key].annotation if is_typed else None
        typed.append((name, _model(machine, annotation, function)))
    return typed


def _model(machine: "Machine", annotation: ast.expr | None, function: Function) -> str | None:
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        try:
            (statement,) = parse(annotation.value).body
        except (SyntaxError, ValueError, RecursionError):
            return None
        annotation = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(annotation, ast.Subscript) and ast.unparse(annotation.value).endswith("Optional"):
        return _model(machine, annotation.slice, function)
    if isinstance(annotation, ast.BinOp):
        sides = [
            s for s in (annotation.left, annotation.right) if getattr(s, "value", 0) is not None
        ]
        return _model(machine, sides[0], function) if len(sides) == 1 else None
    if not isinstance(annotation, ast.Name | ast.Attribute):
        return None
    kind = machine.evaluate(annotation, function.scope)
    is_model = isinstance(kind, Class) and kind.traits & {"BaseModel", "dataclass"}
    return f"{kind.module}.{kind.name}" if is_model else None
