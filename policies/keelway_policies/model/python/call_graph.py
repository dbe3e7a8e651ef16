"""Follows a function to the project's other functions that it calls, from their syntax trees."""

import ast
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from typing import NamedTuple

from keelway.errors import Position
from keelway_policies.model.repository.files import Files
from keelway_policies.model.repository.python_file import PythonFile

_Code = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Definition(NamedTuple):
    """A function or a class of the project."""

    file: PythonFile
    node: _Code

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "<lambda>")


class CallGraph:
    """A function that is mentioned counts as called, since it may be handed to `map` or `apply`."""

    def __init__(self, files: Files, source_dir: str) -> None:
        self._files, self._source_dir = files, source_dir
        self._seen: set[ast.AST] = set()
        self._resolved: dict[tuple[PythonFile, str], Definition | None] = {}
        self._module = cache(self._read_module)
        self._top_level = cache(_top_level)
        self._by_line = cache(_by_line)
        self._owners = cache(_owners)

    def reached_from(self, position: Position) -> Iterator[tuple[Definition, list[ast.AST]]]:
        """The function on this line and its helpers, each with all that its body holds.

        None is given twice, however many calls of this method reach it.
        """
        file = self._files.python(position.path)
        pending = list(self._by_line(file).get(position.line, ())) if file else []
        classes = [owner for each in pending if (owner := self._owners(each.file).get(each.node))]
        attributes = {"__init__", "__post_init__", "__call__", "__enter__", "__exit__"}
        while pending:
            while pending:
                if isinstance((each := pending.pop()).node, ast.ClassDef):
                    classes += [each] if each not in classes else []
                elif each.node not in self._seen:
                    self._seen.add(each.node)
                    body = each.node.body if isinstance(each.node.body, list) else [each.node.body]
                    inside = [node for statement in body for node in ast.walk(statement)]
                    self._seen.update(node for node in inside if isinstance(node, _Code))
                    yield each, inside
                    attributes.update(it.attr for it in inside if isinstance(it, ast.Attribute))
                    pending += self._mentioned(each, inside)
            # Which object a method is called on is not known, so its name must do.
            for owner in classes:
                assert isinstance(owner.node, ast.ClassDef)
                bases = (
                    self.resolve(owner.file, owner.file.qualified(it)) for it in owner.node.bases
                )
                classes += [
                    base
                    for base in bases
                    if base and base not in classes and isinstance(base.node, ast.ClassDef)
                ]
                methods = (it for it in owner.node.body if isinstance(it, _FUNCTIONS))
                pending += [
                    Definition(owner.file, it)
                    for it in methods
                    if it.name in attributes and it not in self._seen
                ]

    def _mentioned(self, function: Definition, inside: Iterable[ast.AST]) -> Iterator[Definition]:
        file, local = function.file, local_names(function, inside)
        for node in inside:
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                name = file.qualified(node)
                if (
                    name
                    and name.partition(".")[0] not in local
                    and (found := self.resolve(file, name))
                ):
                    yield found

    def resolve(self, file: PythonFile, dotted: str) -> Definition | None:
        """What a name from `file.qualified` means, if the project defines that."""
        if (file, dotted) not in self._resolved:
            self._resolved[file, dotted] = None  # Imports may go in a circle.
            self._resolved[file, dotted] = self._look_up(file, dotted) if dotted else None
        return self._resolved[file, dotted]

    def _look_up(self, file: PythonFile, dotted: str) -> Definition | None:
        if isinstance(found := self._top_level(file).get(dotted), Definition):
            return found
        if found:
            # An instance stands for its class.
            maker = self.resolve(file, found)
            return maker if maker and isinstance(maker.node, ast.ClassDef) else None
        if "." not in dotted:
            stars = (it for it in file.nodes(ast.ImportFrom) if it.names[0].name == "*")
            modules = ["." * it.level + (f"{it.module}." if it.module else "") for it in stars]
            found_each = (self._imported(file, module + dotted) for module in modules)
            return next(filter(None, found_each), None)
        return self._imported(file, dotted)

    def _imported(self, file: PythonFile, dotted: str) -> Definition | None:
        package = posixpath.relpath(posixpath.dirname(file.path) or ".", self._source_dir)
        with suppress(ImportError, RecursionError):
            return self.defined(resolve_name(dotted, package.replace("/", ".")))
        return None

    def defined(self, dotted: str) -> Definition | None:
        """What a full dotted name means, if the project defines that."""
        module, _, name = dotted.rpartition(".")
        file = self._module(module)
        return self.resolve(file, file.imports.get(name, name)) if file else None

    def _read_module(self, name: str) -> PythonFile | None:
        stem = posixpath.normpath(posixpath.join(self._source_dir, *name.split(".")))
        path = next(filter(self._files.exists, (f"{stem}/__init__.py", f"{stem}.py")), None)
        return self._files.python(path) if name and path else None


def local_names(function: Definition, inside: Iterable[ast.AST]) -> set[str]:
    """Its arguments and variables, which hide the names of its module."""
    nodes = [*inside, *ast.walk(getattr(function.node, "args", ast.Pass()))]
    stored = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    return stored | {it.arg for it in nodes if isinstance(it, ast.arg)}


def _top_level(file: PythonFile) -> dict[str, Definition | str]:
    """With the dotted name of what is called, for a variable that holds the result of a call."""
    found: dict[str, Definition | str] = {}
    pending = list[ast.AST](file.tree.body)
    for node in pending:
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            found[node.name] = Definition(file, node)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda):
            found[ast.unparse(node.targets[0])] = Definition(file, node.value)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            found[ast.unparse(node.targets[0])] = file.qualified(node.value.func)
        elif isinstance(node, ast.If | ast.Try | ast.ExceptHandler | ast.With):
            pending += ast.iter_child_nodes(node)
    return found


def _by_line(file: PythonFile) -> dict[int, list[Definition]]:
    """Python counts a decorated function from its first decorator, and its tree from `def`."""
    found: dict[int, list[Definition]] = {}
    for node in (*file.functions, *file.nodes(ast.Lambda)):
        for line in {it.lineno for it in (node, *getattr(node, "decorator_list", ())[:1])}:
            found.setdefault(line, []).append(Definition(file, node))
    return found


def _owners(file: PythonFile) -> dict[ast.AST, Definition]:
    return {it: Definition(file, owner) for owner in file.nodes(ast.ClassDef) for it in owner.body}
