"""One function for each kind of statement."""

import ast
from collections.abc import Iterable
from functools import singledispatch
from typing import Any, NamedTuple

from keelway_policies.model.python.evaluator import calls, classes, operators
from keelway_policies.model.python.evaluator.invalidation import (
    is_report,
    leaves_early,
    mark_unknown,
)
from keelway_policies.model.python.evaluator.values import Scope, Unknown, Unresolved, need


class Exit(NamedTuple):
    """A `return`, `break` or `continue` on its way out."""

    statement: type[ast.stmt]
    value: Any = None


def skip(body: list[ast.stmt], scope: Scope, cause: Unknown) -> None:
    """Pass over statements that may or may not run, forgetting all that they might change."""
    mark_unknown(body, scope, cause)
    if leaves_early(body, scope.machine):
        raise Unresolved(cause)


def assign(target: ast.expr, value: Any, scope: Scope) -> None:
    machine = scope.machine
    if isinstance(target, ast.Name):
        scope.bind(target.id, value)
    elif isinstance(target, ast.Attribute):
        classes.attributes_of(machine.evaluate(target.value, scope))[target.attr] = value
    elif isinstance(target, ast.Subscript):
        container = need(machine.evaluate(target.value, scope))
        key = machine.key(machine.evaluate(target.slice, scope))
        container[key] = machine.items(value) if isinstance(key, slice) else value
    elif isinstance(target, ast.Tuple | ast.List):
        values = machine.items(value)
        for index, part in enumerate(target.elts):
            if isinstance(part, ast.Starred):
                end = len(values) - (len(target.elts) - index - 1)
                values[index:end] = [values[index:end]]
        for part, item in zip(target.elts, values, strict=True):
            assign(part.value if isinstance(part, ast.Starred) else part, item, scope)


@singledispatch
def execute(node: ast.stmt, scope: Scope) -> Exit | None:
    raise Unresolved(f"`{type(node).__name__.lower()}` statements are not read")


@execute.register
def _pass(node: ast.Pass, scope: Scope) -> None:
    return None


@execute.register
def _assert(node: ast.Assert, scope: Scope) -> None:
    scope.risks += 1
    scope.machine.evaluate(node.test, scope)


@execute.register
def _expression(node: ast.Expr, scope: Scope) -> None:
    if isinstance(node.value, ast.Call) and is_report(node.value):
        for argument in node.value.args:
            scope.machine.evaluate(
                argument.value if isinstance(argument, ast.Starred) else argument, scope
            )
    else:
        result = scope.machine.evaluate(node.value, scope)
        # A call whose result is dropped is made for its effect, most likely on its arguments.
        if isinstance(result, Unknown):
            mark_unknown([node], scope, result)


@execute.register
def _assign(node: ast.Assign, scope: Scope) -> None:
    value = scope.machine.evaluate(node.value, scope)
    for target in node.targets:
        assign(target, value, scope)


@execute.register
def _annotated(node: ast.AnnAssign, scope: Scope) -> None:
    if node.value:
        assign(node.target, scope.machine.evaluate(node.value, scope), scope)


@execute.register
def _augmented(node: ast.AugAssign, scope: Scope) -> None:
    machine = scope.machine
    old, operand = machine.evaluate(node.target, scope), machine.evaluate(node.value, scope)
    assign(node.target, operators.in_place(machine, node.op, old, operand), scope)


@execute.register
def _delete(node: ast.Delete, scope: Scope) -> None:
    machine = scope.machine
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            container = need(machine.evaluate(target.value, scope))
            del container[machine.key(machine.evaluate(target.slice, scope))]
        else:
            assign(target, Unknown("it was deleted", scope.position(node)), scope)


@execute.register
def _return(node: ast.Return, scope: Scope) -> Exit:
    return Exit(ast.Return, node.value and scope.machine.evaluate(node.value, scope))


@execute.register(ast.Break)
@execute.register(ast.Continue)
def _jump(node: ast.stmt, scope: Scope) -> Exit:
    return Exit(type(node))


