"""Reads the file that `keelway run --config` names."""

import json
from pathlib import Path
from typing import Any

import click

from keelway.config import ConfigError
from keelway.config.interpolation import Interpolation
from keelway.config.reader import read_yaml
from keelway.errors import did_you_mean


def defaults_from(path: str, command: click.Command) -> dict[str, Any]:
    """Its values, as click would have had them from the command line."""
    document = read_yaml(Path(path).read_bytes(), path)
    if not isinstance(document.data, dict) or not isinstance(
        document.data.get("run", 0), dict | None
    ):
        raise ConfigError("Put the flags in a block under 'run:'.", document.locate())
    options = _by_key(command)
    defaults = {}
    for key, value in (Interpolation(document.data, {}, document.locate).get("run") or {}).items():
        option = options.get(str(key).replace("-", "_"))
        if option is None:
            hint = did_you_mean(str(key), options) or " See `keelway run --help`."
            raise ConfigError(f"`run` has no flag '{key}'.{hint}", document.locate("run", key))
        if value is not None:
            defaults[str(option.name)] = _as_texts(value, option) if option.multiple else value
    return defaults


def _by_key(command: click.Command) -> dict[str, click.Parameter]:
    return {
        name.lstrip("-").replace("-", "_"): option
        for option in command.params
        for name in (*option.opts, str(option.name))
    }


def schema_for(command: click.Command) -> dict[str, Any]:
    flags = {
        spelling: {"description": getattr(option, "help", None) or ""}
        for key, option in _by_key(command).items()
        for spelling in (key, key.replace("_", "-"))
    }
    block = {"type": ["object", "null"], "properties": flags, "additionalProperties": False}
    return {"type": "object", "properties": {"run": block}, "required": ["run"]}


def _as_texts(value: Any, option: click.Parameter) -> list[str]:
    if not isinstance(value, dict):
        return [str(item) for item in (value if isinstance(value, list) else [value])]
    if option.name == "load_versions":
        return [f"{name}:{version}" for name, version in value.items()]
    return [f"{key}={json.dumps(item, ensure_ascii=False)}" for key, item in value.items()]
