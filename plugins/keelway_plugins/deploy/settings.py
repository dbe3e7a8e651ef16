"""The contents of a project's `deploy.yml`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from ipaddress import ip_network
from typing import Any
from zoneinfo import available_timezones

from keelway.config.shape import first_fault
from keelway.errors import Position
from keelway_plugins.deploy.errors import DeployError

_PRESETS = ("@hourly", "@daily", "@weekly", "@monthly", "@yearly")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_DAYS = "sun mon tue wed thu fri sat"
# For each field of a cron line: its lowest and highest value, and the words that it takes.
_CRON = ((0, 59, ""), (0, 23, ""), (1, 31, ""), (1, 12, _MONTHS), (0, 6, _DAYS))
_KUBERNETES_NAME = r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?"


def _setting(default: Any, expected: str, **schema: Any) -> Any:
    """A field, with the JSON Schema of its value."""
    for part in (schema, *(inner for inner in schema.values() if isinstance(inner, dict))):
        part["expected"] = expected
    return field(default_factory=lambda: default, metadata=schema)


def _text(pattern: str) -> dict[str, Any]:
    return {"type": "string", "pattern": rf"^(?:{pattern})$(?!\n)"}


def _whole(lowest: int) -> dict[str, Any]:
    return {"format": "whole", "minimum": lowest, "maximum": 2**31 - 1}


def _is_schedule(value: Any) -> bool:
    parts = value.lower().split() if isinstance(value, str) else []
    if len(parts) != len(_CRON):
        return value in _PRESETS
    for part, (lowest, highest, words) in zip(parts, _CRON, strict=True):
        one = "|".join([*(f"0?{number}" for number in range(lowest, highest + 1)), *words.split()])
        step = rf"(\*|({one})(-({one}))?)(/[1-9]\d?)?"
        if not all(re.fullmatch(step, each) for each in part.split(",")):
            return False
    return True


def _is_destination(value: Any) -> bool:
    network, _, port = str(value).rpartition(":")
    try:
        return bool(ip_network(network)) and 0 < int(port) < 2**16
    except ValueError:
        return False


_FORMATS: dict[str, Callable[[Any], bool]] = {
    "cores": lambda value: re.fullmatch(r"\d+(\.\d+|m)?", str(value)) is not None,
    "destination": _is_destination,
    "schedule": _is_schedule,
    # JSON Schema's `integer` takes 2.0 too, which a manifest would not.
    "whole": lambda value: type(value) is int,
    "zone": lambda value: str(value) in available_timezones(),
}


@dataclass(frozen=True)
class Settings:
    version: int = _setting(1, "1, or a newer Keelway", const=1)
    schedule: str | None = _setting(
        None, "a cron line such as '0 5 * * 1-5' (Sunday is 0), or '@daily'", format="schedule"
    )
    timezone: str = _setting("UTC", "a zone such as Europe/Berlin", format="zone")
    retries: int = _setting(0, "a whole number", **_whole(0))
    retry_delay: int = _setting(300, "a whole number of seconds", **_whole(0))
    time_limit: int | None = _setting(None, "a whole number of seconds", **_whole(1))
    group_by: str = _setting(
        "memory", "node, namespace or memory", **_text("node|namespace|memory")
    )
    run_in: str = _setting("local", "local or pods", **_text("local|pods"))
    python: str | None = _setting(None, "the path of a Python interpreter", **_text(".+"))
    project_dir: str | None = _setting(None, "an absolute path", **_text("/.*"))
    image: str | None = _setting(
        None,
        "an image with its digest, as in registry.example.com/team/name@sha256:… A tag can move",
        **_text(r"[a-z0-9][\w./:-]*@sha256:[0-9a-f]{64}"),
    )
    namespace: str | None = _setting(
        None, "lower-case letters, digits and '-'", **_text(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
    )
    cpu: str | float = _setting("1", "cores, as in 2 or 500m", format="cores")
    memory: str = _setting("2Gi", "a size such as 512Mi or 4Gi", **_text(r"\d+(\.\d+)?[MGT]i?"))
    volumes: Mapping[str, str] = _setting(
        {},
        "lines like 'data: name-of-a-claim'",
        type="object",
        propertyNames=_text("[^:]+"),
        additionalProperties=_text(_KUBERNETES_NAME),
    )
    secrets: Sequence[str] = _setting(
        [], "a list of Secrets' names", type="array", items=_text(_KUBERNETES_NAME)
    )
    egress: Sequence[str] = _setting(
        [], "a list like [10.0.5.0/24:5432]", type="array", items={"format": "destination"}
    )


def read_settings(
    config: Mapping[str, Any], locate: Callable[[str], Position | None], flags: Mapping[str, Any]
) -> Settings:
    """A flag that was given wins over the file."""
    properties = {item.name: dict(item.metadata) for item in fields(Settings)}
    schema = {"properties": properties, "additionalProperties": False}
    given = {key: value for key, value in flags.items() if value}
    values = {key: value for key, value in config.items() if value is not None} | given
    if fault := first_fault(values, schema, _FORMATS):
        key = str(fault.keys[0])
        place = "On the command line" if key in given else locate(key) or "deploy.yml"
        raise DeployError(f"{place}: {fault.message}")
    return Settings(**values)
