"""Follows imports through the project's own source folder."""

import ast
import posixpath
import sys
from importlib.util import resolve_name
from typing import TYPE_CHECKING, Any

from keelway.errors import Position
from keelway_policies.model.python.evaluator import framework, library
from keelway_policies.model.python.evaluator.values import Scope, Unknown, Unresolved
from keelway_policies.model.repository.files import Files
from keelway_policies.model.repository.python_file import PythonFile

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine


class Modules:
    def __init__(self, machine: "Machine", files: Files, source_dir: str) -> None:
        self._machine = machine
        self._files = files
        self._source_dir = source_dir
        self._loaded: dict[str, Scope | Unknown] = {}
        self._generators: dict[PythonFile | None, set[ast.AST]] = {None: set()}

    def path(self, name: str) -> str | None:
        """A module's file, or a package's folder if it has no `__init__.py`."""
        self._machine.spend(20)
        if len(name) > 1000 or not all(part and "/" not in part for part in name.split(".")):
            return None
        stem = posixpath.normpath(posixpath.join(self._source_dir, *name.split(".")))
        files = (path for path in (f"{stem}/__init__.py", f"{stem}.py") if self._files.exists(path))
        return next(files, stem if self._files.is_folder(stem) else None)

    def packages_in(self, name: str) -> list[str]:
        folder = posixpath.join(self._source_dir, *name.split("."))
        return self._files.folders_in(folder)

    def load(self, name: str, position: Position | None = None) -> Any:
        if name in self._loaded:
            return self._loaded[name]
        top = name.partition(".")[0]
        if not self._is_own(top):
            return library.lookup(name, position, self._machine)
        parent_name, _, last = name.rpartition(".")
        path = self.path(name)
        if path is None:
            return Unknown(f"the module {name} does not exist", position)
        parent = self.load(parent_name, position) if parent_name else None
        if name not in self._loaded:
            self._execute(name, path)
            if isinstance(parent, Scope):
                parent.names[last] = self._loaded[name]
        return self._loaded[name]

    def member(self, module: Any, name: str, position: Position | None = None) -> Any:
        if not isinstance(module, Scope):
            prefix = getattr(module, "name", None)
            return library.lookup(f"{prefix}.{name}", position, self._machine) if prefix else module
        if name in module.names:
            return module.names[name]
        if self.path(f"{module.module}.{name}"):
            return self.load(f"{module.module}.{name}", position)
        return module.doubt or Unknown(f"{module.module} does not define '{name}'", position)

    def absolute(self, name: str, package: str) -> str:
        try:
            return resolve_name(name, package)
        except ImportError as error:
            raise Unresolved(f"it would fail ({error})") from None

    def bind_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        position = scope.position(node)
        for alias in node.names:
            if isinstance(node, ast.Import):
                name, value = alias.name, self.load(alias.name, position)
                top = name.partition(".")[0]
                scope.bind(alias.asname or top, value if alias.asname else self.load(top, position))
            else:
                package = scope.top.names.get("__package__", "")
                name = self.absolute("." * node.level + (node.module or ""), package)
                value = self.load(name, position)
                for member in self._exported(value, scope) if alias.name == "*" else [alias.name]:
                    scope.bind(alias.asname or member, self.member(value, member, position))
            is_certain = name.partition(".")[0] in (*sys.stdlib_module_names, *framework.PACKAGES)
            scope.risks += not is_certain and not isinstance(value, Scope)

    def generators(self, file: PythonFile | None) -> set[ast.AST]:
        if file and file not in self._generators:
            functions = file.functions if any(map(file.nodes, (ast.Yield, ast.YieldFrom))) else ()
            self._generators[file] = {function for function in functions if _yields(function)}
        return self._generators[file]

    def _is_own(self, top: str) -> bool:
        is_taken = top in sys.stdlib_module_names or top in ("kedro", "keelway")
        return top == self._machine.package or (not is_taken and self.path(top) is not None)

    def _execute(self, name: str, path: str) -> None:
        is_file = path.endswith(".py")
        file = self._files.python(path) if is_file else None
        if is_file and file is None:
            self._loaded[name] = Unknown(
                "the file cannot be read", self._files.problems[path].position
            )
            return
        is_package = not is_file or path.endswith("/__init__.py")
        names = {"__name__": name, "__package__": name if is_package else name.rpartition(".")[0]}
        names["__file__"] = f"{self._files.root.as_posix()}/{path}"
        scope = self._loaded[name] = Scope(self._machine, file, name, names=names)
        try:
            with self._machine.deeper():
                leave = self._machine.execute(file.tree.body if file else [], scope)
            if leave and isinstance(leave.value, Unknown):
                self._loaded[name] = leave.value
        except Unresolved as error:
            self._loaded[name] = error.unknown
        except BaseException:  # No half-evaluated module is remembered.
            del self._loaded[name]
            raise

    def _exported(self, module: Any, into: Scope) -> list[str]:
        if isinstance(module, Scope):
            self._machine.spend(len(module.names))
            public = [name for name in module.names if not name.startswith("_")]
            into.doubt = into.doubt or module.doubt
            return list(self._machine.plain(module.names.get("__all__", public)))
        into.doubt = module if isinstance(module, Unknown) else None
        is_framework = getattr(module, "name", "") in (
            "keelway",
            "keelway.pipeline",
            "kedro.pipeline",
        )
        return ["Node", "node", "Pipeline", "pipeline"] if is_framework else []


def _yields(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    pending: list[ast.AST] = list(function.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return False
