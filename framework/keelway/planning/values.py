"""A digest of a live object: a parameter, a node's function, or data in memory."""

import logging
import sys
from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from inspect import CO_NESTED
from itertools import islice
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from keelway.planning import own_code

# A module, and a dotted name in it or the line where a function starts.
Root = tuple[str, str | int]
_READ_LATER = ("dask", "duckdb", "ibis", "pyspark", "xarray")
_SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes, type(...)})
_SAMPLED_ITEMS = 200
_SAMPLED_OBJECTS = 3000


class Description:
    """Own code counts here only as `roots`, to be judged by its source.

    Unless `is_thorough`, a large value is sampled. That can show that two values differ, but not
    that they are the same, so `is_complete` is then False, as it is for a lock or a connection.
    """

    def __init__(self, value: Any, *, is_thorough: bool = True, without: str = "\0") -> None:
        """`without` is left out of texts, so that a project's folder can move."""
        self.roots: set[Root] = set()
        self.texts: list[str] = []
        self.is_complete = True
        self.holds_own_code = False
        self._is_thorough = is_thorough
        self._hash = sha256()
        # The objects stay referenced, so that no id is used twice.
        seen: dict[int, tuple[int, Any]] = {}
        pending = [value]
        while pending and (is_thorough or len(seen) < _SAMPLED_OBJECTS):
            kind = type(value := pending.pop())
            if kind is str:
                self.texts.append(value)
                self._note(value.replace(without, ""))
            elif kind in _SCALARS:
                self._note(value)
            elif id(value) in seen and kind is not tuple:
                self._note(("again", seen[id(value)][0]))
            else:
                seen.setdefault(id(value), (len(seen), value))
                try:
                    parts = list(self._parts(value))
                except Exception:  # Taking an object apart runs its code, which may raise anything.
                    self.is_complete, parts = False, []
                self._note((kind.__name__, len(parts)))
                pending += parts
        self.is_complete &= not pending
        self.digest = self._hash.hexdigest()[:24]

    def _note(self, fact: object) -> None:
        self._hash.update(f"{fact!a},".encode())

    def _step(self, length: int) -> int:
        step = 1 if self._is_thorough else length // _SAMPLED_ITEMS + 1
        self.is_complete &= step == 1
        self._note(length)
        return step

    def _parts(self, value: Any) -> Iterator[Any]:
        kind = type(value)
        library = (kind.__module__ or "").partition(".")[0]
        if kind in (list, tuple):
            yield from self._items(value[:: self._step(len(value))])
        elif kind is dict:
            step = self._step(len(value))
            yield from (part for item in islice(value.items(), 0, None, step) for part in item)
        elif kind in (set, frozenset):
            is_small = self._step(len(value)) == 1
            yield from self._items(sorted(value, key=repr)) if is_small else ()
        elif isinstance(value, ModuleType):
            self._add_root(value.__name__, "")
            self._note(value.__name__)
        elif kind is FunctionType:
            yield from self._function_parts(value)
        elif isinstance(value, type):
            yield from self._class_parts(value)
        elif kind is CodeType:
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
        elif kind is MethodType:
            yield from (value.__func__, value.__self__)
        elif kind is partial:
            yield from (value.func, value.args, value.keywords)
        elif kind in (staticmethod, classmethod) or hasattr(kind, "cache_info"):
            yield value.__wrapped__
        elif isinstance(value, PurePath | logging.Logger):
            yield str(value) if isinstance(value, PurePath) else value.name
        elif library in ("numpy", "pandas", "polars") and (table := self._table(library, value)):
            yield from table
        else:
            yield from self._state(value, library)

    def _items(self, items: Any) -> Any:
        """A long list of numbers is digested in one go."""
        if len(items) > _SAMPLED_ITEMS and set(map(type, items)) <= _SCALARS:
            self._note(items)
            return ()
        return items

    def _table(self, library: str, value: Any) -> list[Any] | None:
        """By values and types, since equal tables may differ in how their memory is laid out."""
        name = type(value).__name__
        if name == "ndarray":
            flat = value if self._is_thorough else value.flat[:: self._step(value.size)]
            if value.dtype.hasobject:
                return [value.shape, flat.ravel().tolist()]
            self._hash.update(flat.ravel().view("u1"))
            return [value.shape, str(value.dtype)]
        if name not in ("DataFrame", "Series"):
            return None
        step, frame = self._step(len(value)), value if name == "DataFrame" else value.to_frame()
        if library == "polars":
            return [str(frame.schema), frame.gather_every(step).hash_rows().to_list()]
        types = [*map(repr, frame.dtypes), repr(frame.index.dtype)]
        rows = sys.modules["pandas"].util.hash_pandas_object(frame.iloc[::step], categorize=False)
        self._hash.update(rows.to_numpy().tobytes())
        return [repr([*frame.columns, *frame.index.names]), types, frame.attrs]

    def _state(self, value: Any, library: str) -> Iterator[Any]:
        is_standard = library in sys.stdlib_module_names or library in ("numpy", "pandas")
        if not self._is_thorough and not is_standard:
            # Pickling may copy a large object, or compute a lazy one.
            self.is_complete = False
            yield from (type(value), vars(value))
            return
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str) or type(value) is BuiltinFunctionType:
            self._add_root(getattr(value, "__module__", None) or type(value).__module__, "")
        if isinstance(reduced, str):
            yield reduced
        else:
            yield from (list(part) if isinstance(part, Iterator) else part for part in reduced)

    def _function_parts(self, function: FunctionType) -> Iterator[Any]:
        code, namespace = function.__code__, function.__globals__
        module = namespace.get("__name__", "")
        # A library's decorator keeps the user's function in its closure.
        yield [it.cell_contents for it in function.__closure__ or ()]
        self._note((module, code.co_name))
        if own_code.is_installed(code.co_filename) or code.co_filename.startswith("<frozen"):
            self.roots.add((module, code.co_name))
            return
        self.holds_own_code = True
        has_source = own_code.is_loaded(code.co_filename)
        if has_source:
            self.roots.add((module, code.co_firstlineno))
        if not has_source or code.co_flags & CO_NESTED or code.co_name == "<lambda>":
            yield from (code, function.__defaults__, function.__kwdefaults__)
        if not has_source:  # As in a notebook.
            yield [namespace[name] for name in names_in(code) if name in namespace]

    def _class_parts(self, cls: type) -> Iterator[Any]:
        self._note((cls.__module__, cls.__qualname__))
        if not self._add_root(cls.__module__, cls.__qualname__.partition(".")[0]):
            yield [it for it in vars(cls).values() if isinstance(it, FunctionType)]

    def _add_root(self, module: str, name: str) -> bool:
        """Returns whether the module's code is judged by its source or by its version."""
        file = getattr(sys.modules.get(module), "__file__", None)
        self.roots.add((module, name))
        is_library = own_code.is_installed(file) if file else module != "__main__"
        self.holds_own_code |= not is_library
        return is_library or own_code.is_loaded(file or "")


def is_read_later(data: Any) -> bool:
    """Whether it is a plan for data, which is read only when it is used."""
    kind = type(data)
    return "Lazy" in kind.__name__ or kind.__module__.startswith(_READ_LATER)


def data_digest(data: Any) -> str | None:
    """None for anything but plain data: other objects behave by code, not by state alone."""
    if is_read_later(data):
        return None
    found = Description(data)
    return found.digest if found.is_complete and not found.holds_own_code else None


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from names_in(inner)
