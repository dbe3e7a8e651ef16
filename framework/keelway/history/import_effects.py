"""Whether a project's pipelines follow from its source alone.

They do not if importing it, or registering them, may read a file, the clock or the environment.
This goes by names, across all of the project's modules at once, and so errs towards "they may".
"""

import ast
import builtins
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from keelway.history.libraries import is_released

_PURE_MODULES = frozenset(
    {
        "__future__", "abc", "collections", "dataclasses", "enum", "functools", "itertools",
        "logging", "math", "pandera", "pydantic", "re", "typing",
    }
)  # fmt: skip
_NODE_MAKERS = frozenset({"Node", "node"})
_FROM_THE_FRAMEWORK = _NODE_MAKERS | {"Pipeline", "find_pipelines", "hook_impl", "pipeline"}
_PURE_BUILTINS = frozenset(
    {
        "__name__", "bool", "classmethod", "dict", "enumerate", "float", "frozenset", "int", "len",
        "list", "max", "min", "property", "range", "set", "sorted", "staticmethod", "str", "sum",
        "tuple", "zip", "Exception", "ValueError",
    }
)  # fmt: skip
# Ways to read a file through a pure module, and to call a node's function.
_IMPURE_ATTRIBUTES = frozenset({"from_json", "from_yaml", "func", "parse_file", "run"})
_ENTRIES = ("create_pipeline", "register_pipelines", "__getattr__")
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def follows_from_source(package: str) -> bool:
    """To be asked once the pipelines are registered."""
    modules = [it for name, it in list(sys.modules.items()) if f"{name}.".startswith(f"{package}.")]
    files = [Path(file) for it in modules if (file := getattr(it, "__file__", None))]
    if any(file.suffix != ".py" for file in files):
        return False
    return _Source(package, [ast.parse(file.read_bytes()) for file in files]).is_pure()


class _Source:
    def __init__(self, package: str, modules: list[ast.Module]) -> None:
        self._package = package
        self._modules = modules
        self._impure = set(vars(builtins)) - _PURE_BUILTINS
        self._pure = set(_PURE_BUILTINS)
        self._definitions: dict[str, list[ast.AST]] = defaultdict(list)
        self._imports_are_fixed = True
        for part in (part for module in modules for part in ast.walk(module)):
            if isinstance(part, _Definition):
                self._definitions[part.name].append(part)
            elif isinstance(part, ast.Import | ast.ImportFrom):
                for alias in part.names:
                    self._note_import(part, alias)

    def _note_import(self, statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> None:
        is_from = isinstance(statement, ast.ImportFrom)
        module = (getattr(statement, "module", None) or "") if is_from else alias.name
        top, bound = module.partition(".")[0], alias.asname or alias.name.partition(".")[0]
        if getattr(statement, "level", 0) or f"{module}.".startswith(f"{self._package}."):
            if alias.asname:
                self._definitions[bound].append(ast.Name(alias.name))
        elif top in _PURE_MODULES or (
            top in ("keelway", "kedro") and is_from and bound in _FROM_THE_FRAMEWORK
        ):
            self._pure.add(bound)
        else:
            self._impure.add(bound)
            # A library's constant may be today's date. Its code changes only with its version.
            value = getattr(sys.modules.get(module), alias.name, None) if is_from else sys
            is_code = callable(value) or isinstance(value, ModuleType)
            is_loaded = module in sys.modules
            self._imports_are_fixed &= not is_loaded or (is_code and is_released(module))

    def is_pure(self) -> bool:
        pending: list[ast.AST] = [*self._modules, *map(ast.Name, _ENTRIES)]
        while pending and self._imports_are_fixed:
            part = pending.pop()
            if isinstance(part, ast.Name | ast.Attribute):
                name = part.id if isinstance(part, ast.Name) else part.attr
                if self._is_impure(name, is_attribute=isinstance(part, ast.Attribute)):
                    return False
                # What is mentioned may be called.
                pending += (
                    it for found in self._definitions.pop(name, ()) for it in _bodies(found)
                )
            pending += self._evaluated_parts(part)
        return self._imports_are_fixed

    def _is_impure(self, name: str, *, is_attribute: bool) -> bool:
        if not is_attribute:
            return name in self._impure
        is_imported = name in self._impure and name not in vars(builtins)
        return is_imported or name in _IMPURE_ATTRIBUTES or name.startswith("__")

    def _evaluated_parts(self, part: ast.AST) -> Iterator[ast.AST]:
        if isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from [*part.decorator_list, part.args, *self._of_annotation(part.returns)]
            # Python calls a special method unasked, and the project's own decorator may call it.
            names = {it.id for one in part.decorator_list for it in _names(one)}
            if part.name.startswith("__") or not names <= self._pure:
                yield from part.body
        elif isinstance(part, ast.arg | ast.AnnAssign):
            yield from self._of_annotation(part.annotation)
            yield from filter(None, [getattr(part, "value", None)])
        elif isinstance(part, ast.Call) and getattr(part.func, "id", None) in _NODE_MAKERS:
            yield from _of_node(part, self._impure)
        else:
            yield from ast.iter_child_nodes(part)

    def _of_annotation(self, annotation: ast.AST | None) -> list[ast.AST]:
        """Naming `pd.DataFrame` computes nothing, but a parameter's model runs its validators."""
        parts = list(ast.walk(annotation)) if annotation else []
        if any(isinstance(it, ast.Call) or getattr(it, "attr", "") == "environ" for it in parts):
            return parts[:1]
        words = re.findall(r"\w+", ast.unparse(annotation)) if annotation else []
        return [ast.Name(word) for word in words if word in self._definitions]


def _bodies(definition: ast.AST) -> list[ast.AST]:
    if isinstance(definition, ast.ClassDef):
        return [it for member in definition.body for it in _bodies(member)]
    return [*definition.body] if isinstance(definition, _Definition) else [definition]


def _names(part: ast.AST) -> list[ast.Name]:
    return [it for it in ast.walk(part) if isinstance(it, ast.Name)]


def _of_node(call: ast.Call, impure: set[str]) -> list[ast.AST]:
    """A node's function is kept for the run, and not called."""
    function = next((it.value for it in call.keywords if it.arg == "func"), None)
    function = function or next(iter(call.args), None)
    root = function
    while isinstance(root, ast.Attribute):
        root = root.value
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    is_own = isinstance(root, ast.Name) and root.id not in impure
    return [call.func, *(it for it in arguments if not (is_own and it is function))]