@execute.register
def _raise(node: ast.Raise, scope: Scope) -> Exit:
    scope.risks += 1
    return Exit(ast.Return, Unknown("it raises an exception", scope.position(node)))


@execute.register
def _if(node: ast.If, scope: Scope) -> Exit | None:
    holds = operators.truth(scope.machine.evaluate(node.test, scope))
    return scope.machine.execute(node.body if holds else node.orelse, scope)


@execute.register
def _match(node: ast.Match, scope: Scope) -> Exit | None:
    machine = scope.machine
    subject = need(machine.evaluate(node.subject, scope))
    for case in node.cases:
        if _fits(case.pattern, subject, scope) and (
            case.guard is None or operators.truth(machine.evaluate(case.guard, scope))
        ):
            return machine.execute(case.body, scope)
    return None


def _fits(pattern: ast.pattern, subject: Any, scope: Scope) -> bool:
    if isinstance(pattern, ast.MatchValue):
        value = scope.machine.evaluate(pattern.value, scope)
        return bool(operators.compare(scope.machine, ast.Eq(), subject, value))
    if isinstance(pattern, ast.MatchSingleton):
        return subject is pattern.value
    if isinstance(pattern, ast.MatchOr):
        return any(_fits(each, subject, scope) for each in pattern.patterns)
    if isinstance(pattern, ast.MatchAs) and not pattern.name:
        return True
    raise Unresolved("only a `case` of plain values is read")


@execute.register(ast.For)
@execute.register(ast.While)
def _loop(node: ast.For | ast.While, scope: Scope) -> Exit | None:
    machine = scope.machine
    if isinstance(node, ast.For):
        sequence = machine.evaluate(node.iter, scope)
        values = machine.items(sequence)
        # A list may grow while it is looped over.
        rounds: Iterable[Any] = sequence if type(sequence) is list else values
    else:
        rounds = iter(lambda: operators.truth(machine.evaluate(node.test, scope)), False)
    for value in rounds:
        if isinstance(node, ast.For):
            assign(node.target, value, scope)
        leave = machine.execute(node.body, scope)
        if leave and leave.statement is not ast.Continue:
            return leave if leave.statement is ast.Return else None
    return machine.execute(node.orelse, scope)


@execute.register
def _with(node: ast.With, scope: Scope) -> Exit | None:
    for item in node.items:
        manager = scope.machine.evaluate(item.context_expr, scope)
        if not isinstance(manager, Unknown):
            raise Unresolved("the project's own context managers are not read")
        if item.optional_vars:
            assign(item.optional_vars, manager, scope)
    return scope.machine.execute(node.body, scope)


@execute.register
def _try(node: ast.Try, scope: Scope) -> Exit | None:
    machine, risks = scope.machine, scope.risks
    leave = machine.execute(node.body, scope)
    handlers = [statement for handler in node.handlers for statement in handler.body]
    if scope.risks > risks and not all(isinstance(h.body[-1], ast.Raise) for h in node.handlers):
        cause = Unknown("it depends on whether an exception is raised", scope.position(node))
        skip([*node.body, *handlers, *node.orelse], scope, cause)
        leave = None
    else:
        leave = leave or machine.execute(node.orelse, scope)
    return machine.execute(node.finalbody, scope) or leave


@execute.register(ast.Global)
@execute.register(ast.Nonlocal)
def _outer(node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
    for name in node.names:
        enclosing = isinstance(node, ast.Nonlocal) and scope.parent and scope.parent.holder(name)
        scope.owners[name] = enclosing or scope.top


@execute.register
def _function(node: ast.FunctionDef, scope: Scope) -> None:
    scope.bind(node.name, calls.decorated(calls.define(node, scope), node.decorator_list, scope))


@execute.register
def _class(node: ast.ClassDef, scope: Scope) -> None:
    scope.bind(node.name, calls.decorated(classes.define(node, scope), node.decorator_list, scope))


@execute.register(ast.Import)
@execute.register(ast.ImportFrom)
def _import(node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
    scope.machine.modules.bind_import(node, scope)
