"""What code that could not be followed may have changed.

A list that an unreadable loop appends to must not be taken for the list that it was before.
"""

import ast
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from keelway_policies.model.python.evaluator.values import Class, Function, Partial, Scope, Unknown

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine

_REPORTS = {"print", "pprint", "debug", "info", "warn", "warning", "error", "exception", "critical"}
_READERS = {
    "get", "items", "keys", "values", "copy", "index", "count", "join", "format", "len", "sum",
    "sorted", "list", "set", "tuple", "dict", "str", "zip", "enumerate", "isinstance", "any", "all",
    "min", "max", "node", "Node", "pipeline", "Pipeline", "partial", *_REPORTS,
}  # fmt: skip
_STORERS = {"append", "extend", "update", "insert", "add"}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


def is_report(node: ast.Call) -> bool:
    """Whether it only prints or logs."""
    return _called(node) in _REPORTS


def mark_unknown(
    nodes: Sequence[ast.AST], scope: Scope, cause: Unknown, seen: set[int] | None = None
) -> None:
    machine, rebound = scope.machine, set()
    seen = set() if seen is None else seen
    defined: dict[str, Function] = {}
    for node in _walk(nodes, machine):
        if isinstance(node, ast.FunctionDef):
            defined[node.name] = Function(node, scope, {}, {})
        for changed in _named_in(_changed_by(node)):
            _mark_value_unknown(_root(changed, scope), scope, cause, seen)
        if isinstance(node, ast.Call):
            mark_call_unknown(defined.get(_called(node)) or _root(node.func, scope), cause, seen)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            rebound.add(node.id)
        elif isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            owner = _root(node.value, scope)
            if isinstance(owner, Scope | Class):
                (owner.names if isinstance(owner, Scope) else owner.attributes)[node.attr] = cause
        elif isinstance(node, ast.alias):
            rebound.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.MatchAs):
            rebound.update(filter(None, [node.name]))
        elif isinstance(node, ast.Global | ast.Nonlocal):
            scope.owners |= {name: scope.holder(name) or scope.top for name in node.names}
        elif isinstance(node, ast.Yield | ast.YieldFrom):
            machine.doubt(scope.yielded, cause)
    for name in rebound:
        scope.bind(name, cause)


def mark_choice_unknown(node: ast.expr, scope: Scope, cause: Unknown) -> None:
    """The result of `a if unknown else b` may be changed later, and it is one of the two."""
    for candidate in _named_in([node]) if isinstance(node, ast.IfExp | ast.BoolOp) else ():
        scope.machine.doubt(_root(candidate, scope), cause)


def mark_call_unknown(function: Any, cause: Unknown, seen: set[int]) -> None:
    """A function may have been called: forget what it changes outside itself."""
    while isinstance(function, Partial):
        function = function.function
    if isinstance(function, Function) and id(function.node) not in seen:
        seen.add(id(function.node))
        body = function.node.body
        own = [arg.arg for arg in ast.walk(function.node.args) if isinstance(arg, ast.arg)]
        inner = function.scope.child(names=dict.fromkeys(own))
        mark_unknown(body if isinstance(body, list) else [body], inner, cause, seen)


def leaves_early(body: list[ast.stmt], machine: "Machine") -> bool:
    """Whether a `return`, or a `break` or `continue` of an enclosing loop, is in there."""
    pending: list[tuple[ast.AST, bool]] = [(statement, False) for statement in body]
    while pending:
        machine.spend()
        node, in_loop = pending.pop()
        if isinstance(node, ast.Return):
            return True
        if isinstance(node, ast.Break | ast.Continue) and not in_loop:
            return True
        if not isinstance(node, (ast.expr, *_DEFINITIONS)):
            in_loop = in_loop or isinstance(node, ast.For | ast.While)
            pending += [(child, in_loop) for child in ast.iter_child_nodes(node)]
    return False


def _walk(nodes: Sequence[ast.AST], machine: "Machine") -> Iterator[ast.AST]:
    pending = list(reversed(nodes))
    while pending:
        machine.spend()
        yield (node := pending.pop())
        if not isinstance(node, _DEFINITIONS):
            pending += reversed(list(ast.iter_child_nodes(node)))
        elif not isinstance(node, ast.ClassDef):
            pending += node.args.defaults
        if isinstance(node, ast.Call) and _called(node) not in _READERS:
            pending += [each.body for each in node.args if isinstance(each, ast.Lambda)]


def _changed_by(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
        return [node.value]
    if isinstance(node, ast.AugAssign):
        return [node.target]
    if isinstance(node, ast.Assign):
        return _not_computed([node.value])
    if not isinstance(node, ast.Call) or _called(node) in _READERS:
        return []
    receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
    if receiver and _called(node) in _STORERS:
        return receiver
    arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
    return receiver + _not_computed(arguments)


def _not_computed(nodes: list[ast.expr]) -> list[ast.expr]:
    return [each for each in _named_in(nodes) if isinstance(each, ast.Name | ast.Attribute)]


def _named_in(nodes: list[ast.expr]) -> Iterator[ast.expr]:
    """Each expression, with its parts in place of a choice or a tuple."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.IfExp):
            pending += [node.body, node.orelse]
        elif isinstance(node, ast.BoolOp):
            pending += node.values
        elif isinstance(node, ast.Tuple):
            pending += node.elts
        else:
            yield node


def _mark_value_unknown(value: Any, scope: Scope, cause: Unknown, seen: set[int]) -> None:
    scope.machine.doubt(value, cause)
    mark_call_unknown(value, cause, seen)


def _root(node: ast.expr, scope: Scope) -> Any:
    """The object that an expression reaches into, found without evaluating anything."""
    if isinstance(node, ast.Name):
        holder = scope.holder(node.id)
        return holder.names[node.id] if holder else None
    if isinstance(node, ast.Attribute):
        owner = _root(node.value, scope)
        if isinstance(owner, Scope):
            return owner.names.get(node.attr)
        if isinstance(owner, Class):
            return owner.attributes.get(node.attr)
        return owner
    if isinstance(node, ast.Subscript):
        return _root(node.value, scope)
    return _root(node.func, scope) if isinstance(node, ast.Call) else None


def _called(node: ast.Call) -> str:
    return getattr(node.func, "attr", None) or getattr(node.func, "id", "")
