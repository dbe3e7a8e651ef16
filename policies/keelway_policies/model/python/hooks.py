"""The functions that a project marks as hooks."""

import ast
from collections.abc import Iterator
from functools import cache
from typing import Any

from keelway_policies.model.repository.python_file import PythonFile

Function = ast.FunctionDef | ast.AsyncFunctionDef


@cache
def hook_specs() -> dict[str, Any]:
    """By name, the declaration of each hook that a run calls."""
    from keelway.hooks import specs  # It brings in pluggy, and most projects have no hooks.

    classes = (each for each in vars(specs).values() if isinstance(each, type))
    own = (vars(each) for each in classes if each.__module__ == specs.__name__)
    return {name: spec for each in own for name, spec in each.items() if name[0] != "_"}


def marked_hooks(file: PythonFile) -> Iterator[tuple[Function, str]]:
    """Each function under `@hook_impl`, with the name of the hook that it answers to."""
    for function in file.functions:
        for mark in function.decorator_list:
            called = mark.func if isinstance(mark, ast.Call) else mark
            if file.qualified(called).rpartition(".")[2] == "hook_impl":
                given = (it.value for it in getattr(mark, "keywords", ()) if it.arg == "specname")
                name = next((str(getattr(it, "value", "")) for it in given), function.name)
                yield function, name
