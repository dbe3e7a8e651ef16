"""Keeps runtime parameters that came with a request from choosing code, or another place."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from keelway.config.errors import ConfigError
from keelway.config.interpolation import Interpolation
from keelway.config.merging import soft_merge
from keelway.config.resolvers import Keys, Resolvers, RuntimeParamsResolver
from keelway.errors import Position

# Catalog keys whose value names something to import.
_CHOOSES_CODE = frozenset({"type", "dataset", "class", "validator", "backend", "engine"})
_NAMES_A_PLACE = r"(?i)(^|_)(filepath|path|filename|file|dir|folder|url|uri|con)$"
_IS_A_QUERY = ("sql", "query", "dbtable")
# Braces and commas count as separators because Spark expands `{a,..}`.
_LEAVES_A_FOLDER = r"(?<![^/\\{,])\.\.(?![^/\\},])|::|://|\x00"
# Stands for a request's value, to show which part of a text is fixed.
_MARK = "\ue000"


def refuse_interpolations(params: Mapping[str, Any]) -> None:
    """Refuse a value that would reach a resolver."""
    for keys, value in _leaves(params, ()):
        if isinstance(value, str) and "${" in value:
            name = ".".join(map(str, keys))
            raise ConfigError(f"The runtime parameter '{name}' has a '${{'. Send a plain value.")


def refuse_overreach(
    kind: str,
    data: dict[Any, Any],
    params: Mapping[str, Any],
    resolvers: Resolvers,
    locate: Callable[..., Position | None],
) -> None:
    """Refuse parameters that decide a class, or leave the fixed part of a path, URL or query."""
    read: set[str] = set()

    def with_params(values: Mapping[str, Any]) -> Interpolation:
        table: Resolvers = {**resolvers, "runtime_params": RuntimeParamsResolver(values, read)}
        merged = soft_merge(data, values) if kind == "parameters" else data
        return Interpolation(merged, table, locate, references=read if merged is not data else None)

    sent, marked, unsent = map(with_params, (params, _marked(params), {}))
    for keys, text in _leaves(sent.data, ()):
        if not (isinstance(text, str) and "${" in text):
            continue
        read.clear()
        value = _attempt(sent, text, keys)
        if not (given := sorted(name for name in read if _is_given(name, params))):
            continue
        shape = _attempt(marked, text, keys)
        # A resolver of the project's own may have refused the mark, or changed it.
        if not (isinstance(shape, str) and _MARK in shape):
            shape = text.partition("${")[0] + _MARK
        for path, leaf in _leaves(value, keys):
            default = _attempt(unsent, text, keys)
            if fault := _fault(kind, str(path[-1]), leaf, shape, default):
                # Imports OmegaConf, which takes longer than a small run.
                from keelway.config.full_grammar import InterpolationError

                cause = f"The runtime parameter '{given[0]}' {fault.replace('ENTRY', str(keys[0]))}"
                raise InterpolationError(cause, locate(*keys))


def _fault(kind: str, key: str, value: Any, shape: str, default: Any) -> str | None:
    if kind == "catalog" and key in _CHOOSES_CODE:
        return (
            "would choose a class for 'ENTRY', which a request may not do. Name it in the catalog."
        )
    if not isinstance(value, str):
        return None
    fixed = shape.partition(_MARK)[0]
    if key in _IS_A_QUERY:
        if _changes_the_query(value, shape):
            return "would change the query of 'ENTRY'. Send a plain value, or bind it in 'params'."
        return None
    is_place = re.search(_NAMES_A_PLACE, key)
    if (is_place or "/" in shape or key == "filename_suffix") and _strays(value, shape, fixed):
        return "would lead out of the fixed part of a path or URL in 'ENTRY'. Send a plain name."
    if is_place and not fixed and (kind != "parameters" or shape != _MARK):
        folders = ["data", posixpath.dirname(default) if isinstance(default, str) else ""]
        if not any(value.removeprefix("./").startswith(f"{it}/") for it in folders if it):
            return (
                "would choose the whole location of 'ENTRY'. Send a path in data/, or start the "
                "location with a fixed folder."
            )
    return None


def _strays(value: str, shape: str, fixed: str) -> bool:
    if not fixed:
        # Such a location is held to a folder, and only a climb can leave that.
        shape = f"://{shape}" if "://" in value else shape
    if _count(_LEAVES_A_FOLDER, unquote(value)) > _count(_LEAVES_A_FOLDER, unquote(shape)):
        return True
    protocol, is_url, rest = fixed.rpartition("://")
    if not is_url:
        return False
    if not re.search("[/?]", rest):
        # In a host's name, one of these would end the name or make a user of it.
        host, fixed_host = (
            re.split(r"[/?#\\]", it.partition("://")[2])[0] for it in (value, shape)
        )
        pattern = re.escape(fixed_host).replace(_MARK, r"[\w-]*")
        if not re.fullmatch(pattern, host):
            return True
    is_storage = re.search(r"(s3[an]?|gc?s|abfss?|az|wasbs?|hdfs|file|memory)$", protocol)
    return not is_storage and _count("[?&#;]", value) > _count("[?&#;]", shape)


def _changes_the_query(value: str, shape: str) -> bool:
    syntax = r"""['"`\\;]|--|/\*"""
    # Outside quotes, even a second word is syntax.
    pieces = shape.split(_MARK)
    is_bare = any("".join(pieces[:end]).count("'") % 2 == 0 for end in range(1, len(pieces)))
    if is_bare:
        syntax += r"|[\s()=<>|#]"
    return _count(syntax, value) > _count(syntax, shape)


def _count(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text))


def _attempt(interpolation: Interpolation, text: str, keys: Keys) -> Any:
    try:
        return interpolation.resolved(text, keys)
    # Whoever uses the value is told. Until then it may be one that this run never needs.
    except ConfigError:
        return None


def _is_given(name: str, params: Mapping[str, Any]) -> bool:
    absent = object()
    return RuntimeParamsResolver(params, set())(name, absent) is not absent


def _marked(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _marked(item) for key, item in value.items()}
    return [_marked(item) for item in value] if isinstance(value, list) else _MARK


def _leaves(value: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(item, (*keys, key))
    else:
        yield keys, value
