"""One policy file, checked against the schema, with the line of each key."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from keelway.config.reader import read_yaml
from keelway.config.shape import first_fault, nearest
from keelway.errors import KeelwayError, Position, did_you_mean
from keelway_policies.errors import PolicyError
from keelway_policies.policy.terms import UnknownKey


class PolicyDocument:
    def __init__(self, content: bytes, name: str) -> None:
        self.name = name
        self.content = content
        #: Found by `validate`. A newer Keelway may know them, so they are no reason to refuse.
        self.unknown_keys: list[UnknownKey] = []
        try:
            self._document = read_yaml(content, name)
        except KeelwayError as error:
            raise PolicyError(str(error)) from error
        if not isinstance(self._document.data, dict | None):
            raise self.error("A policy is a mapping of keys to values, as in 'profile: strict'.")
        # A section whose lines are all commented out is empty. It does not bring the default back.
        self.data: dict[str, Any] = {
            key: _empty(key) if value is None else value
            for key, value in (self._document.data or {}).items()
        }

    def locate(self, *keys: str | int) -> Position:
        return nearest(self._document, *keys)

    def error(self, message: str, *keys: str | int) -> PolicyError:
        return PolicyError(f"{self.locate(*keys)}: {message}")

    def validate(self) -> None:
        """Raise at the first fault. A key that is not known moves to `unknown_keys`."""
        shape = json.loads(schema())
        self.data = self._known(self.data, shape, ())
        if (version := str(self.data.get("version"))).isdecimal():
            self.data["version"] = int(version)
        if fault := first_fault(self.data, shape):
            raise self.error(fault.message, *fault.keys)

    def _known(self, data: Any, shape: Any, keys: tuple[str | int, ...]) -> Any:
        if isinstance(data, list) and "items" in shape:
            return [self._known(it, shape["items"], (*keys, at)) for at, it in enumerate(data)]
        if not isinstance(data, dict) or shape.get("type") != "object":
            return data
        named, kept = shape.get("properties", {}), {}
        for key, value in data.items():
            if inner := named.get(key, shape["additionalProperties"]):
                kept[key] = self._known(value, inner, (*keys, key))
            else:
                hint = did_you_mean(str(key), named)
                self.unknown_keys.append(UnknownKey((*keys, key), self.locate(*keys, key), hint))
        return kept


def _empty(key: str) -> Any:
    described = json.loads(schema())["properties"].get(key, {})
    return {"array": [], "object": {}}.get(str(described.get("type", "object")))


@cache
def schema() -> str:
    return files(__package__).joinpath("policy.schema.json").read_text(encoding="utf-8")


def schema_for_editors() -> dict[str, Any]:
    """The reader takes a key without a value for an empty one, so an editor must too."""
    shape: dict[str, Any] = json.loads(schema())
    keys = shape["properties"].items()
    return shape | {"properties": {key: {"if": {"type": "null"}, "else": it} for key, it in keys}}
