"""One function for each kind of expression."""

import ast
from collections.abc import Callable, Iterator
from functools import singledispatch
from typing import Any

from keelway_policies.model.python.evaluator import calls, classes, operators, statements
from keelway_policies.model.python.evaluator.invalidation import mark_choice_unknown, mark_unknown
from keelway_policies.model.python.evaluator.library import lookup
from keelway_policies.model.python.evaluator.values import (
    Native,
    Scope,
    Stream,
    Unknown,
    Unresolved,
    Variable,
    need,
)


@singledispatch
def evaluate(node: ast.expr, scope: Scope) -> Any:
    unknown = Unknown("this kind of expression is not read", scope.position(node))
    mark_unknown([node], scope, unknown)
    return unknown


@evaluate.register
def _constant(node: ast.Constant, scope: Scope) -> Any:
    return node.value


@evaluate.register
def _name(node: ast.Name, scope: Scope) -> Any:
    if holder := scope.holder(node.id):
        return holder.names[node.id]
    return lookup(f"builtins.{node.id}", scope.position(node), scope.machine)


@evaluate.register
def _attribute(node: ast.Attribute, scope: Scope) -> Any:
    owner = scope.machine.evaluate(node.value, scope)
    return classes.attribute(scope.machine, owner, node.attr, scope.position(node))


def _elements(nodes: list[ast.expr], scope: Scope) -> list[Any]:
    machine = scope.machine
    values = [machine.evaluate(n.value if isinstance(n, ast.Starred) else n, scope) for n in nodes]
    return [
        item
        for node, value in zip(nodes, values, strict=True)
        for item in (machine.items(value) if isinstance(node, ast.Starred) else [value])
    ]


@evaluate.register
def _list(node: ast.List, scope: Scope) -> Any:
    return _elements(node.elts, scope)


@evaluate.register
def _tuple(node: ast.Tuple, scope: Scope) -> Any:
    return tuple(_elements(node.elts, scope))


@evaluate.register
def _set(node: ast.Set, scope: Scope) -> Any:
    return set(map(scope.machine.key, _elements(node.elts, scope)))


@evaluate.register
def _dict(node: ast.Dict, scope: Scope) -> Any:
    machine, built = scope.machine, {}

    def run() -> Any:
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                built.update(operators.mapping(machine, machine.evaluate(value, scope)))
            else:
                name = machine.key(machine.evaluate(key, scope))
                built[name] = machine.evaluate(value, scope)
        return built

    return _undecided(run, node, scope)


@evaluate.register
def _f_string(node: ast.JoinedStr, scope: Scope) -> Any:
    machine = scope.machine
    return "".join(machine.plain([machine.evaluate(part, scope) for part in node.values]))


@evaluate.register
def _field(node: ast.FormattedValue, scope: Scope) -> Any:
    machine = scope.machine
    value = operators.printable(machine, machine.evaluate(node.value, scope))
    spec = need(machine.evaluate(node.format_spec, scope)) if node.format_spec else ""
    converters: dict[int, Callable[[Any], str]] = {ord("r"): repr, ord("s"): str, ord("a"): ascii}
    if node.conversion in converters:
        value = converters[node.conversion](value)
    return format(value, operators.modest_format(spec))


@evaluate.register
def _binary(node: ast.BinOp, scope: Scope) -> Any:
    machine = scope.machine
    # A sum of many pipelines leans left, and may be deeper than Python's stack allows.
    chain = [node]
    while isinstance(chain[-1].left, ast.BinOp):
        chain.append(chain[-1].left)
    value = machine.evaluate(chain[-1].left, scope)
    for link, right in [(link, machine.evaluate(link.right, scope)) for link in reversed(chain)]:
        value = operators.binary(machine, link.op, value, right)
    return value


@evaluate.register
def _unary(node: ast.UnaryOp, scope: Scope) -> Any:
    value = scope.machine.evaluate(node.operand, scope)
    if isinstance(node.op, ast.Not):
        return not operators.truth(value)
    number = scope.machine.plain(value)
    return (
        -number
        if isinstance(node.op, ast.USub)
        else ~number
        if isinstance(node.op, ast.Invert)
        else +number
    )


def _undecided(run: Callable[[], Any], node: ast.expr, scope: Scope) -> Any:
    """Run an expression that may skip its parts, which may have effects."""
    try:
        return run()
    except Unresolved as error:
        cause = scope.machine.unknown(error, scope.position(node))
        mark_choice_unknown(node, scope, cause)
        mark_unknown([node], scope, cause)
        raise


