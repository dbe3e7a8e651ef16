"""Finds the keys of a group of parameters that miss a field of its model by a slip."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from keelway.validation.models import field_meant_by
from keelway_policies.model.python.call_graph import CallGraph, Definition

# With these, the keys that a model takes are not simply the names of its fields.
_TAKES_OTHER_KEYS = re.compile(r"alias|extra|model_validator|root_validator|__init__")


def misspelt_keys(
    model: Definition | None, value: Any, graph: CallGraph
) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path of each such key inside `value`, with the field that was meant."""
    fields = _fields(model, graph, ()) if isinstance(value, dict) else None
    if not fields:
        return
    unset = [name for name in fields if name not in value]
    for key, item in value.items():
        if key in fields:
            for keys, field in misspelt_keys(fields[key], item, graph):
                yield (key, *keys), field
        elif meant := field_meant_by(str(key), unset):
            yield (str(key),), meant


def _fields(
    model: Definition | None, graph: CallGraph, heirs: tuple[Definition, ...]
) -> dict[str, Definition | None] | None:
    """Each with its class, if that is the project's own. None where they cannot all be told."""
    if model is None or model in heirs or not isinstance(model.node, ast.ClassDef):
        return None
    file = model.file
    fields: dict[str, Definition | None] = {}
    if _TAKES_OTHER_KEYS.search(ast.unparse(model.node)):
        return None
    for base in map(file.qualified, model.node.bases):
        if base != "pydantic.BaseModel":
            if (inherited := _fields(graph.resolve(file, base), graph, (*heirs, model))) is None:
                return None
            fields |= inherited
    for field in model.node.body:
        if isinstance(field, ast.AnnAssign) and isinstance(field.target, ast.Name):
            fields[field.target.id] = graph.resolve(file, file.qualified(field.annotation))
    return fields
