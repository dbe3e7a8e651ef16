"""What the schemas of config files have in common."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

Schema = dict[str, Any]
_INTERPOLATION = {"type": "string", "pattern": r"\$\{"}
_JSON_TYPES = {"bool": "boolean", "int": "integer", "float": "number"}


def or_interpolated(*choices: Mapping[str, Any]) -> Schema:
    """Any value of a config file may be a `${…}`, whose result an editor cannot know."""
    return {"anyOf": [*choices, _INTERPOLATION]}


def block(properties: Mapping[str, Any], *required: str) -> Schema:
    """With only these keys."""
    schema = {"type": "object", "properties": dict(properties), "additionalProperties": False}
    return schema | ({"required": list(required)} if required else {})


def config_file(schema: Schema) -> Schema:
    """It may be empty, and a key that starts with `_` holds anything for a YAML anchor to reuse."""
    return schema | {"type": ["object", "null"], "patternProperties": {"^_": True}}


def arguments_of(cls: Callable[..., Any], **more: Any) -> Schema:
    """The block whose keys are given to a class as its arguments."""
    parameters = inspect.signature(cls).parameters.values()
    named = [it for it in parameters if it.kind not in (it.VAR_KEYWORD, it.VAR_POSITIONAL)]
    required = [it.name for it in named if it.default is it.empty]
    schema = block({it.name: _value(it) for it in named} | more, *required)
    takes_any = any(it.kind is it.VAR_KEYWORD for it in parameters)
    summary = re.split(r"\n\n", inspect.getdoc(cls) or "")[0]
    return schema | {"additionalProperties": takes_any, "description": summary}


def _value(parameter: inspect.Parameter) -> Schema:
    kind = _JSON_TYPES.get(getattr(parameter.annotation, "__name__", ""))
    schema = or_interpolated({"type": kind}) if kind else {}
    has_default = isinstance(parameter.default, str | int | float)
    return schema | ({"default": parameter.default} if has_default else {})
