"""The methods of text and containers."""

import string
from typing import TYPE_CHECKING, Any

from keelway_policies.model.python.evaluator import operators
from keelway_policies.model.python.evaluator.values import Native, Unresolved

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine

_TEXT = {
    "capitalize", "casefold", "count", "endswith", "find", "index", "isalnum", "isalpha", "isdigit",
    "islower", "isupper", "lower", "lstrip", "partition", "removeprefix", "removesuffix",
    "rpartition", "rsplit", "rstrip", "split", "splitlines", "startswith", "strip", "title",
    "upper",
}  # fmt: skip
_PADDING = {"zfill", "ljust", "rjust"}
_SET_READERS = {"union", "intersection", "difference", "issubset", "issuperset", "isdisjoint"}
_BY_KEY = {"get", "pop", "setdefault", "add", "discard", "remove"}


def method(owner: Any, name: str) -> Native:
    def run(machine: "Machine", /, *args: Any, **kwargs: Any) -> Any:
        if isinstance(owner, str):
            return _of_text(machine, machine.plain(owner), name, args, kwargs)
        try:
            return _of_container(machine, owner, name, args, kwargs)
        except Unresolved as error:
            if name not in {"get", "index", "count", *_SET_READERS}:
                machine.doubt(owner, machine.unknown(error, machine.position))
            raise

    if not isinstance(owner, str | list | tuple | dict | set | frozenset) or name.startswith("_"):
        raise Unresolved(f"the attribute '{name}' is not read")
    getattr(owner, name)
    return Native(name, run)


def _of_text(
    machine: "Machine", text: str, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if name == "join":
        parts = machine.plain(machine.items(*args))
        machine.spend(len(parts) * len(text) // 16)
        return text.join(parts)
    if name == "format":
        args = operators.printable(machine, args)
        kwargs = {key: operators.printable(machine, value) for key, value in kwargs.items()}
        for _, field, spec, _ in string.Formatter().parse(text):
            operators.modest_format(spec or "")
            machine.spend(len(str(machine.plain((args, kwargs)))) // 16)
            if "." in (field or ""):
                raise Unresolved("a format reads an attribute")
        return text.format(*args, **kwargs)
    args, kwargs = machine.plain(args), machine.plain(kwargs)
    if name == "replace":
        machine.spend((text.count(args[0]) * len(args[1])) // 16)
    elif name in _PADDING:
        machine.spend(max(args[0], 0))
    elif name not in _TEXT:
        raise Unresolved(f"str.{name}() is not read")
    machine.spend(len(text) // 4)
    return getattr(text, name)(*args, **kwargs)


def _of_container(
    machine: "Machine", owner: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if name == "append":
        return owner.append(*args)
    if name == "extend":
        return owner.extend(machine.items(*args))
    if name == "update" and isinstance(owner, dict):
        return owner.update(*(operators.mapping(machine, each) for each in args), **kwargs)
    if name in _BY_KEY and args and not isinstance(owner, list):
        return getattr(owner, name)(machine.key(args[0]), *args[1:])
    machine.spend(len(owner) // 4)
    if name in ("keys", "values", "items"):
        return list(getattr(owner, name)())
    if name in ("copy", "clear", "reverse", "pop", "popitem", "insert"):
        return getattr(owner, name)(*map(machine.plain, args[:1]), *args[1:])
    if name == "update" or name in _SET_READERS:
        return getattr(owner, name)(*(machine.plain(machine.items(each)) for each in args))
    if name == "sort":
        owner[:] = ordered(machine, owner, **kwargs)
        return None
    if name in ("index", "count", "remove"):
        seen, args = machine.plain((owner, args), identities=True)
        if name != "remove":
            return getattr(seen, name)(*args)
        del owner[seen.index(*args)]
        return None
    raise Unresolved(f"the method {name}() is not read")


def ordered(machine: "Machine", values: Any, /, key: Any = None, reverse: Any = False) -> list[Any]:
    def rank(value: Any) -> Any:
        # Pairs from a dict's items() are told apart by their keys, whatever their values are.
        if key is None and unique_keys:
            value = value[0]
        return machine.plain(value if key is None else machine.call(key, value))

    items = machine.items(values)
    firsts = {each[0] for each in items if type(each) is tuple and each and type(each[0]) is str}
    unique_keys = len(firsts) == len(items)
    return sorted(items, key=rank, reverse=operators.truth(reverse))
