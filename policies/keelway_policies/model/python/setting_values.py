"""Puts what the evaluator made of `settings.py` to the framework's own checks."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from keelway.errors import Position, ProjectError
from keelway.project.settings import Settings
from keelway_policies.model.python.evaluator.values import (
    Class,
    External,
    Function,
    Instance,
    Unknown,
)

_LIBRARY_HOOK = re.compile(r"Hooks?\(\) returns")
_PLACE = "settings.py"


class HookClass(NamedTuple):
    """A class of the project's own that `HOOKS` holds an instance of."""

    name: str
    #: Where each method without a decorator is defined.
    plain_methods: dict[str, Position]
    #: Whether any method may be under `@hook_impl`.
    has_marks: bool


def refusal_of(values: dict[str, Any]) -> str | None:
    """What a run would say against these settings. It starts with the name at fault."""
    namespace: dict[str, Any] = {"__file__": _PLACE}
    for name, value in values.items():
        is_setting = name in Settings.__annotations__
        if name == "CONFIG_LOADER_ARGS" or (is_setting and isinstance(value, Unknown)):
            namespace[name] = getattr(Settings, name, {})
        elif not name.startswith("_"):
            namespace[name] = _stand_in(value)
    try:
        Settings(namespace)
    except ProjectError as error:
        return str(error).removeprefix(f"{_PLACE}: ")
    return None


def hook_classes(hooks: Any) -> Iterator[HookClass]:
    """Of the value of `HOOKS`."""
    for hook in hooks if isinstance(hooks, list | tuple) else ():
        if isinstance(hook, Instance):
            plain, has_marks = {}, False
            for name, it in hook.of.attributes.items():
                if isinstance(it, Function) and not getattr(it.node, "decorator_list", None):
                    plain[name] = it.scope.position(it.node) or Position(_PLACE, 1)
                else:
                    has_marks |= isinstance(it, Function | Unknown)
            yield HookClass(hook.of.name, plain, has_marks)


def _stand_in(value: Any, is_item: bool = False) -> Any:
    """A real object that is of the same kind, and has attributes of the same names."""
    if isinstance(value, list | tuple) and not is_item:
        return tuple(_stand_in(item, is_item=True) for item in value)
    if isinstance(value, Class | Instance):
        of = value if isinstance(value, Class) else value.of
        made = type(of.name, (), {name: None for name in of.attributes if name[0] != "_"})
        return made if value is of else made()
    if isinstance(value, External):
        name = value.name.rpartition(".")[2]
        return type(name, (), {}) if re.match("[A-Z]+[a-z]", name) else value
    if isinstance(value, Unknown) and _LIBRARY_HOOK.search(value.reason):
        return type("Hook", (), {"before_anything": None})()
    return value
