"""`hooks.yml`, `retries.yml` and the tenants file, each from what its reader goes by."""

from keelway.plugins import permitted_entry_points
from keelway.schemas.parts import Schema, arguments_of, block, config_file, or_interpolated
from keelway.session.run.retries import LIMITS, SECTIONS
from keelway.tenancy.tenants_file import FORMAT_VERSION, KEYS, NAME

_TEXT = {"type": "string", "minLength": 1}
_TEXTS = {"type": ["array", "string", "null"], "items": _TEXT}
_BLOCK = {"type": ["object", "null"]}
_GRANT = block({"actions": _TEXTS, "resources": _TEXTS}, "actions", "resources")
# A tenant's other keys each hold one text.
_OF_A_TENANT = {
    "storage": _TEXTS | {"type": ["array", "string"], "minItems": 1},
    "read_only": _TEXTS,
    "role_arn": {"type": "string", "pattern": r"^\s*arn:"},
    "role_allows": {"type": ["array", "null"], "items": _GRANT},
    "allow_unknown_locations": _TEXTS | {"type": ["array", "string", "boolean", "null"]},
    "labels": _BLOCK | {"additionalProperties": {"type": ["string", "integer", "boolean"]}},
    "params": _BLOCK,
    "deploy": _BLOCK,
    "max_runs": {"type": ["integer", "string"], "minimum": 1, "pattern": "^[1-9][0-9]*$"},
}


def hooks() -> Schema:
    known = {
        entry.name: or_interpolated(arguments_of(entry.load()), {"type": ["boolean", "null"]})
        for entry in permitted_entry_points("keelway.approved_hooks")
    }
    # A hook that is switched off need not be installed.
    return config_file(block(known) | {"additionalProperties": {"const": False}})


def retries() -> Schema:
    settings = {
        key: or_interpolated(
            {
                "type": "integer" if key == "attempts" else "number",
                "minimum": least,
                "maximum": most,
            }
        )
        for key, (least, most) in LIMITS.items()
    }
    section = _BLOCK | {"additionalProperties": or_interpolated(block(settings, "attempts"))}
    return config_file(block(dict.fromkeys(SECTIONS, section)))


def tenants() -> Schema:
    return {
        "type": "object",
        "minProperties": 1,
        "properties": {"_version": {"const": FORMAT_VERSION}},
        "patternProperties": {"^_": True},
        "propertyNames": {"pattern": f"^(_.*|{NAME})$"},
        "additionalProperties": block({it: _OF_A_TENANT.get(it, _TEXT) for it in KEYS}, "storage"),
    }
