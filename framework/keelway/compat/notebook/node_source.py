"""Writes a node out as code that runs by itself in a notebook."""

import ast
import inspect
from collections.abc import Iterator
from importlib.util import resolve_name
from types import ModuleType

from keelway.errors import InvalidValueError
from keelway.pipeline import Node


def node_as_cell(node: Node) -> str:
    """The function with all that it needs from its module, its inputs, and a call."""
    function = inspect.unwrap(node.func)
    module = inspect.getmodule(function)
    if not (module and inspect.isfunction(function) and function.__qualname__.isidentifier()):
        raise InvalidValueError(
            f"Node {node.name} cannot be written out: its function must be defined with 'def' at "
            "the top level of a module. Load its inputs with catalog.load() instead."
        )
    return "\n\n\n".join([*_definitions(module, function.__name__), _call(node, function.__name__)])


def _definitions(module: ModuleType, name: str) -> Iterator[str]:
    source = inspect.getsource(module)
    statements = ast.parse(source).body
    defining: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        for defined in _defined_by(statement):
            defining.setdefault(defined, []).append(statement)
    needed: set[ast.stmt] = set()
    names = [name, "annotations", "*"]
    while names:
        for statement in defining.pop(names.pop(), ()):
            needed.add(statement)
            names += [part.id for part in ast.walk(statement) if isinstance(part, ast.Name)]
    lines = source.split("\n")
    for statement in filter(needed.__contains__, statements):
        if isinstance(statement, ast.ImportFrom) and statement.level:
            relative = "." * statement.level + (statement.module or "")
            absolute = resolve_name(relative, module.__package__)
            yield ast.unparse(ast.ImportFrom(absolute, statement.names, 0))
        else:
            first = min(part.lineno for part in [statement, *_decorators(statement)])
            yield "\n".join(lines[first - 1 : statement.end_lineno])


def _decorators(statement: ast.stmt) -> list[ast.stmt]:
    return getattr(statement, "decorator_list", [])


def _defined_by(part: ast.AST) -> Iterator[str]:
    if isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield part.name
    elif isinstance(part, ast.alias):
        yield part.asname or part.name.partition(".")[0]
    elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
        yield part.id
    elif not (isinstance(part, ast.If) and "__main__" in ast.unparse(part.test)):
        for child in ast.iter_child_nodes(part):
            yield from _defined_by(child)


def _call(node: Node, function: str) -> str:
    if isinstance(node.declared_inputs, dict):
        inputs = {
            _variable(key, at): name for at, (key, name) in enumerate(node.declared_inputs.items())
        }
        arguments = [
            f"{key}={variable}" if key == variable else f"**{{{key!r}: {variable}}}"
            for key, variable in zip(node.declared_inputs, inputs, strict=True)
        ]
    else:
        parameters = inspect.signature(node.func).parameters.values()
        named = [item.name for item in parameters if item.kind <= item.POSITIONAL_OR_KEYWORD]
        named += [""] * len(node.inputs)
        inputs = {_variable(named[at], at): name for at, name in enumerate(node.inputs)}
        arguments = list(inputs)
    loads = [f"{variable} = catalog.load({name!r})" for variable, name in inputs.items()]
    return "\n".join([*loads, f"{function}({', '.join(arguments)})"])


def _variable(argument: str, position: int) -> str:
    taken = ("catalog", "context", "pipelines", "session")
    return argument if argument.isidentifier() and argument not in taken else f"input_{position}"
