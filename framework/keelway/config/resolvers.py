"""What a resolver is, and those that every loader has: `globals`, `runtime_params`, `oc.env`."""

import os
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from keelway.config.typed_params import inside_text, like, typed_texts
from keelway.errors import did_you_mean

Keys = tuple[Any, ...]
Resolvers = Mapping[str, Callable[..., Any]]
_ABSENT = object()
#: The resolvers that `compat` has put in OmegaConf's own table. No other loader may see them.
lent: set[str] = set()


class Unresolvable(Exception):
    """Raised by a resolver, which does not know where it was called from."""


class UnknownResolver(Unresolvable):
    pass


class UnknownKey(Unresolvable):
    pass


class Malformed(Unresolvable):
    pass


def environment_variable(name: str, *default: Any) -> str | None:
    if name in os.environ:
        return os.environ[name]
    if not default:
        raise Unresolvable(f"the environment variable {name} is not set. Set it.")
    return None if default[0] is None else str(default[0])


def globals_resolver(load: Callable[[], Mapping[str, Any]]) -> Callable[..., Any]:
    def resolve(path: str, *default: Any) -> Any:
        if str(path).startswith("_"):
            raise Unresolvable(f"the global '{path}' starts with '_', which hides it. Rename it.")
        return _look_up(load(), str(path), default, "global", "Add it to globals.yml.")

    return resolve


class RuntimeParamsResolver:
    """`${runtime_params:name, default}`. Each name that is asked for goes into `read`."""

    def __init__(self, params: Mapping[str, Any], read: set[str]) -> None:
        self._params = params
        self._read = read

    def __call__(self, path: str, *default: Any) -> Any:
        value = self._given(str(path), default)
        if value is _ABSENT:
            return default[0]
        return like(default[0], value, str(path), typed_texts(self._params)) if default else value

    def inside_text(self, path: str, *default: Any) -> Any:
        """The same, where the value becomes a part of a longer text."""
        value = self._given(str(path), default)
        if value is _ABSENT:
            return default[0]
        return inside_text(value, str(path), typed_texts(self._params))

    def _given(self, path: str, default: tuple[Any, ...]) -> Any:
        self._read.add(path)
        fix = f"Run with --params {path}=…, or give it a default."
        return _look_up(self._params, path, default and (_ABSENT,), "runtime parameter", fix)


def unavailable(reason: str) -> Callable[..., Any]:
    def refuse(*_: Any) -> Any:
        raise Unresolvable(reason)

    return refuse


def select(value: Any, path: str, whole_path: str | None = None) -> Any:
    """What lies under a dotted path."""
    for step in re.split(r"[.\[]", path.replace("]", "")):
        value = value[key_in(value, step, whole_path or path)]
    return value


def unknown_resolver(name: str, resolvers: Resolvers) -> str:
    if name == "oc.env":
        return "oc.env works only in credentials files. Use --params, or globals.yml."
    if name == "tenant":
        return "${tenant:…} needs a tenant. Give --tenant, and --tenants or KEELWAY_TENANTS."
    hint = did_you_mean(name, resolvers) or " Add it to custom_resolvers in settings.py."
    return f"there is no resolver '{name}'.{hint}"


def key_in(container: Any, step: str, path: str) -> Any:
    if isinstance(container, Mapping) and step in container:
        return step
    if re.fullmatch(r"-?[0-9]{1,18}", step):
        index = int(step)
        if isinstance(container, list) and -len(container) <= index < len(container):
            return index % len(container)
        if isinstance(container, Mapping) and index in container:
            return index
    hint = did_you_mean(step, map(str, container)) if isinstance(container, Mapping) else ""
    advice = " A reference reaches only files of its own kind and environment."
    raise UnknownKey(f"there is no '{path}' to refer to.{hint or advice}")


def _look_up(
    values: Mapping[str, Any], path: str, default: tuple[Any, ...], what: str, fix: str
) -> Any:
    try:
        return deepcopy(select(values, path))
    except Unresolvable:
        if default:
            return default[0]
    hint = did_you_mean(path, map(str, values)) or f" {fix}"
    raise Unresolvable(f"there is no {what} '{path}'.{hint}")
