"""The values that the evaluator has beside Python's plain data."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Optional

from keelway.errors import Position
from keelway_policies.model.repository.python_file import PythonFile

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine


class Opaque:
    """Python's own operators must never look inside one of these."""


@dataclass(eq=False)
class Unknown(Opaque):
    reason: str
    position: Position | None = None
    #: The function behind a decorator that could not be followed.
    function: Optional["Function"] = None


@dataclass(eq=False)
class Variable(Unknown):
    """The value of an environment variable."""

    #: What the code takes where it is not set.
    default: Any = None


class External(Unknown):
    """A name from outside the project, such as `os.environ`."""

    def __init__(self, name: str, position: Position | None) -> None:
        super().__init__(f"it depends on {name}", position)
        self.name = name


class Unresolved(Exception):
    def __init__(self, cause: Unknown | str) -> None:
        self.unknown = Unknown(cause) if isinstance(cause, str) else cause


class Stream(list[Any]):
    """A generator's items, computed at once but used up as a generator's are."""


@dataclass(eq=False)
class Scope(Opaque):
    """A module, or the locals of a call, a class body or a comprehension."""

    machine: "Machine"
    file: PythonFile | None
    module: str
    parent: Optional["Scope"] = None
    names: dict[str, Any] = field(default_factory=dict)
    #: Names that `global` and `nonlocal` bind in another scope.
    owners: dict[str, "Scope"] = field(default_factory=dict)
    is_class: bool = False
    is_comprehension: bool = False
    yielded: Stream | None = None
    #: How many of this scope's operations might have raised an exception.
    risks: int = 0
    #: Set where names may exist that were not seen, as after a star import from outside.
    doubt: Unknown | None = None

    @property
    def top(self) -> "Scope":
        return self.parent.top if self.parent else self

    def child(self, **options: Any) -> "Scope":
        return Scope(self.machine, self.file, self.module, self, **options)

    def holder(self, name: str) -> Optional["Scope"]:
        scope: Scope | None = self.owners.get(name, self)
        while scope and name not in scope.names:
            scope = scope.parent
        return scope

    def bind(self, name: str, value: Any) -> None:
        self.owners.get(name, self).names[name] = value

    def position(self, node: ast.AST) -> Position | None:
        return self.file.position(node) if self.file else None


@dataclass(eq=False)
class Function(Opaque):
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any]
    attributes: dict[str, Any]
    #: "static", "class" or "property" for such a method.
    kind: str = ""


@dataclass(eq=False)
class Partial(Opaque):
    function: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Native(Opaque):
    """A function that the evaluator provides. It is given the machine first."""

    name: str
    run: Callable[..., Any]


@dataclass(eq=False)
class Class(Opaque):
    name: str
    module: str
    attributes: dict[str, Any]
    fields: list[str]
    #: What it takes from outside the project: "Enum", "dataclass", "BaseModel" and so on.
    traits: set[str]
    members: list["Instance"] = field(default_factory=list)
    #: The attributes of its bases, which `super()` finds.
    inherited: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Instance(Opaque):
    of: Class
    attributes: dict[str, Any]
    #: For a subclass of `Node` or `Pipeline`, what the base's `__init__` made.
    built: Any = None
    made_at: Position | None = None


@dataclass(eq=False)
class Super(Opaque):
    """What `super()` gives in a method of `of`."""

    of: Class
    owner: Any


def need(value: Any) -> Any:
    if isinstance(value, Unknown):
        raise Unresolved(value)
    return value
