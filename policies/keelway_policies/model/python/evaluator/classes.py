"""Attributes, and the classes that describe pipelines: constants, enums, records, builders."""

import ast
from typing import TYPE_CHECKING, Any

from keelway.errors import Position
from keelway.pipeline import Node, Pipeline
from keelway_policies.model.python.evaluator import framework, library, methods, standard
from keelway_policies.model.python.evaluator.values import (
    Class,
    External,
    Function,
    Instance,
    Native,
    Partial,
    Scope,
    Super,
    Unknown,
    Unresolved,
    need,
)

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine

_ENUMS = {"Enum", "StrEnum", "IntEnum"}
_RECORDS = {"dataclass", "NamedTuple"}
_WIRED = {"Node", "Pipeline"}
_SEVERAL_BASES = "several bases"
_UNDERSTOOD = {*_ENUMS, *_RECORDS, *_WIRED, _SEVERAL_BASES, "object", "ABC", "str", "int"}
# A subclass of Node or Pipeline that has one of these may be wired otherwise than it was built.
_WIRING = {"inputs", "outputs", "name", "namespace", "nodes", "__add__", "__radd__"}


def define(node: ast.ClassDef, scope: Scope) -> Class:
    machine = scope.machine
    built = Class(node.name, scope.module, {}, [], {"metaclass"} if node.keywords else set())
    body = scope.child(names={"__class__": built}).child(is_class=True)
    bases = [machine.evaluate(base, scope) for base in node.bases]
    if sum(isinstance(base, Class) for base in bases) > 1:
        built.traits.add(_SEVERAL_BASES)
    for base in reversed(bases):
        if isinstance(base, Class):
            machine.spend(len(base.attributes) + len(base.fields))
            built.attributes |= base.attributes
            built.fields += base.fields
            built.traits |= base.traits
        else:
            name = base.name if isinstance(base, External | Native) else "unknown"
            last = name.rpartition(".")[2]
            built.traits.add(last if isinstance(base, Native) or last not in _WIRED else name)
    built.inherited = dict(built.attributes)
    machine.execute(node.body, body)
    built.attributes |= {**body.names, "__name__": node.name}
    annotated = [each.target for each in node.body if isinstance(each, ast.AnnAssign)]
    own_fields = [target.id for target in annotated if isinstance(target, ast.Name)]
    built.fields = list(dict.fromkeys(built.fields + own_fields))
    for name, value in body.names.items() if built.traits & _ENUMS else ():
        if not name.startswith("_") and not isinstance(value, Function):
            if value is library.AUTO:
                value = name.lower() if "StrEnum" in built.traits else len(built.members) + 1
            built.attributes[name] = Instance(built, {"name": name, "value": value})
            built.members.append(built.attributes[name])
    return built


