"""Where a project's code and notebooks use a module, a class or a function."""

import ast
import re
from collections.abc import Iterator

from keelway.errors import Position
from keelway_policies.editing.source import SourceFile
from keelway_policies.fleet.survey.usage.mention import Mention, doubt, ends_with
from keelway_policies.model import ProjectModel
from keelway_policies.model.repository.python_file import PythonFile


def mentions(text: str, model: ProjectModel) -> Iterator[Mention]:
    """One for each file."""
    word = text.rpartition(".")[2]
    for path in model.python_paths:
        source = model.files.peek(path)
        if source and word not in source.text:
            continue
        if file := model.files.python(path):
            yield from _in_file(text, file, model)
        else:
            yield doubt(Position(path, 1), "the file cannot be read as Python")
    for path in (it for it in model.paths if it.endswith(".ipynb")):
        if not (notebook := model.files.notebook(path)):
            yield doubt(Position(path, 1), "the notebook cannot be read")
        elif cells := [it for it in notebook.cells if it.is_python and word in it.text]:
            # As one file, since a cell uses the imports of the others.
            code = "\n".join(ast.unparse(it.tree) for it in notebook.cells if it.tree)
            found = _in_file(text, PythonFile(SourceFile(path, code.encode())), model)
            yield from (it._replace(position=cells[0].position(1)) for it in found)
            yield from (
                doubt(it.position(1), "the cell is not valid Python") for it in cells if not it.tree
            )


def _in_file(text: str, file: PythonFile, model: ProjectModel) -> list[Mention]:
    plain = [(alias.name, it) for it in file.nodes(ast.Import) for alias in it.names]
    names: list[tuple[str, ast.AST]] = [*plain]
    for statement in file.nodes(ast.ImportFrom):
        module = "." * statement.level + (f"{statement.module}." if statement.module else "")
        names += [(module + alias.name, statement) for alias in statement.names]
    imported = {name.partition(".")[0] for name, _ in plain} | file.imports.keys()
    for node in file.nodes(ast.Attribute):
        if (name := file.qualified(node)) and ast.unparse(node).partition(".")[0] in imported:
            names.append((name, node))
    names = [(model.absolute_name(name, file.path), node) for name, node in names]

    found = [
        Mention(file.position(node), name)
        for name, node in names
        if f"{name}.".startswith(f"{text}.") or ends_with(name, text)
    ]
    return sorted(found)[:1] or _doubts(text, file, names)[:1]


def _doubts(text: str, file: PythonFile, names: list[tuple[str, ast.AST]]) -> list[Mention]:
    owner, _, word = text.rpartition(".")
    found = [
        doubt(file.position(node), f"{word} may come from `from {name[:-2]} import *`")
        for name, node in names
        if name.endswith(".*") and any(it.id == word for it in file.nodes(ast.Name))
    ]
    if re.search(r"(^|\.)[A-Z]\w*$", owner):  # A method, as in `pandas.DataFrame.append`.
        calls = (it for it in file.nodes(ast.Attribute) if it.attr == word)
        found += [
            doubt(file.position(it), f".{word} is used on a value of unknown class") for it in calls
        ]
    texts = (it for it in file.nodes(ast.Constant) if it.value == text and owner)
    return found + [
        doubt(file.position(it), "a text names it, and may be imported") for it in texts
    ]
