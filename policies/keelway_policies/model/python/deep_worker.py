"""Runs in the subprocess of `--deep`: imports a project's pipelines and describes them as JSON."""

import dataclasses
import functools
import inspect
import json
import os
import sys
import traceback
import typing
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType, UnionType
from typing import Any

from keelway.masking import mask
from keelway.pipeline import Node
from keelway.pipeline.names import is_parameter
from keelway.plugins.alias import install
from keelway.project import Project


def describe_project(root: Path) -> dict[str, Any]:
    install()
    _record_where_nodes_are_made(root)
    os.chdir(root)
    registered = Project(root).pipelines()
    nodes = {id(node): node for pipeline in registered.values() for node in pipeline.nodes}
    places = {key: place for place, key in enumerate(nodes)}
    return {
        "nodes": [_describe(node, root) for node in nodes.values()],
        "pipelines": {
            str(name): [places[id(node)] for node in pipeline.nodes]
            for name, pipeline in registered.items()
        },
    }


def _record_where_nodes_are_made(root: Path) -> None:
    construct = Node.__init__

    def recording(node: Node, *args: Any, **kwargs: Any) -> None:
        construct(node, *args, **kwargs)
        frames = traceback.walk_stack(inspect.currentframe())
        # The `__init__` of a subclass is not where the node is made.
        outside = (
            it
            for it in frames
            if it[0].f_code.co_name != "__init__" or it[0].f_locals.get("self") is not node
        )
        # Copies of a node, as a namespace makes, keep its attributes.
        vars(node)["_made_at"] = _first_in(root, outside)

    Node.__init__ = recording  # type: ignore[method-assign,assignment]


def _first_in(root: Path, frames: Iterable[tuple[FrameType, int]]) -> tuple[str, int] | None:
    for frame, line in frames:
        if path := _in_project(root, frame.f_code.co_filename):
            return path, line
    return None


def _in_project(root: Path, path: str) -> str | None:
    is_own = path.startswith(f"{root}{os.sep}") and "site-packages" not in path
    return Path(path).relative_to(root).as_posix() if is_own else None


def _describe(node: Node, root: Path) -> dict[str, Any]:
    return {
        "position": vars(node).get("_made_at"),
        "function": node.function_name,
        "name": node.given_name,
        "namespace": node.namespace,
        "inputs": node.inputs,
        "outputs": node.outputs,
        "tags": sorted(node.tags),
        "confirms": node.confirms,
        "each": node.each,
        "input_types": _input_types(node),
        "definitions": list(_definitions(node.func, root)),
    }


def _definitions(function: Any, root: Path) -> Iterator[tuple[str, int] | str]:
    """As the evaluator's `definitions` finds them."""
    pending, seen = [function], set()
    while pending:
        if not callable(each := pending.pop()) or isinstance(each, type) or id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, functools.partial):
            pending += [each.func, *each.args, *each.keywords.values()]
        elif inspect.ismethod(each):
            pending.append(each.__func__)
        elif each is open:
            yield "open"
        elif not inspect.isfunction(each):
            pending += [getattr(each, "__wrapped__", None), vars(type(each)).get("__call__")]
        else:
            path = _in_project(root, each.__code__.co_filename)
            package = str(each.__module__).partition(".")[0]
            yield (path, each.__code__.co_firstlineno) if path else f"{package}.{each.__name__}"
            for cell in each.__closure__ or ():
                with suppress(ValueError):  # The cell is empty.
                    pending.append(cell.cell_contents)


def _input_types(node: Node) -> list[str | None]:
    try:
        hints = typing.get_type_hints(node.func) if any(map(is_parameter, node.inputs)) else {}
        taken = inspect.signature(node.func).parameters
        arguments = dict(zip(node.argument_names, taken, strict=False))
    except (NameError, TypeError, ValueError):
        return [None] * len(node.inputs)
    if isinstance(node.declared_inputs, dict):
        arguments = {dataset: argument for argument, dataset in node.declared_inputs.items()}
    return [
        _model(hints.get(arguments.get(name, ""))) if is_parameter(name) else None
        for name in node.inputs
    ]


def _model(hint: Any) -> str | None:
    if typing.get_origin(hint) in (typing.Union, UnionType):
        members = [member for member in typing.get_args(hint) if member is not type(None)]
        hint = members[0] if len(members) == 1 else None
    if isinstance(hint, type) and (
        dataclasses.is_dataclass(hint) or hasattr(hint, "model_validate")
    ):
        return f"{hint.__module__}.{hint.__name__}"
    return None


def _failure(error: BaseException, root: Path) -> dict[str, Any]:
    while error.__cause__:
        error = error.__cause__
    frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    text = mask(f"{type(error).__name__}: {error}")[:400].rstrip(".")
    return {"error": f"importing them failed ({text})", "position": _first_in(root, frames)}


if __name__ == "__main__":
    project, target = map(Path, sys.argv[1:])
    try:
        answer = describe_project(project)
    except (Exception, SystemExit) as failure:  # The boundary of a process.
        answer = _failure(failure, project)
    target.write_text(json.dumps(answer))
    os._exit(0)  # Threads that the project started must not hold up the gate.
