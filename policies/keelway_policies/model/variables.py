"""Finds where committed files set an environment variable."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from keelway.errors import Position
from keelway_policies.model.project import ProjectModel

_SETTERS = ("setdefault", "putenv")


class Assignment(NamedTuple):
    value: str
    position: Position


def assignments(project: ProjectModel, *names: str) -> Iterator[Assignment]:
    """In scripts, images, CI files, manifests and Python outside tests."""
    name = "|".join(names)
    # NAME=value, NAME: value, ENV NAME value, and a manifest's name on one line and value below.
    # To unset it is to empty it.
    setting = re.compile(
        rf"(?:\bENV[ \t]+(?:{name})[ \t]+|"
        rf"""\b(?:{name})["']?(?:=|(?:[ \t]*[:?]?=|:|,?\s+"?value"?:)[ \t]*)|"""
        rf"\b(?:unset|env -u)[ \t]+(?:{name})\b)"
        r"""["']?([^\s"']*)"""
    )
    for source in project.scripts:
        for match in setting.finditer(source.text):
            position = source.position(match.start())
            if not source.lines[position.line - 1].lstrip().startswith(("#", "echo ", "@echo ")):
                yield Assignment(match[1].rstrip(",};"), position)
    for file in project.python_files_with(*names):
        if not re.search(r"(^|/)(tests?/|test_|conftest\.py)", file.path):
            for key, value in _pairs(file.tree):
                are_literals = isinstance(key, ast.Constant) and isinstance(value, ast.Constant)
                if are_literals and re.fullmatch(name, str(key.value)):  # type: ignore[union-attr]
                    yield Assignment(str(value.value), file.position(value))  # type: ignore[attr-defined]


def _pairs(tree: ast.Module) -> Iterator[tuple[ast.expr | None, ast.expr]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Dict):
            yield from zip(node.keys, node.values, strict=True)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            yield node.targets[0].slice, node.value
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _SETTERS:
            yield from zip(node.args[:1], node.args[1:], strict=False)
