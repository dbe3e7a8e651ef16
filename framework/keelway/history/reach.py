"""A digest of everything that a function can reach: helpers, classes, constants and libraries.

It follows live objects and not source text, so a constant counts by the value that it has, however
it was computed, and neither comments nor line numbers count at all.
"""

import ast
import dis
import linecache
import os
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from hashlib import sha256
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any

from keelway.history.libraries import is_released

_SCALARS = (type(None), bool, int, float, complex, str, bytes, type(...))
_LOOKS_UP_BY_NAME = frozenset({"eval", "exec", "globals", "__import__", "import_module", "modules"})
_READS_ENVIRONMENT = frozenset({"environ", "getenv"})


class Reach:
    """`is_complete` is False where something could not be followed, and so may be anything."""

    def __init__(self, package: str, *roots: Any) -> None:
        self.libraries: set[str] = set()
        self.variables: set[str] = set()
        self.is_complete = True
        self.stays_in_package = True
        self._package = package
        self._hash = sha256()
        # The objects stay referenced, so that no id is used twice.
        self._seen: dict[int, tuple[int, Any]] = {}
        pending = list(roots)
        while pending:
            pending += self._visit(pending.pop())
        self.digest = self._hash.hexdigest()[:32]

    def _note(self, *facts: object) -> None:
        self._hash.update(repr(facts).encode())

    def _visit(self, value: Any) -> list[Any]:
        if type(value) in _SCALARS:
            self._note(value)
            return []
        if id(value) in self._seen and type(value) is not tuple:
            self._note("again", self._seen[id(value)][0])
            return []
        self._seen.setdefault(id(value), (len(self._seen), value))
        try:
            parts = list(self._parts(value))
        except Exception:
            self.is_complete, parts = False, []
        self._note(type(value).__name__, len(parts))
        return parts

    def _parts(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        if kind in (list, tuple):
            yield from value
        elif kind in (dict, MappingProxyType):
            yield from (part for item in value.items() for part in item)
        elif kind in (set, frozenset):
            yield from sorted(value, key=repr)
        elif isinstance(value, ModuleType):
            if self._is_own(value.__name__):
                yield {k: v for k, v in vars(value).items() if not k.startswith("__")}
        elif kind is FunctionType:
            yield from self._function_parts(value)
        elif isinstance(value, type):
            yield from self._class_parts(value)
        elif kind is CodeType:
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
            yield (
                value.co_argcount,
                value.co_kwonlyargcount,
                getattr(value, "co_exceptiontable", b""),
            )
        elif kind is MethodType:
            yield from (value.__func__, value.__self__)
        elif kind in (property, cached_property):
            yield [getattr(value, name, None) for name in ("fget", "fset", "func")]
        elif kind in (staticmethod, classmethod) or hasattr(kind, "cache_info"):
            yield value.__wrapped__
        else:
            yield from self._state(value)

    def _state(self, value: Any) -> Iterator[Any]:
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str) or type(value) is BuiltinFunctionType:
            self._is_own(getattr(value, "__module__", None) or type(value).__module__)
        if isinstance(reduced, str):
            yield reduced
        else:
            yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)

    def _function_parts(self, function: FunctionType) -> Iterator[Any]:
        yield function.__qualname__
        # A library's decorator keeps the user's function in its closure.
        yield [cell.cell_contents for cell in function.__closure__ or ()]
        if self._is_own(function.__globals__.get("__name__", "")):
            yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
            yield vars(function)
            yield from self._globals_used(function.__code__, function.__globals__)

    def _globals_used(self, code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
        if not _LOOKS_UP_BY_NAME.isdisjoint(code.co_names):
            self.is_complete = False
        if not _READS_ENVIRONMENT.isdisjoint(code.co_names):
            names = (*code.co_consts, *map(namespace.get, code.co_names))
            variables = [str(name) for name in names if _is_variable_name(name)]
            self.variables.update(variables)
            yield list(map(os.environ.get, variables))
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for index, step in enumerate(steps):
            if step.opname == "IMPORT_NAME":
                is_relative = steps[index - 2].argval != 0
                if is_relative or self._is_own(step.argval):
                    self.is_complete = False
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
                value = namespace[step.argval]
                # `helpers.clean` reaches that one function, and not the rest of its module.
                for following in steps[index + 1 : index + 9]:
                    is_attribute = following.opname in ("LOAD_ATTR", "LOAD_METHOD")
                    if not (is_attribute and isinstance(value, ModuleType)):
                        break
                    if not self._is_own(value.__name__) or following.argval not in vars(value):
                        break
                    value = vars(value)[following.argval]
                yield value
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                yield from self._globals_used(inner, namespace)

    def _class_parts(self, cls: type) -> Iterator[Any]:
        yield cls.__qualname__
        if not self._is_own(cls.__module__):
            return
        # Pydantic, Pandera and dataclasses turn a class body into tables that hold addresses, so
        # the body counts as it was written, with the globals that it names.
        namespace = vars(sys.modules[cls.__module__])
        bodies = _class_bodies("".join(linecache.getlines(namespace["__file__"])))[cls.__name__]
        for body in bodies:
            yield ast.dump(body)
            names = sorted({name.id for name in ast.walk(body) if isinstance(name, ast.Name)})
            yield [namespace[name] for name in names if name in namespace]
        yield cls.__bases__
        for name, member in vars(cls).items():
            is_generated = name.startswith("__") or name == "_abc_impl"
            if type(member) is FunctionType or not (is_generated or _is_slot(member)):
                yield name, member

    def _is_own(self, module_name: str) -> bool:
        """Whether a module is code that can change without a new version. Notes it if not."""
        top = module_name.partition(".")[0]
        if top == self._package.partition(".")[0]:
            return True
        if top in sys.stdlib_module_names:
            return False
        if is_released(module_name):
            self.libraries.add(top)
            return False
        self.stays_in_package = False
        return True


@cache
def _class_bodies(source: str) -> dict[str, list[ast.ClassDef]]:
    bodies: dict[str, list[ast.ClassDef]] = {}
    for statement in ast.walk(ast.parse(source)):
        if isinstance(statement, ast.ClassDef):
            bodies.setdefault(statement.name, []).append(statement)
    return bodies


def _is_variable_name(value: Any) -> bool:
    return isinstance(value, str) and value.isidentifier()


def _is_slot(member: Any) -> bool:
    return type(member).__name__ in ("member_descriptor", "getset_descriptor", "_tuplegetter")
