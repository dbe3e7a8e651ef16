"""The standard library's functions of paths, text, numbers and dates.

Only those are here whose result follows from their arguments. One that looks at files, the clock or
the environment stays unknown.
"""

import json
import math
import posixpath
import re
import string
import textwrap
from collections.abc import Callable
from datetime import date, datetime, timedelta
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from keelway_policies.model.python.evaluator.values import Native, Unresolved, Variable

if TYPE_CHECKING:
    from keelway_policies.model.python.evaluator.machine import Machine

#: Real objects that the evaluator handles beside text, numbers and containers.
VALUES = (PurePosixPath, date, timedelta, re.Match, re.Pattern, string.Template)
_DATA = {
    "name", "stem", "suffix", "suffixes", "parent", "parents", "parts", "year", "month", "day",
    "hour", "minute", "days", "pattern",
}  # fmt: skip
_METHODS = {
    "as_posix", "is_absolute", "joinpath", "relative_to", "with_name", "with_stem", "with_suffix",
    "date", "isoformat", "weekday", "group", "groups", "groupdict",
}  # fmt: skip
_SEARCHES = ("findall", "fullmatch", "match", "search", "split", "sub")
_LONGEST_SEARCHED = 200


def attribute(machine: "Machine", owner: Any, name: str) -> Any:
    """Of one of `VALUES`."""
    machine.plain(owner)
    if name in _DATA:
        found = getattr(owner, name)
        return machine.plain(tuple(found)) if name == "parents" else found
    if name in _METHODS or (name == "replace" and isinstance(owner, date)):
        return Native(name, _pure(getattr(owner, name)))
    if name in ("strftime", "substitute", "safe_substitute"):
        return Native(name, _filling(getattr(owner, name), getattr(owner, "template", "")))
    if name in ("resolve", "absolute") and isinstance(owner, PurePosixPath):
        return Native(name, lambda machine: PurePosixPath(_absolute(machine, owner)))
    if name in _SEARCHES and isinstance(owner, re.Pattern):
        return Native(name, lambda m, *args, **named: _search(name)(m, owner, *args, **named))
    raise Unresolved(f"it depends on {type(owner).__name__.removeprefix('PurePosix')}.{name}")


def _pure(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose result is not much larger than its arguments."""

    def run(machine: "Machine", /, *args: Any, **named: Any) -> Any:
        return function(*machine.plain(args), **machine.plain(named))

    return run


def _filling(function: Callable[..., Any], template: str) -> Callable[..., Any]:
    def run(machine: "Machine", /, *args: Any, **named: Any) -> Any:
        given = str(machine.plain((args, named)))
        if re.search(r"%[-_^#]*\d", given):
            raise Unresolved("a format's width is too large")
        machine.spend(len(given) * (1 + template.count("$")) + len(template))
        return _pure(function)(machine, *args, **named)

    return run


def _absolute(machine: "Machine", path: Any = ".") -> str:
    """A run starts in the project's folder."""
    return posixpath.normpath(posixpath.join(machine.root.as_posix(), machine.plain(path)))


def _compiled(machine: "Machine", pattern: Any, flags: Any = 0) -> re.Pattern[str]:
    """Only a pattern so simple that no text can make it take long."""
    pattern, flags = machine.plain((pattern, flags))
    text = pattern.pattern if isinstance(pattern, re.Pattern) else pattern
    bare = re.sub(r"\\.|\[\^?\]?(\\.|[^\]\\])*\]|(?<=\()\?", "x", text[:_LONGEST_SEARCHED])
    choices = len(re.findall(r"[*+?{|]", bare))
    if len(text) > _LONGEST_SEARCHED or choices > 3 or re.search(r"\)\s*[*+{]|\(x#", bare):
        raise Unresolved("a regular expression is too involved to try")
    machine.spend(20 * 8**choices)
    try:
        compiled = re.compile(pattern, flags & ~re.DEBUG)
    except re.error as error:
        raise ValueError(error) from None
    if compiled.flags & re.VERBOSE:
        raise Unresolved("a regular expression is too involved to try")
    return compiled


def _search(name: str) -> Callable[..., Any]:
    def run(machine: "Machine", pattern: Any, /, *args: Any, flags: Any = 0, **named: Any) -> Any:
        args, named = machine.plain((args, named))
        texts = [each for each in (*args, *named.values()) if isinstance(each, str)]
        if sum(map(len, texts)) > _LONGEST_SEARCHED:
            raise Unresolved("it searches a long text")
        if name not in ("sub", "split") and args[1:]:
            raise Unresolved("it gives a search more arguments than are read")
        try:
            return getattr(_compiled(machine, pattern, flags), name)(*args, **named)
        except re.error as error:
            raise ValueError(error) from None

    return run


def _variable(machine: "Machine", key: Any, default: Any = None) -> Variable:
    return Variable(
        f"it depends on the environment variable {machine.plain(key)}",
        machine.position,
        default=default,
    )


CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(("os.sep", "os.path.sep"), "/"),
    "os.curdir": ".",
    "os.pardir": "..",
    **{
        f"string.{name}": getattr(string, name)
        for name in ("ascii_letters", "ascii_lowercase", "ascii_uppercase", "digits", "punctuation")
    },
    **dict.fromkeys(("re.I", "re.IGNORECASE"), int(re.IGNORECASE)),
}
_PATH_FUNCTIONS = ("basename", "dirname", "isabs", "join", "normpath", "split", "splitext")
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        f"{module}.{name}": _pure(getattr(posixpath, name))
        for module in ("os.path", "posixpath")
        for name in _PATH_FUNCTIONS
    },
    **{
        f"pathlib.{name}": _pure(PurePosixPath)
        for name in ("Path", "PosixPath", "PurePath", "PurePosixPath")
    },
    **{f"re.{name}": _search(name) for name in _SEARCHES},
    **dict.fromkeys(("os.getcwd", "os.path.abspath", "os.path.realpath"), _absolute),
    **dict.fromkeys(("os.getenv", "os.environ.get"), _variable),
    "datetime.date": _pure(date),
    "datetime.date.fromisoformat": _pure(date.fromisoformat),
    "datetime.datetime": _pure(datetime),
    "datetime.datetime.fromisoformat": _pure(datetime.fromisoformat),
    "datetime.timedelta": _pure(timedelta),
    "json.dumps": lambda m, value, sort_keys=False: json.dumps(
        m.plain(value), sort_keys=m.plain(sort_keys)
    ),
    "json.loads": _pure(json.loads),
    "math.ceil": _pure(math.ceil),
    "math.floor": _pure(math.floor),
    "math.sqrt": _pure(math.sqrt),
    "os.fspath": lambda m, path: str(m.plain(path)),
    "os.path.relpath": lambda m, path, start=".": posixpath.relpath(
        _absolute(m, path), _absolute(m, start)
    ),
    "pathlib.Path.cwd": lambda m: PurePosixPath(_absolute(m)),
    "re.compile": _compiled,
    "re.escape": _pure(re.escape),
    "string.Template": _pure(string.Template),
    "textwrap.dedent": _pure(textwrap.dedent),
}