@evaluate.register
def _boolean(node: ast.BoolOp, scope: Scope) -> Any:
    def run() -> Any:
        for part in node.values[:-1]:
            value = scope.machine.evaluate(part, scope)
            # `os.getenv("ENV") or "local"` is another way to give a default.
            if isinstance(value, Variable) and (given := _constant_after(part, node)):
                return Variable(value.reason, value.position, default=value.default or given)
            if operators.truth(value) == isinstance(node.op, ast.Or):
                return value
        return scope.machine.evaluate(node.values[-1], scope)

    return _undecided(run, node, scope)


def _constant_after(part: ast.expr, node: ast.BoolOp) -> Any:
    is_last_choice = isinstance(node.op, ast.Or) and part is node.values[-2]
    return (
        last.value if isinstance(last := node.values[-1], ast.Constant) and is_last_choice else None
    )


@evaluate.register
def _conditional(node: ast.IfExp, scope: Scope) -> Any:
    test = scope.machine.evaluate(node.test, scope)
    holds = _undecided(lambda: operators.truth(test), node, scope)
    return scope.machine.evaluate(node.body if holds else node.orelse, scope)


@evaluate.register
def _compare(node: ast.Compare, scope: Scope) -> Any:
    left = scope.machine.evaluate(node.left, scope)
    for op, operand in zip(node.ops, node.comparators, strict=True):
        right = scope.machine.evaluate(operand, scope)
        if not operators.compare(scope.machine, op, left, right):
            return False
        left = right
    return True


@evaluate.register
def _subscript(node: ast.Subscript, scope: Scope) -> Any:
    machine = scope.machine
    return operators.item(machine, *(machine.evaluate(n, scope) for n in (node.value, node.slice)))


@evaluate.register
def _slice(node: ast.Slice, scope: Scope) -> Any:
    machine = scope.machine
    bounds = (node.lower, node.upper, node.step)
    return slice(*(part and machine.plain(machine.evaluate(part, scope)) for part in bounds))


@evaluate.register
def _walrus(node: ast.NamedExpr, scope: Scope) -> Any:
    value = scope.machine.evaluate(node.value, scope)
    while scope.is_comprehension and scope.parent:
        scope = scope.parent
    scope.bind(node.target.id, value)
    return value


@evaluate.register
def _lambda(node: ast.Lambda, scope: Scope) -> Any:
    return calls.define(node, scope)


@evaluate.register(ast.Yield)
@evaluate.register(ast.YieldFrom)
def _yield(node: ast.Yield | ast.YieldFrom, scope: Scope) -> Any:
    value = scope.machine.evaluate(node.value, scope) if node.value else None
    if isinstance(node, ast.YieldFrom) and isinstance(value, Unknown):
        scope.machine.doubt(scope.yielded, value)
    elif scope.yielded is not None:
        scope.yielded += scope.machine.items(value) if isinstance(node, ast.YieldFrom) else [value]


@evaluate.register
def _call(node: ast.Call, scope: Scope) -> Any:
    machine = scope.machine
    function = machine.evaluate(node.func, scope)

    def arguments() -> tuple[list[Any], dict[str, Any]]:
        args = _elements(node.args, scope)
        kwargs: dict[str, Any] = {}
        for keyword in node.keywords:
            value = machine.evaluate(keyword.value, scope)
            kwargs.update(
                {keyword.arg: value} if keyword.arg else operators.mapping(machine, value)
            )
        return args, kwargs

    args, kwargs = _undecided(arguments, node, scope)
    machine.position = scope.position(node)
    if isinstance(function, Native) and function.name == "builtins.super" and not args:
        args = [_name(ast.Name(name), scope) for name in ("__class__", calls.FIRST_ARGUMENT)]
    return machine.call(function, *args, **kwargs)


def _bindings(loops: list[ast.comprehension], scope: Scope) -> Iterator[None]:
    machine = scope.machine
    for value in machine.items(machine.evaluate(loops[0].iter, scope)):
        statements.assign(loops[0].target, value, scope)
        if all(operators.truth(machine.evaluate(test, scope)) for test in loops[0].ifs):
            yield from _bindings(loops[1:], scope) if loops[1:] else [None]


@evaluate.register(ast.ListComp)
@evaluate.register(ast.SetComp)
@evaluate.register(ast.DictComp)
@evaluate.register(ast.GeneratorExp)
def _comprehension(
    node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp, scope: Scope
) -> Any:
    machine, inner = scope.machine, scope.child(is_comprehension=True)

    def run() -> Any:
        rounds = _bindings(node.generators, inner)
        if isinstance(node, ast.DictComp):
            return {
                machine.key(machine.evaluate(node.key, inner)): machine.evaluate(node.value, inner)
                for _ in rounds
            }
        values = [machine.evaluate(node.elt, inner) for _ in rounds]
        if isinstance(node, ast.SetComp):
            return set(map(machine.key, values))
        return values if isinstance(node, ast.ListComp) else Stream(values)

    return _undecided(run, node, scope)
