"""Attributes, and the classes that describe pipelines: constants, enums, records, builders."""

import ast
from typing import TYPE_CHECKING, Any

from keelway.errors import Position
from keelway.pipeline import Node, Pipeline
from keelway_policies.model.python.evaluator import framework, library, methods
from keelway_policies.model.python.evaluator.values import (
    Class,
    External,
    Function,
    Instance,
    Native,
    Partial,
    Scope,
    Unknown,
    Unresolved,
    need,
)

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine

_ENUMS = {"Enum", "StrEnum", "IntEnum"}
_RECORDS = {"dataclass", "NamedTuple"}
_UNDERSTOOD = {*_ENUMS, *_RECORDS, "object", "ABC", "str", "int"}


def define(node: ast.ClassDef, scope: Scope) -> Class:
    machine, body = scope.machine, scope.child(is_class=True)
    built = Class(node.name, scope.module, {}, [], {"metaclass"} if node.keywords else set())
    for base in reversed([machine.evaluate(base, scope) for base in node.bases]):
        if isinstance(base, Class):
            machine.spend(len(base.attributes) + len(base.fields))
            built.attributes |= base.attributes
            built.fields += base.fields
            built.traits |= base.traits
        else:
            name = base.name if isinstance(base, External | Native) else "unknown"
            built.traits.add(name.rpartition(".")[2])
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
    instance = Instance(of, {})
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


def attributes_of(owner: Any) -> dict[str, Any]:
    if isinstance(need(owner), Scope):
        return owner.names  # type: ignore[no-any-return]
    if isinstance(owner, Class | Instance | Function | Partial):
        return owner.attributes
    raise Unresolved("it sets an attribute of an object that is not the project's own")


def attribute(machine: "Machine", owner: Any, name: str, position: Position | None) -> Any:
    if isinstance(owner, External | Native):
        return library.lookup(f"{owner.name}.{name}", position, machine)
    if isinstance(owner, Unknown) and owner.function and name == "__name__":
        owner = owner.function
    if isinstance(need(owner), Scope):
        return machine.modules.member(owner, name)
    if isinstance(owner, Node | Pipeline):
        return framework.attribute(machine, owner, name)
    if not isinstance(owner, Class | Instance | Function | Partial):
        return methods.method(owner, name)
    if not isinstance(owner, Class) and name in owner.attributes:
        return owner.attributes[name]
    of = owner.of if isinstance(owner, Instance) else owner
    if name not in of.attributes:
        raise Unresolved(f"the attribute '{name}' is not set where it can be read")
    value = of.attributes[name]
    if not isinstance(value, Function) or value.kind == "static":
        return value
    if value.kind == "class":
        return Partial(value, (of,), attributes=value.attributes)
    if isinstance(owner, Instance) and value.kind == "property":
        return machine.call(value, owner)
    is_bound = isinstance(owner, Instance)
    return Partial(value, (owner,), attributes=value.attributes) if is_bound else value
