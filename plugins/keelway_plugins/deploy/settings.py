"""The contents of a project's `deploy.yml`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from ipaddress import ip_network
from typing import Any
from zoneinfo import available_timezones

from keelway.errors import Position, did_you_mean
from keelway_plugins.deploy.errors import DeployError

_PRESETS = ("@hourly", "@daily", "@weekly", "@monthly", "@yearly")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_DAYS = "sun mon tue wed thu fri sat"
# For each field of a cron line: its lowest and highest value, and the words that it takes.
_CRON = ((0, 59, ""), (0, 23, ""), (1, 31, ""), (1, 12, _MONTHS), (0, 6, _DAYS))
_KUBERNETES_NAME = r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?"


def _setting(default: Any, expected: str, fits: Callable[[Any], object]) -> Any:
    return field(default_factory=lambda: default, metadata={"expected": expected, "fits": fits})


def _text(pattern: str) -> Callable[[Any], object]:
    return lambda value: isinstance(value, str) and re.fullmatch(pattern, value)


def _whole(lowest: int) -> Callable[[Any], object]:
    return lambda value: type(value) is int and lowest <= value < 2**31


def _list_of(fits: Callable[[Any], object]) -> Callable[[Any], object]:
    return lambda value: isinstance(value, list) and all(map(fits, value))


def _is_schedule(value: Any) -> bool:
    parts = value.lower().split() if isinstance(value, str) else []
    if len(parts) != len(_CRON):
        return value in _PRESETS
    for part, (lowest, highest, words) in zip(parts, _CRON, strict=True):
        one = "|".join([*(f"0?{number}" for number in range(lowest, highest + 1)), *words.split()])
        if not all(map(_text(rf"(\*|({one})(-({one}))?)(/[1-9]\d?)?"), part.split(","))):
            return False
    return True


def _is_destination(value: Any) -> bool:
    network, _, port = str(value).rpartition(":")
    try:
        return bool(ip_network(network)) and 0 < int(port) < 2**16
    except ValueError:
        return False


def _are_volumes(value: Any) -> bool:
    return isinstance(value, dict) and all(
        _text(r"[^:]+")(folder) and _text(_KUBERNETES_NAME)(claim)
        for folder, claim in value.items()
    )


@dataclass(frozen=True)
class Settings:
    version: int = _setting(1, "1, or a newer Keelway", lambda value: value == 1)
    schedule: str | None = _setting(
        None, "a cron line such as '0 5 * * 1-5' (Sunday is 0), or '@daily'", _is_schedule
    )
    timezone: str = _setting(
        "UTC", "a zone such as Europe/Berlin", lambda value: str(value) in available_timezones()
    )
    retries: int = _setting(0, "a whole number", _whole(0))
    retry_delay: int = _setting(300, "a whole number of seconds", _whole(0))
    time_limit: int | None = _setting(None, "a whole number of seconds", _whole(1))
    group_by: str = _setting("memory", "node, namespace or memory", _text("node|namespace|memory"))
    run_in: str = _setting("local", "local or pods", _text("local|pods"))
    python: str | None = _setting(None, "the path of a Python interpreter", _text(".+"))
    project_dir: str | None = _setting(None, "an absolute path", _text("/.*"))
    image: str | None = _setting(
        None,
        "an image with its digest, as in registry.example.com/team/name@sha256:… A tag can move",
        _text(r"[a-z0-9][\w./:-]*@sha256:[0-9a-f]{64}"),
    )
    namespace: str | None = _setting(
        None, "lower-case letters, digits and '-'", _text(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
    )
    cpu: str | float = _setting(
        "1", "cores, as in 2 or 500m", lambda value: re.fullmatch(r"\d+(\.\d+|m)?", str(value))
    )
    memory: str = _setting("2Gi", "a size such as 512Mi or 4Gi", _text(r"\d+(\.\d+)?[MGT]i?"))
    volumes: Mapping[str, str] = _setting({}, "lines like 'data: name-of-a-claim'", _are_volumes)
    secrets: Sequence[str] = _setting(
        [], "a list of Secrets' names", _list_of(_text(_KUBERNETES_NAME))
    )
    egress: Sequence[str] = _setting(
        [], "a list like [10.0.5.0/24:5432]", _list_of(_is_destination)
    )


def read_settings(
    config: Mapping[str, Any], locate: Callable[[str], Position | None], flags: Mapping[str, Any]
) -> Settings:
    """A flag that was given wins over the file."""
    rules = {item.name: item.metadata for item in fields(Settings)}
    given = {key: value for key, value in flags.items() if value}
    values = {key: value for key, value in config.items() if value is not None} | given
    for key, value in values.items():
        place = "On the command line" if key in given else locate(key) or "deploy.yml"
        if key not in rules:
            hint = did_you_mean(str(key), rules) or f" The settings are {', '.join(rules)}."
            raise DeployError(f"{place}: there is no setting '{key}'.{hint}")
        if not rules[key]["fits"](value):
            raise DeployError(f"{place}: '{key}' is {value!r}. It needs {rules[key]['expected']}.")
    return Settings(**values)
