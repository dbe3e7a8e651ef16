"""`catalog.yml`, from the arguments of the dataset types that are installed."""

from contextlib import suppress

from keelway.errors import KeelwayError
from keelway.io import CachedDataset, MemoryDataset
from keelway.io.validators.spec import SHARE
from keelway.plugins import permitted_entry_points
from keelway.schemas.parts import Schema, arguments_of, block, config_file, or_interpolated

_SWITCH = or_interpolated({"type": "boolean"})
_MODE = {"enum": ["load", "save"]}
_VALIDATOR = {
    "class": {"type": "string", "description": "A dotted path, or a contract as name@version."},
    "on": or_interpolated(_MODE, {"type": "array", "items": _MODE, "minItems": 1}),
    "severity": or_interpolated({"enum": ["error", "warn"]}),
    "enabled": _SWITCH,
    "skip_load_after_save": _SWITCH,
    "options": or_interpolated({"type": ["object", "null"]}),
    "quarantine": {"type": ["string", "null"], "description": "The entry for the bad rows."},
    "max_bad": or_interpolated(
        {"type": ["integer", "null"], "minimum": 0}, {"type": "string", "pattern": SHARE}
    ),
}


def catalog() -> Schema:
    classes: dict[str, type] = {"MemoryDataset": MemoryDataset, "CachedDataset": CachedDataset}
    names = list(classes)
    for entry in permitted_entry_points("keelway.datasets"):
        names.append(entry.name)
        with suppress(ImportError, KeelwayError):  # Its extra is not installed.
            classes[entry.name] = entry.load()
    common = {
        "type": {"anyOf": [{"enum": sorted(set(names))}, {"type": "string"}]},
        "validator": {"anyOf": [{"type": ["string", "null"]}, block(_VALIDATOR, "class")]},
        "versioned": _SWITCH,
    }
    by_type = [
        {
            "if": {"properties": {"type": {"const": name}}, "required": ["type"]},
            "then": _entry_of(cls, list(common)),
        }
        for name, cls in sorted(classes.items())
    ]
    written = {"type": "object", "properties": common, "required": ["type"], "allOf": by_type}
    # Not `anyOf`, under which an editor could not say which key is at fault.
    dataset = {"if": {"type": "string"}, "then": or_interpolated(), "else": written}
    return config_file({"additionalProperties": dataset})


def _entry_of(cls: type, common: list[str]) -> Schema:
    schema = arguments_of(cls, **dict.fromkeys(common, True))
    # The catalog decides versions.
    if schema["properties"].pop("version", None) is None and not schema["additionalProperties"]:
        schema["properties"]["versioned"] = or_interpolated({"const": False})
    return schema
