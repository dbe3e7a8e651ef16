"""Reads the promises of a Pydantic model from its JSON schema."""

import json
from collections.abc import Iterator
from typing import Any

from keelway_plugins.contracts.promises import WHOLE, Bound, Contract, Promises, code_digest

Schema = dict[str, Any]
_FOR_PEOPLE = ("title", "description", "examples", "default", "deprecated", "$defs")
_LOWER = {
    "minimum": "value",
    "exclusiveMinimum": "value",
    "minLength": "length",
    "minItems": "length",
}
_UPPER = {
    "maximum": "value",
    "exclusiveMaximum": "value",
    "maxLength": "length",
    "maxItems": "length",
}


def contract_of_model(model: Any) -> Contract:
    schema = model.model_json_schema()
    fields = dict(_Reader(schema.get("$defs", {})).fields(WHOLE, schema, True, ()))
    fields[WHOLE].others |= set(_validators(model.__pydantic_core_schema__, WHOLE))
    return Contract("pydantic", fields)


class _Reader:
    def __init__(self, definitions: dict[str, Schema]) -> None:
        self._definitions = definitions

    def fields(
        self, path: str, written: Schema, required: bool, trail: tuple[str, ...]
    ) -> Iterator[tuple[str, Promises]]:
        """This field and those inside it. `trail` holds the models on the way, which may recur."""
        schema = {key: value for key, value in written.items() if key not in _FOR_PEOPLE}
        choices = [it for it in schema.get("anyOf", ()) if it != {"type": "null"}]
        promises = Promises(required=required, nullable=len(choices) < len(schema.get("anyOf", ())))
        if len(choices) == 1:
            del schema["anyOf"]
            schema = choices[0] | schema
        if reference := schema.pop("$ref", None):
            schema = ({"type": "object"} if reference in trail else self._at(reference)) | schema
            trail = (*trail, reference)
        promises.type = schema.pop("type", "any")
        if schema.get("additionalProperties") in (True, False):
            promises.closed = not schema.pop("additionalProperties")
        needed = schema.pop("required", ())
        for name, inner in schema.pop("properties", {}).items():
            yield from self.fields(f"{path}.{name}" if path else name, inner, name in needed, trail)
        if "items" in schema:
            yield from self.fields(f"{path}[]", schema.pop("items"), True, trail)
        for key, value in schema.items():
            self._add(promises, key, value)
        yield path, promises

    def _add(self, promises: Promises, key: str, value: Any) -> None:
        if key in ("enum", "const"):
            promises.allow_only(value if key == "enum" else [value])
        elif key in _LOWER:
            promises.at_least(_LOWER[key], Bound(value, "exclusive" not in key))
        elif key in _UPPER:
            promises.at_most(_UPPER[key], Bound(value, "exclusive" not in key))
        elif key not in _FOR_PEOPLE:
            name = f"{key} {value}" if isinstance(value, str) else f"its {key}"
            promises.others.add((name, json.dumps(self._inlined(value, ()), sort_keys=True)))

    def _at(self, reference: str) -> Schema:
        return self._definitions[reference.rpartition("/")[2]]

    def _inlined(self, value: Any, trail: tuple[str, ...]) -> Any:
        """With models in place of their names, so that a change inside one shows."""
        if isinstance(value, list):
            return [self._inlined(item, trail) for item in value]
        if not isinstance(value, dict):
            return value
        if (reference := value.get("$ref")) is not None:
            inner = None if reference in trail else self._at(reference)
            return self._inlined(inner, (*trail, reference))
        return {
            key: self._inlined(item, trail)
            for key, item in value.items()
            if not (key in _FOR_PEOPLE and isinstance(item, str))
        }


def _validators(part: Any, field: str) -> Iterator[tuple[str, str]]:
    """Functions that check the data, of which the JSON schema says nothing."""
    if isinstance(part, list | tuple):
        for item in part:
            yield from _validators(item, field)
    elif isinstance(part, dict):
        if callable(function := part.get("function")):
            name = getattr(function, "__name__", "")
            yield f"the validator {name}{f' of {field}' if field else ''}", code_digest(function)
        for key, item in part.items():
            is_field = isinstance(item, dict) and item.get("type") == "model-field"
            if is_field or key not in ("serialization", "metadata"):
                yield from _validators(item, key if is_field else field)
