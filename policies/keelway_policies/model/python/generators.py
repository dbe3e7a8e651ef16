"""Tells the nodes that give their outputs in several chunks."""

import ast
from collections.abc import Iterator

from keelway.errors import Position
from keelway.pipeline import Node
from keelway_policies.model.python.nodes import function_of
from keelway_policies.model.repository.files import Files

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def yields_chunks(node: Node, files: Files) -> bool:
    """Whether its function yields more than once. A wrapper might gather the chunks again."""
    defined, *wrapped = function_of(node).definitions or [""]
    if wrapped or not isinstance(defined, Position):
        return False
    source = files.peek(defined.path)
    file = files.python(defined.path) if source and "yield" in source.text else None
    found = (it for it in file.nodes(ast.FunctionDef) if it.lineno == defined.line) if file else ()
    return any(not it.decorator_list and _repeats(it.body) for it in found)


def _repeats(block: list[ast.stmt]) -> bool:
    if sum(map(_is_yield, block)) > 1:
        return True
    for statement in block:
        if isinstance(getattr(statement, "value", None), ast.YieldFrom):
            return True
        inner = list(_blocks(statement))
        is_loop = isinstance(statement, ast.For | ast.While)
        if any(map(_repeats, inner)) or (is_loop and _yields_and_goes_on(statement.body)):  # type: ignore[attr-defined]
            return True
    return False


def _yields_and_goes_on(block: list[ast.stmt]) -> bool:
    if isinstance(block[-1], ast.Break | ast.Return):
        return False
    inner = (each for statement in block for each in _blocks(statement))
    return any(map(_is_yield, block)) or any(map(_yields_and_goes_on, inner))


def _is_yield(statement: ast.stmt) -> bool:
    return isinstance(getattr(statement, "value", None), ast.Yield)


def _blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    for _, value in () if isinstance(statement, _SCOPES) else ast.iter_fields(statement):
        if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
            yield value
