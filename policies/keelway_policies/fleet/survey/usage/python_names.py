"""Where a project's code and notebooks use a module, a class or a function."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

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
            for cell in cells:
                if not cell.tree:
                    yield doubt(cell.position(1), "the cell is not valid Python")
                elif re.search(rf"%(time|timeit|prun) .*\b{re.escape(word)}\b", cell.text):
                    yield doubt(cell.position(1), f"{word} stands in a line of magic")


class _Import(NamedTuple):
    name: str
    # The name that the file gets, and what that stands for: `import a.b` gives `a`.
    bound: str
    meaning: str
    statement: ast.AST


def _imports(file: PythonFile, model: ProjectModel) -> Iterator[_Import]:
    for plain in file.nodes(ast.Import):
        for it in plain.names:
            top = it.name.partition(".")[0]
            yield _Import(it.name, it.asname or top, it.name if it.asname else top, plain)
    for statement in file.nodes(ast.ImportFrom):
        module = "." * statement.level + (f"{statement.module}." if statement.module else "")
        for it in statement.names:
            name = model.absolute_name(module + it.name, file.path)
            yield _Import(name, it.asname or it.name, name, statement)


def _meanings(written: str, imports: Iterable[_Import]) -> list[str]:
    """More than one where imports share a name, as in the two arms of a `try`."""
    first, dot, rest = written.partition(".")
    return [it.meaning + dot + rest for it in imports if it.bound == first]


def _passed_on(name: str, model: ProjectModel, depth: int = 3) -> Iterator[str]:
    """What a name is that one of the project's own modules has only imported."""
    parts = name.split(".")
    for size in range(1, len(parts)) if depth and parts[0] == model.package_name else ():
        stem = posixpath.normpath(posixpath.join(model.source_dir, *parts[:size]))
        for path in filter(model.files.exists, (f"{stem}.py", f"{stem}/__init__.py")):
            if file := model.files.python(path):
                for other in _meanings(".".join(parts[size:]), _imports(file, model)):
                    yield other
                    yield from _passed_on(other, model, depth - 1)


def _in_file(text: str, file: PythonFile, model: ProjectModel) -> list[Mention]:
    imports = list(_imports(file, model))
    names: list[tuple[str, ast.AST]] = [(it.name, it.statement) for it in imports]
    for node in file.nodes(ast.Attribute):
        if file.qualified(node):
            names += [(name, node) for name in _meanings(ast.unparse(node), imports)]
    names += [(other, node) for name, node in names for other in _passed_on(name, model)]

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
    found += [
        doubt(file.position(node), f"{name} may be the same")
        for name, node in names
        if name.startswith(f"{owner}.") and name.endswith(f".{word}")
    ]
    if any(it.attr == word for it in file.nodes(ast.Attribute)):
        found += [
            doubt(file.position(it), f"{owner} is imported by a call")
            for it in file.nodes(ast.Call)
            if "import" in file.qualified(it.func)
            and any(isinstance(name, ast.Constant) and name.value == owner for name in it.args)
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