def instantiate(
    machine: "Machine", of: Class, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if of.traits - _UNDERSTOOD or of.attributes.keys() & {"__new__", "__setattr__"}:
        raise Unresolved(f"it depends on what {of.name}() returns")
    if of.members:
        values = [machine.plain(member.attributes["value"]) for member in of.members]
        return of.members[values.index(machine.plain(*args))]
    instance = Instance(of, {}, made_at=machine.position)
    if of.traits & _WIRED:
        return _wired(machine, instance, args, kwargs)
    if "__init__" in of.attributes:
        machine.call(of.attributes["__init__"], instance, *args, **kwargs)
    elif of.traits & _RECORDS:
        instance.attributes = dict(zip(of.fields, args, strict=False)) | kwargs
        for name in of.fields:
            if name not in instance.attributes:
                default = of.attributes[name]
                is_factory = isinstance(default, library.Factory)
                instance.attributes[name] = machine.call(default.make) if is_factory else default
        if "__post_init__" in of.attributes:
            machine.call(of.attributes["__post_init__"], instance)
    return instance


def _wired(
    machine: "Machine", instance: Instance, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """The framework's own node or pipeline, as the `__init__` of a subclass has it built."""
    of = instance.of
    if "__init__" in of.attributes:
        machine.call(of.attributes["__init__"], instance, *args, **kwargs)
    else:
        _base_init(machine, instance, *args, **kwargs)
    need(machine.trusted(instance))
    names = {name.removeprefix("_") for name in (*of.attributes, *instance.attributes)}
    if instance.built is None or (names | of.attributes.keys()) & _WIRING:
        raise Unresolved(f"{of.name} decides its own inputs, outputs or name")
    machine.subclassed[id(instance.built)] = instance
    return instance.built


def _base_init(machine: "Machine", instance: Any, /, *args: Any, **kwargs: Any) -> None:
    """The `__init__` of the base from outside the project."""
    if wired := instance.of.traits & _WIRED:
        machine.position = instance.made_at
        try:
            builder = framework.lookup(f"keelway.{min(wired)}", None, machine)
            instance.built = machine.call(builder, *args, **kwargs)
        except Unresolved as error:
            machine.doubt(instance, machine.unknown(error, instance.made_at))
            raise


def _inherited(machine: "Machine", proxy: Super, name: str) -> Any:
    owner = need(proxy.owner)
    if _SEVERAL_BASES in (owner.of if isinstance(owner, Instance) else owner).traits:
        raise Unresolved("it calls super() in a class with several bases")
    if name in proxy.of.inherited:
        return _bound(machine, proxy.of.inherited[name], owner)
    if name != "__init__":
        raise Unresolved(f"it depends on {name}() of a class from outside the project")
    return Partial(Native(name, _base_init), (owner,))


def attributes_of(owner: Any) -> dict[str, Any]:
    if isinstance(need(owner), Scope):
        return owner.names  # type: ignore[no-any-return]
    if isinstance(owner, Class | Instance | Function | Partial):
        return owner.attributes
    raise Unresolved("it sets an attribute of an object that is not the project's own")


def attribute(machine: "Machine", owner: Any, name: str, position: Position | None) -> Any:
    if isinstance(owner, Native) and owner.name.rpartition(".")[2] in _WIRED and name == "__init__":
        return Native(name, _base_init)
    if isinstance(owner, Native) and owner.name == "builtins.str":  # As in `key=str.lower`.
        return Native(name, lambda m, text, *args: m.call(methods.method(need(text), name), *args))
    if isinstance(owner, External | Native):
        return library.lookup(f"{owner.name}.{name}", position, machine)
    if isinstance(owner, Unknown) and owner.function and name == "__name__":
        owner = owner.function
    if isinstance(need(owner), Scope):
        return machine.modules.member(owner, name)
    if isinstance(owner, Super):
        return _inherited(machine, owner, name)
    if isinstance(owner, Node | Pipeline):
        own = machine.subclassed.get(id(owner))
        if own is None or (name not in own.attributes and name not in own.of.attributes):
            return framework.attribute(machine, owner, name)
        owner = need(machine.trusted(own))
    if not isinstance(owner, Class | Instance | Function | Partial):
        return (
            standard.attribute(machine, owner, name)
            if isinstance(owner, standard.VALUES)
            else methods.method(owner, name)
        )
    if not isinstance(owner, Class) and name in owner.attributes:
        return owner.attributes[name]
    of = owner.of if isinstance(owner, Instance) else owner
    if name not in of.attributes:
        raise Unresolved(f"the attribute '{name}' is not set where it can be read")
    return _bound(machine, of.attributes[name], owner)


def _bound(machine: "Machine", value: Any, owner: Any) -> Any:
    """A class's attribute, as it looks from an instance or from the class."""
    of = owner.of if isinstance(owner, Instance) else owner
    if not isinstance(value, Function) or value.kind == "static":
        return value
    if value.kind == "class":
        return Partial(value, (of,), attributes=value.attributes)
    if isinstance(owner, Instance) and value.kind == "property":
        return machine.call(value, owner)
    is_bound = isinstance(owner, Instance)
    return Partial(value, (owner,), attributes=value.attributes) if is_bound else value
