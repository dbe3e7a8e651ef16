"""Defines and calls functions."""

import ast
from typing import TYPE_CHECKING, Any

from keelway.pipeline import Node, Pipeline
from keelway_policies.model.python.evaluator import classes
from keelway_policies.model.python.evaluator.invalidation import mark_call_unknown, mark_unknown
from keelway_policies.model.python.evaluator.values import (
    Class,
    External,
    Function,
    Native,
    Partial,
    Scope,
    Stream,
    Unknown,
    Unresolved,
)

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine

#: Under this name, which no variable can have, a call's scope holds what `super()` is bound to.
FIRST_ARGUMENT = "first argument"


def define(node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
    positional = [*node.args.posonlyargs, *node.args.args]
    pairs = [
        *zip(reversed(positional), reversed(node.args.defaults), strict=False),
        *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
    ]
    defaults = {arg.arg: scope.machine.evaluate(value, scope) for arg, value in pairs if value}
    enclosing = scope.parent if scope.is_class and scope.parent else scope
    return Function(node, enclosing, defaults, {"__name__": getattr(node, "name", "<lambda>")})


def decorated(value: Any, decorators: list[ast.expr], scope: Scope) -> Any:
    machine = scope.machine
    for node in reversed(decorators):
        decorator = machine.evaluate(node, scope)
        machine.position = scope.position(node)
        try:
            result = machine.call(decorator, value)
        except Unresolved as error:
            result = error.unknown
        if isinstance(result, Unknown):
            inner = value.function if isinstance(value, Unknown) else value
            function = inner if isinstance(inner, Function) else None
            result = Unknown(result.reason, result.position or scope.position(node), function)
        value = result
    return value


def call(machine: "Machine", function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if isinstance(function, Native):
        return function.run(machine, *args, **kwargs)
    if isinstance(function, Unknown):
        _may_change(machine, function, [*args, *kwargs.values()])
        if isinstance(function, External):
            reason = f"it depends on what {function.name}() returns"
            raise Unresolved(Unknown(reason, machine.position))
        raise Unresolved(function)
    with machine.deeper():
        if isinstance(function, Partial):
            return machine.call(
                function.function, *function.args, *args, **function.kwargs | kwargs
            )
        if isinstance(function, Class):
            return classes.instantiate(machine, function, args, kwargs)
        if isinstance(function, Function):
            return _run(function, function.scope.child(names=_bind(function, args, dict(kwargs))))
    raise Unresolved("it calls an object that is not a plain function")


def _may_change(machine: "Machine", function: Unknown, arguments: list[Any]) -> None:
    """The project's unread functions may change anything; a library's, what holds nodes."""
    if function.function:
        mark_call_unknown(function.function, function, set())
    for value in arguments:
        held = (
            value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        )
        machine.spend(len(held))
        if function.function or any(isinstance(item, Node | Pipeline) for item in held):
            machine.doubt(value, function)


def _run(function: Function, scope: Scope) -> Any:
    machine, node = scope.machine, function.node
    if isinstance(node, ast.Lambda):
        return machine.evaluate(node.body, scope)
    if node in machine.modules.generators(scope.file):
        scope.yielded = Stream()
    try:
        leave = machine.execute(node.body, scope)
    except Unresolved as error:
        mark_unknown(node.body, scope, error.unknown)
        raise
    result = leave.value if leave else None
    if isinstance(result, Unknown) and not isinstance(result, External):
        raise Unresolved(result)
    return result if scope.yielded is None else scope.yielded


def _bind(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    declared = function.node.args
    positional = [arg.arg for arg in (*declared.posonlyargs, *declared.args)]
    named = [arg.arg for arg in (*declared.args, *declared.kwonlyargs)]
    function.scope.machine.spend(len(positional) + len(named))
    bound = dict(zip(positional, args, strict=False))
    bound |= {name: kwargs.pop(name) for name in named if name in kwargs and name not in bound}
    bound = function.defaults | bound
    surplus = (args[len(positional) :] and not declared.vararg) or (kwargs and not declared.kwarg)
    if surplus or any(name not in bound for name in (*positional, *named)):
        raise TypeError(f"the arguments do not fit {getattr(function.node, 'name', 'lambda')}()")
    if declared.vararg:
        bound[declared.vararg.arg] = args[len(positional) :]
    if declared.kwarg:
        bound[declared.kwarg.arg] = kwargs
    if positional:
        bound[FIRST_ARGUMENT] = bound[positional[0]]
    return bound
