"""The contents of a project's `deploy.yml`, and of a tenant's `deploy` key."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from ipaddress import ip_network
from typing import Any, NamedTuple
from zoneinfo import available_timezones

from keelway.config.shape import first_fault
from keelway_plugins.deploy.errors import DeployError

_PRESETS = ("@hourly", "@daily", "@weekly", "@monthly", "@yearly")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_DAYS = "sun mon tue wed thu fri sat"
# For each field of a cron line: its lowest and highest value, and the words that it takes.
_CRON = ((0, 59, ""), (0, 23, ""), (1, 31, ""), (1, 12, _MONTHS), (0, 6, _DAYS))
_NAMESPACE = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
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
        numbers = {word: number for number, word in enumerate(words.split(), lowest)}
        numbers |= {f"{n:0{width}}": n for n in range(lowest, highest + 1) for width in (1, 2)}
        one = "|".join(numbers)
        for item in part.split(","):
            found = re.fullmatch(rf"(?:\*|({one})(?:-({one}))?)(?:/[1-9]\d?)?", item)
            if not found or (found[2] and numbers[found[1]] > numbers[found[2]]):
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
        None,
        "a cron line such as '0 5 * * 1-5', or '@daily'. Sunday is 0, and a range runs upwards, "
        "so write 22-2 as 22-23,0-2",
        format="schedule",
    )
    timezone: str = _setting("UTC", "a zone such as Europe/Berlin", format="zone")
    retries: int = _setting(0, "a whole number", **_whole(0))
    retry_delay: int = _setting(300, "a whole number of seconds", **_whole(0))
    time_limit: int | None = _setting(None, "a whole number of seconds", **_whole(1))
    group_by: str = _setting(
        "memory", "node, namespace or memory", **_text("node|namespace|memory")
    )
    run_in: str = _setting("local", "local or pods", **_text("local|pods"))
    date_params: Mapping[str, str] = _setting(
        {},
        "lines like 'day: ds', with ds, logical_date, data_interval_start or data_interval_end",
        type="object",
        propertyNames=_text(r"\w+(\.\w+)*"),
        additionalProperties=_text("ds|logical_date|data_interval_start|data_interval_end"),
    )
    interval_partitions: bool = _setting(False, "true or false", type="boolean")
    python: str | None = _setting(None, "the path of a Python interpreter", **_text(".+"))
    project_dir: str | None = _setting(None, "an absolute path", **_text("/.*"))
    image: str | None = _setting(
        None,
        "an image with its digest, as in registry.example.com/team/name@sha256:… A tag can move",
        **_text(r"[a-z0-9][\w./:-]*@sha256:[0-9a-f]{64}"),
    )
    image_pull_secrets: Sequence[str] = _setting(
        [], "a list of Secrets' names", type="array", items=_text(_KUBERNETES_NAME)
    )
    namespace: str | None = _setting(
        None, "lower-case letters, digits and '-'", **_text(_NAMESPACE)
    )
    airflow_account: str = _setting(
        "airflow/airflow-worker",
        "a service account, as NAMESPACE/NAME",
        **_text(f"{_NAMESPACE}/{_KUBERNETES_NAME}"),
    )
    history_secret: str | None = _setting(None, "a Secret's name", **_text(_KUBERNETES_NAME))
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

    @property
    def passes_dates(self) -> bool:
        return bool(self.date_params or self.interval_partitions)


class Source(NamedTuple):
    values: Mapping[str, Any]
    # Says where a key was written.
    locate: Callable[[str], str]


def schema_for_editors() -> dict[str, Any]:
    from keelway.schemas.parts import block, config_file, or_interpolated

    # An editor does not know our own formats.
    plain = {
        "whole": {"type": "integer"},
        "schedule": {"type": "string"},
        "zone": {"type": "string"},
    }
    keys = {
        it.name: or_interpolated(
            {**it.metadata, **plain.get(it.metadata.get("format", ""), {})}, {"type": "null"}
        )
        for it in fields(Settings)
    }
    return config_file(block(keys))


def read_settings(sources: Sequence[Source]) -> Settings:
    """A later source replaces a key of an earlier one. `null` brings back its default."""
    properties = {item.name: dict(item.metadata) for item in fields(Settings)}
    schema = {"properties": properties, "additionalProperties": False}
    owners = {key: source for source in sources for key in source.values}
    values = {key: value for key, it in owners.items() if (value := it.values[key]) is not None}
    if fault := first_fault(values, schema, _FORMATS):
        key: Any = fault.keys[0]
        raise DeployError(f"{owners[key].locate(key)}: {fault.message}")
    return Settings(**values)
