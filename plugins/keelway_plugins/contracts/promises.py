"""What a contract promises its readers, in terms that Pandera and Pydantic have in common."""

from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from keelway.errors import KeelwayError

WHOLE = ""
_CONSTANTS = (int, float, str, tuple, list, set, frozenset)


class ContractError(KeelwayError):
    """A contract cannot be found, read or compared."""

    exit_code = 2


class Bound(NamedTuple):
    value: Any
    inclusive: bool = True


@dataclass
class Promises:
    """About one column or field or, under the name `WHOLE`, about the table or document."""

    type: str = "any"
    required: bool = True
    nullable: bool = False
    # Nothing but the listed columns or fields is allowed in it.
    closed: bool = False
    allowed: frozenset[str] | None = None
    forbidden: frozenset[str] = frozenset()
    # By what is bounded: "value" or "length".
    lowest: dict[str, Bound] = field(default_factory=dict)
    highest: dict[str, Bound] = field(default_factory=dict)
    # Checks that can only be compared for being the same: each one's name, and its content.
    others: set[tuple[str, str]] = field(default_factory=set)

    def allow_only(self, values: Any) -> None:
        shown = frozenset(map(repr, values))
        self.allowed = shown if self.allowed is None else self.allowed & shown

    def at_least(self, measure: str, bound: Bound) -> None:
        if measure not in self.lowest or is_above(bound, self.lowest[measure]):
            self.lowest[measure] = bound

    def at_most(self, measure: str, bound: Bound) -> None:
        if measure not in self.highest or is_below(bound, self.highest[measure]):
            self.highest[measure] = bound


@dataclass
class Contract:
    kind: str
    fields: dict[str, Promises]
    unique: set[frozenset[str]] = field(default_factory=set)


def is_above(one: Bound, other: Bound) -> bool:
    """Whether `one`, as a lower bound, shuts out more."""
    return bool((one.value, not one.inclusive) > (other.value, not other.inclusive))


def is_below(one: Bound, other: Bound) -> bool:
    return bool((one.value, one.inclusive) < (other.value, other.inclusive))


def code_digest(function: Any) -> str:
    """The same for two checks that are written the same, wherever they stand."""
    return sha256(repr(_content(function, set())).encode()).hexdigest()


def _content(value: Any, seen: set[int]) -> Any:
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_content(item, seen) for item in value.co_consts]
    parts = _parts(value)
    if parts is None:
        return repr(value)
    if id(value) in seen:
        return None
    seen.add(id(value))
    return [_content(part, seen) for part in parts]


def _parts(value: Any) -> list[Any] | None:
    """What decides how a check behaves, for the things whose repr does not tell."""
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, type):
        # Each version is a class of its own, so only the constants that a check may read count.
        constants = {name: it for cls in reversed(value.__mro__) for name, it in vars(cls).items()}
        return [
            it
            for name, it in sorted(constants.items())
            if not name.startswith("__") and isinstance(it, _CONSTANTS)
        ]
    if isinstance(value, FunctionType):
        scope = value.__globals__
        named = [scope.get(name) for name in _names_in(value.__code__)]
        # A library's functions are the same in both versions, and lead on for ever.
        own = [it for it in named if getattr(it, "__globals__", scope) is scope]
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, *held, *own]
    has_repr = any("__repr__" in vars(kind) for kind in type(value).__mro__[:-1])
    return None if has_repr else list(getattr(value, "__dict__", {}).values())


def _names_in(code: CodeType) -> list[str]:
    inner = [it for it in code.co_consts if isinstance(it, CodeType)]
    return [*code.co_names, *(name for it in inner for name in _names_in(it))]
