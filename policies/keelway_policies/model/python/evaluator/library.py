"""The built-ins and the few standard-library functions that pipelines are built with."""

import ast
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from keelway.errors import Position
from keelway_policies.model.python.evaluator import classes, framework, methods, operators, standard
from keelway_policies.model.python.evaluator.values import (
    Class,
    External,
    Function,
    Instance,
    Native,
    Opaque,
    Partial,
    Scope,
    Stream,
    Super,
    Unknown,
    Unresolved,
    need,
)

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine

AUTO = Opaque()


@dataclass(eq=False)
class Factory(Opaque):
    """A dataclass field's `default_factory`."""

    make: Any


def lookup(name: str, position: Position | None, machine: "Machine") -> Any:
    """The value of a dotted name from outside the project."""
    machine.spend(len(name) // 16)
    if name.partition(".")[0] in framework.PACKAGES:
        return framework.lookup(name, position, machine)
    if name == "typing.TYPE_CHECKING":
        return False
    if function := _FUNCTIONS.get(name) or standard.FUNCTIONS.get(name):
        return Native(name, function)
    if name in standard.CONSTANTS:
        return standard.CONSTANTS[name]
    return External(name.removeprefix("builtins."), position)


def _on_plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda machine, *args: function(*machine.plain(args))


def _on_items(function: Callable[..., Any]) -> Callable[..., Any]:
    def run(machine: "Machine", *args: Any, **options: Any) -> Any:
        return Stream(function(*map(machine.items, args), **machine.plain(options)))

    return run


def _counted(function: Callable[..., Any]) -> Callable[..., Any]:
    """For itertools, whose results may be far longer than their arguments."""

    def run(machine: "Machine", *args: Any, **options: Any) -> Any:
        given = [each if isinstance(each, int) else machine.items(each) for each in args]
        sizes = [each for each in (*given, *options.values()) if isinstance(each, int)]
        machine.spend(max([0, *sizes]) * (1 + len(given)))
        results = Stream()
        for each in function(*given, **options):
            machine.spend(1 + len(each))
            results.append(each)
        return results

    return run


def _sum(machine: "Machine", values: Any, start: Any = 0) -> Any:
    items = machine.items(values)
    if items and (joined := framework.joined(machine, start, items)) is not None:
        return joined
    for value in items:
        start = operators.binary(machine, ast.Add(), start, value)
    return start


def _reduce(machine: "Machine", function: Any, values: Any, *initial: Any) -> Any:
    result, *rest = *initial, *machine.items(values)
    for value in rest:
        result = machine.call(function, result, value)
    return result


def _map(machine: "Machine", function: Any, *sequences: Any) -> Any:
    rows = zip(*map(machine.items, sequences), strict=False)
    return Stream(machine.call(function, *row) for row in rows)


def _filter(machine: "Machine", test: Any, values: Any) -> Any:
    items = machine.items(values)
    return Stream(i for i in items if operators.truth(machine.call(test, i) if test else i))


def _next(machine: "Machine", stream: Any, *default: Any) -> Any:
    if not isinstance(need(stream), Stream):
        raise TypeError("next() needs an iterator")
    machine.spend(len(stream) // 64)
    return stream.pop(0) if stream else default[0]


def _isinstance(machine: "Machine", value: Any, kinds: Any) -> bool:
    def matches(kind: Any) -> bool:
        if isinstance(kind, Native) and (real := _TYPES.get(kind.name)):
            return isinstance(value, real) and not isinstance(value, Stream)
        raise Unresolved("it tests for a class that is not a plain type")

    if isinstance(need(value), Instance):
        raise Unresolved("it tests the class of an object")
    return any(map(matches, machine.items(kinds) if isinstance(kinds, tuple) else [kinds]))


def _getattr(machine: "Machine", owner: Any, name: Any, *default: Any) -> Any:
    name = machine.plain(name)
    if default and isinstance(owner, Function | Partial) and name not in owner.attributes:
        return default[0]
    return classes.attribute(machine, owner, name, machine.position)


def _hasattr(machine: "Machine", owner: Any, name: Any) -> bool:
    name = machine.plain(name)
    if isinstance(owner, Scope) and not owner.doubt:
        return name in owner.names and need(owner.names[name]) is owner.names[name]
    if isinstance(owner, Instance) and not owner.of.attributes.keys() & {"__getattr__"}:
        return name in owner.attributes or name in owner.of.attributes
    raise Unresolved("it asks for an attribute of an object that is not the project's own")


def _getter(get: Callable[..., Any]) -> Callable[..., Any]:
    def make(machine: "Machine", *keys: Any) -> Native:
        def run(machine: "Machine", owner: Any) -> Any:
            found = tuple(get(machine, owner, key) for key in keys)
            return found[0] if len(keys) == 1 else found

        return Native("getter", run)

    return make


def _named_tuple(machine: "Machine", name: Any, fields: Any, defaults: Any = ()) -> Class:
    name, fields = machine.plain((name, fields))
    fields = fields.replace(",", " ").split() if isinstance(fields, str) else list(fields)
    given = dict(zip(reversed(fields), reversed(machine.items(defaults)), strict=False))
    return Class(name, "collections", given, fields, {"NamedTuple"})


def _reusable(machine: "Machine", values: Any) -> list[Any]:
    if isinstance(values, Stream):
        raise Unresolved("it takes only a part of an iterator")
    return machine.items(values)


def _copy(machine: "Machine", value: Any, deep: bool = False) -> Any:
    if isinstance(need(machine.trusted(value)), Instance) and not value.of.members:
        raise Unresolved("it copies an object")
    with machine.deeper():
        if type(value) is dict:
            pairs = operators.mapping(machine, value).items()
            return {key: _copy(machine, each, deep) if deep else each for key, each in pairs}
        if isinstance(value, list | tuple | set):
            return type(value)(_copy(machine, i, deep) if deep else i for i in machine.items(value))
    return value


def _update_wrapper(machine: "Machine", wrapper: Any, wrapped: Any) -> Any:
    inner = wrapped.function if isinstance(wrapped, Unknown) else wrapped
    if isinstance(wrapper, Function | Partial) and isinstance(inner, Function | Partial):
        wrapper.attributes |= {**inner.attributes, "__wrapped__": inner}
    return wrapper


def _wraps(machine: "Machine", wrapped: Any) -> Native:
    return Native("wraps", lambda machine, wrapper: _update_wrapper(machine, wrapper, wrapped))


def _decorator(apply: Callable[[Any], Any]) -> Callable[..., Any]:
    """One that is written with or without arguments."""

    def run(machine: "Machine", target: Any = None, **options: Any) -> Any:
        is_bare = isinstance(target, Function | Class | Unknown)
        return apply(target) if is_bare else Native("decorator", run)

    return run


def _as_dataclass(target: Any) -> Any:
    need(target).traits.add("dataclass")
    return target


def _method_of_kind(kind: str) -> Callable[..., Any]:
    return lambda machine, function: replace(need(function), kind=kind)


def _field(machine: "Machine", default: Any = None, default_factory: Any = None, **_: Any) -> Any:
    return default if default_factory is None else Factory(default_factory)


def _default_dict(machine: "Machine", factory: Any) -> Any:
    built = operators.DefaultDict()
    built.factory = factory
    return built


def _dict(machine: "Machine", source: Any = (), /, **named: Any) -> Any:
    return operators.mapping(machine, source) | named


def _operator(op: ast.operator) -> Callable[..., Any]:
    return lambda machine, left, right: operators.binary(machine, op, left, right)


def _import_module(machine: "Machine", name: Any, package: Any = None) -> Any:
    return machine.modules.load(machine.modules.absolute(*machine.plain((name, package or ""))))


_TYPES = {
    f"builtins.{kind.__name__}": kind for kind in (str, int, float, bool, list, tuple, set, dict)
}
_BUILTINS: dict[str, Callable[..., Any]] = {
    **{f.__name__: _on_plain(f) for f in (abs, chr, divmod, float, int, max, min, ord, range)},
    "all": lambda m, values: all(map(operators.truth, m.items(values))),
    "any": lambda m, values: any(map(operators.truth, m.items(values))),
    "bool": lambda m, value: operators.truth(value),
    "classmethod": _method_of_kind("class"),
    "dict": _dict,
    "dict.fromkeys": lambda m, keys, value=None: dict.fromkeys(map(m.key, m.items(keys)), value),
    "enumerate": lambda m, values, start=0: Stream(enumerate(m.items(values), m.plain(start))),
    "filter": _filter,
    "format": lambda m, value, spec="": format(
        operators.printable(m, value), operators.modest_format(m.plain(spec))
    ),
    "frozenset": lambda m, values=(): frozenset(map(m.key, m.items(values))),
    "getattr": _getattr,
    "hasattr": _hasattr,
    "isinstance": _isinstance,
    "iter": _on_items(iter),
    "len": lambda m, value: len(value.members if isinstance(value, Class) else need(value)),
    "list": lambda m, values=(): m.items(values),
    "map": _map,
    "next": _next,
    "property": _method_of_kind("property"),
    "reversed": _on_items(reversed),
    "repr": lambda m, value: repr(operators.printable(m, value)),
    "round": lambda m, number, digits=None: round(
        m.plain(number), digits and max(-99, m.plain(digits))
    ),
    "set": lambda m, values=(): set(map(m.key, m.items(values))),
    "sorted": methods.ordered,
    "staticmethod": _method_of_kind("static"),
    "str": lambda m, value="": str(operators.printable(m, value)),
    "sum": _sum,
    "super": lambda m, of, owner: Super(need(of), owner),
    "tuple": lambda m, values=(): tuple(m.items(values)),
    "zip": _on_items(zip),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f"builtins.{name}": function for name, function in _BUILTINS.items()},
    "collections.OrderedDict": _dict,
    "collections.defaultdict": _default_dict,
    "collections.namedtuple": _named_tuple,
    "copy.copy": _copy,
    "copy.deepcopy": lambda m, value: _copy(m, value, deep=True),
    "dataclasses.dataclass": _decorator(_as_dataclass),
    "dataclasses.field": _field,
    "enum.auto": lambda m: AUTO,
    "functools.cache": _decorator(lambda function: function),
    "functools.lru_cache": _decorator(lambda function: function),
    "functools.partial": lambda m, function, /, *args, **named: Partial(function, args, named),
    "functools.reduce": _reduce,
    "functools.update_wrapper": _update_wrapper,
    "functools.wraps": _wraps,
    "importlib.import_module": _import_module,
    "itertools.chain": _on_items(itertools.chain),
    "itertools.chain.from_iterable": lambda m, rows: _on_items(itertools.chain)(m, *m.items(rows)),
    "itertools.combinations": _counted(itertools.combinations),
    "itertools.islice": lambda m, values, *bounds: Stream(
        itertools.islice(_reusable(m, values), *m.plain(bounds))
    ),
    "itertools.pairwise": _on_items(itertools.pairwise),
    "itertools.permutations": _counted(itertools.permutations),
    "itertools.product": _counted(itertools.product),
    "itertools.starmap": lambda m, function, rows: Stream(
        m.call(function, *m.items(row)) for row in m.items(rows)
    ),
    "itertools.zip_longest": _on_items(itertools.zip_longest),
    "operator.add": _operator(ast.Add()),
    "operator.attrgetter": _getter(_getattr),
    "operator.itemgetter": _getter(operators.item),
    "operator.or_": _operator(ast.BitOr()),
    "pydantic.dataclasses.dataclass": _decorator(_as_dataclass),
    "types.MappingProxyType": lambda m, mapping: mapping,
    "types.SimpleNamespace": lambda m, /, **named: Instance(
        Class("SimpleNamespace", "types", {}, [], set()), named
    ),
    "typing.cast": lambda m, kind, value: value,
}
