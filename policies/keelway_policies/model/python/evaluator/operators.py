"""Python's operators, each paid for before it runs so that no value can grow without limit."""

import ast
import operator
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from keelway.pipeline import Pipeline
from keelway_policies.model.python.evaluator import framework
from keelway_policies.model.python.evaluator.values import Class, Instance, Stream, Unresolved, need

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine

_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Mod: operator.mod,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Pow: operator.pow,
    ast.BitOr: operator.or_, ast.BitAnd: operator.and_, ast.BitXor: operator.xor,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_LARGEST_EXPONENT = 64


def truth(value: Any) -> bool:
    if isinstance(need(value), Instance):
        if value.of.attributes.keys() & {"__bool__", "__len__"}:
            raise Unresolved("it tests an object that decides its own truth")
        return True
    return isinstance(value, Stream) or bool(value)


def binary(machine: "Machine", op: ast.operator, left: Any, right: Any) -> Any:
    left, right = need(machine.trusted(left)), need(machine.trusted(right))
    if type(op) not in _OPERATORS:
        raise Unresolved("this operator is not read")
    apply = _OPERATORS[type(op)]
    if isinstance(left, Pipeline) or isinstance(right, Pipeline):
        machine.spend((framework.size(left) + framework.size(right)) // 8)
    elif isinstance(op, ast.Mult) and not all(isinstance(x, int | float) for x in (left, right)):
        sequence, times = (right, left) if isinstance(left, int) else (left, right)
        machine.spend(len(sequence) * max(times, 0))
    elif type(left) is type(right) and isinstance(left, list | tuple | dict):
        machine.spend((len(left) + len(right)) // 8 + 1)
    elif isinstance(op, ast.Mod) and isinstance(left, str | bytes):
        left, right = machine.plain(left), printable(machine, right)
        fields = re.findall(r"%(?:\([^()]*\))?([^a-zA-Z%]*)", left)
        machine.spend(len(fields) * len(str(right)) // 16)
        for spec in fields:
            modest_format(spec)
    else:
        left, right = machine.plain(left), machine.plain(right)
        if isinstance(op, ast.Pow) and abs(right) > _LARGEST_EXPONENT:
            raise Unresolved("a number is too large")
    return apply(left, right)


def in_place(machine: "Machine", op: ast.operator, old: Any, operand: Any) -> Any:
    if isinstance(old, list) and isinstance(op, ast.Add):
        old += machine.items(operand)
        return old
    new = binary(machine, op, old, operand)
    if isinstance(old, dict | set):
        old.clear()
        old.update(new)
    elif isinstance(old, list):
        old[:] = new
    else:
        return new
    return old


def compare(machine: "Machine", op: ast.cmpop, left: Any, right: Any) -> bool:
    if isinstance(op, ast.Is | ast.IsNot):
        return (need(left) is need(right)) == isinstance(op, ast.Is)
    if isinstance(op, ast.In | ast.NotIn):
        if isinstance(right, dict | set) and not isinstance(left, Instance):
            return (machine.key(left) in right) == isinstance(op, ast.In)
        whole = machine.plain(
            right if isinstance(right, str) else machine.items(right), identities=True
        )
        return (machine.plain(left, identities=True) in whole) == isinstance(op, ast.In)
    pair = (machine.plain(side, identities=True) for side in (left, right))
    return bool(_OPERATORS[type(op)](*pair))


def item(machine: "Machine", container: Any, key: Any) -> Any:
    container, key = need(container), machine.key(key)
    if isinstance(container, Class) and container.members:
        return container.attributes[key]
    if isinstance(container, Instance):
        container = machine.items(container)
    if isinstance(container, DefaultDict) and key not in container:
        container[key] = machine.call(container.factory)
    found = container[key]
    machine.spend(len(found) // 8 if isinstance(key, slice) else 0)
    return found


class DefaultDict(dict[Any, Any]):
    factory: Any


def mapping(machine: "Machine", value: Any) -> dict[Any, Any]:
    """What `dict(value)` gives."""
    if isinstance(value := need(machine.trusted(value)), dict):
        machine.spend(len(value))
        return dict(value)
    return {machine.key(key): each for key, each in map(machine.items, machine.items(value))}


def printable(machine: "Machine", value: Any) -> Any:
    """Plain data whose text is the same under every supported Python."""
    for each in value if isinstance(value, tuple) else [value]:
        if isinstance(each, Instance) and not each.of.traits & {"StrEnum"}:
            raise Unresolved("it formats an object as text")
    return machine.plain(value)


def modest_format(spec: str) -> str:
    if re.search(r"\d{3}|[*{(]", spec):
        raise Unresolved("a format's width is computed or too large")
    return spec
