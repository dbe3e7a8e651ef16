"""The resolvers that every loader has: `globals`, `runtime_params` and `oc.env`."""

import os
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from keelway.config.interpolation import Unresolvable, select
from keelway.errors import did_you_mean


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


def runtime_params_resolver(params: Mapping[str, Any], read: set[str]) -> Callable[..., Any]:
    def resolve(path: str, *default: Any) -> Any:
        read.add(str(path))
        fix = f"Run with --params {path}=…, or give it a default."
        return _look_up(params, str(path), default, "runtime parameter", fix)

    return resolve


def unavailable(reason: str) -> Callable[..., Any]:
    def refuse(*_: Any) -> Any:
        raise Unresolvable(reason)

    return refuse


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
