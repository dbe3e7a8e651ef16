"""One evaluation's state, and the limits that make it safe on code that nobody has read."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

from keelway.errors import KeelwayError, Position
from keelway_policies.model.python.evaluator import calls, expressions, statements
from keelway_policies.model.python.evaluator.modules import Modules
from keelway_policies.model.python.evaluator.values import (
    Class,
    Instance,
    Opaque,
    Scope,
    Stream,
    Unknown,
    Unresolved,
    need,
)
from keelway_policies.model.repository.files import Files

MOST_STEPS = 2_000_000
DEEPEST_CALL = 40
DEEPEST_VALUE = 40
LARGEST_NUMBER = 2**64
_CHARACTERS_PER_STEP = 16
_PYTHON_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, KeelwayError)


class Exhausted(Exception):
    """Nothing inside the evaluator catches this, so that it ends all work at once."""


class Machine:
    def __init__(self, files: Files, source_dir: str, package: str, steps: int = MOST_STEPS):
        self.package = package
        self.modules = Modules(self, files, source_dir)
        self.steps_left = self._steps = steps
        #: The call that is being made.
        self.position: Position | None = None
        self.root = files.root
        #: The project's own objects behind nodes and pipelines of its subclasses, by their id.
        self.subclassed: dict[int, Instance] = {}
        #: The modules in which `find_pipelines` has found no `create_pipeline`.
        self.unexported: set[str] = set()
        self._depth = 0
        self._doubted: dict[int, tuple[object, Unknown]] = {}

    def load(self, module: str, function: str | None = None) -> Any:
        """A module, or the result of calling one of its functions."""
        self.steps_left = self._steps
        try:
            loaded = self.modules.load(module)
            if function is None:
                return loaded
            return self.trusted(self.call(self.modules.member(need(loaded), function)))
        except Unresolved as error:
            return error.unknown
        except Exhausted:
            return Unknown(f"it takes more than {self._steps:,} steps", self.position)
        except RecursionError:
            return Unknown("it is nested too deeply", self.position)

    def spend(self, steps: int = 1) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise Exhausted

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        self.spend()
        try:
            value = expressions.evaluate(node, scope)
        except (Unresolved, *_PYTHON_ERRORS) as error:
            scope.risks += 1
            value = self.unknown(error, scope.position(node))
        return self.trusted(value) if self._doubted else value

    def execute(self, body: list[ast.stmt], scope: Scope) -> statements.Exit | None:
        """Raises `Unresolved` if it cannot tell whether the statements after these run."""
        for statement in body:
            self.spend()
            try:
                if leave := statements.execute(statement, scope):
                    return leave
            except (Unresolved, *_PYTHON_ERRORS) as error:
                scope.risks += 1
                statements.skip([statement], scope, self.unknown(error, scope.position(statement)))
        return None

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        self.spend()
        try:
            return calls.call(self, function, args, kwargs)
        except _PYTHON_ERRORS as error:
            raise Unresolved(self.unknown(error, self.position)) from None

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self._depth >= DEEPEST_CALL:
            raise RecursionError
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def unknown(self, error: Exception, position: Position | None) -> Unknown:
        if isinstance(error, Unresolved):
            error.unknown.position = error.unknown.position or position
            return error.unknown
        kind = "" if isinstance(error, KeelwayError) else f"{type(error).__name__}: "
        return Unknown(f"it would fail ({kind}{str(error)[:400].rstrip('.')})", position)

    def doubt(self, value: Any, cause: Unknown) -> None:
        """Code that could not be followed may have changed this object, or anything in it."""
        pending, seen = [value], set()
        while pending:
            self.spend()
            value = pending.pop()
            is_mutable = isinstance(value, list | dict | set | Instance)
            if id(value) in seen or id(value) in self._doubted:
                continue
            seen.add(id(value))
            if isinstance(value, Instance) and value.of.members:
                continue
            if is_mutable:
                self._doubted[id(value)] = value, cause
            if isinstance(value, Instance):
                pending += value.attributes.values()
            elif is_mutable or isinstance(value, tuple):
                pending += value.values() if isinstance(value, dict) else value

    def trusted(self, value: Any) -> Any:
        return self._doubted[id(value)][1] if id(value) in self._doubted else value

    def items(self, value: Any) -> list[Any]:
        """What iterating over a value gives. The items may be unknown, but not their number."""
        value = need(self.trusted(value))
        if isinstance(value, Class) and value.members:
            value = value.members
        elif isinstance(value, Instance) and "NamedTuple" in value.of.traits:
            value = [value.attributes[name] for name in value.of.fields]
        if not isinstance(value, str | list | tuple | dict | set | frozenset | range):
            raise Unresolved("it loops over an object that is not a plain collection")
        self.spend(len(value))
        found = sorted(value, key=_stable) if isinstance(value, set | frozenset) else list(value)
        if isinstance(value, Stream):
            value.clear()
        return [self.trusted(item) for item in found] if self._doubted else found

    def plain(self, value: Any, *, identities: bool = False, depth: int = 0) -> Any:
        """A copy that Python's own operators can be given, paid for by its size.

        With `identities`, it may hold objects that equal only themselves.
        """
        self.spend()
        value = need(self.trusted(value))
        if depth > DEEPEST_VALUE:
            raise Unresolved("a value is nested too deeply")
        if isinstance(value, str | bytes):
            self.spend(len(value) // _CHARACTERS_PER_STEP)
        elif isinstance(value, PurePath):
            self.spend(len(str(value)) // _CHARACTERS_PER_STEP)
        elif isinstance(value, int) and abs(value) > LARGEST_NUMBER:
            raise Unresolved("a number is too large")
        elif isinstance(value, range):
            self.spend(len(value))
        elif isinstance(value, dict):
            pairs = self.plain(list(value.items()), identities=identities, depth=depth + 1)
            return dict(pairs)
        elif isinstance(value, Stream):
            return self.plain(self.items(value), identities=identities, depth=depth + 1)
        elif isinstance(value, list | tuple | set | frozenset):
            return type(value)(self.plain(i, identities=identities, depth=depth + 1) for i in value)
        elif isinstance(value, Instance) and value.of.members and value.of.traits & _MIXED_IN:
            return self.plain(value.attributes["value"], depth=depth + 1)
        elif isinstance(value, Opaque) and not (identities and _equals_only_itself(value)):
            raise Unresolved("it uses an object where only text, numbers and containers are read")
        return value

    def key(self, value: Any) -> Any:
        """The value itself, once it is known to be safe to hash."""
        checked = self.plain(value, identities=True)
        return value if isinstance(value, Instance) else checked


_MIXED_IN = {"str", "int", "StrEnum", "IntEnum"}


def _equals_only_itself(value: Opaque) -> bool:
    return not isinstance(value, Instance) or bool(value.of.members)


def _stable(item: object) -> str:
    return item if isinstance(item, str) else repr(item) if isinstance(item, int | float) else ""
