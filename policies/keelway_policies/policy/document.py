"""One policy file, checked against the schema, with the line of each key."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from keelway.config.reader import read_yaml
from keelway.errors import KeelwayError, Position, did_you_mean, listed
from keelway_policies.errors import PolicyError

FORMAT_VERSION = 1
_KINDS = {
    "object": "a mapping of names to values",
    "array": "a list",
    "string": "text, in quotes if it looks like a number",
    "boolean": "true or false",
}


class PolicyDocument:
    def __init__(self, content: bytes, name: str) -> None:
        self.name = name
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
        places = (self._document.locate(*keys[:size]) for size in range(len(keys), 0, -1))
        return next(filter(None, places), Position(self.name, 1))

    def error(self, message: str, *keys: str | int) -> PolicyError:
        return PolicyError(f"{self.locate(*keys)}: {message}")

    def validate(self) -> None:
        from jsonschema import Draft202012Validator, FormatChecker

        version = self.data.get("version", FORMAT_VERSION)
        if isinstance(version, int) and version > FORMAT_VERSION:
            message = f"This policy has version {version}, which needs a newer Keelway."
            raise self.error(message, "version")
        validator = Draft202012Validator(json.loads(schema()), format_checker=FormatChecker())
        faults = sorted(validator.iter_errors(self.data), key=lambda e: e.validator == "required")
        if faults:
            raise self._explain(faults[0])

    def _explain(self, fault: Any) -> PolicyError:
        keys, wanted = list(fault.absolute_path), fault.validator_value
        name = next((f"'{key}'" for key in reversed(keys) if isinstance(key, str)), "The policy")
        message = f"{name}: {fault.message}."
        if fault.validator == "additionalProperties":
            known = fault.schema["properties"]
            keys.append(unknown := next(key for key in fault.instance if key not in known))
            hint = did_you_mean(str(unknown), known) or f" The keys are {listed(known, 20)}."
            message = f"There is no key '{unknown}' here.{hint}"
        elif fault.validator == "required":
            missing = [key for key in wanted if key not in fault.instance]
            message = f"This entry of {name} needs {listed(missing)}."
        elif fault.validator == "enum":
            choices = [choice for choice in wanted if choice]
            message = f"{name} is '{fault.instance}', but must be one of {listed(choices)}."
        elif fault.validator == "type":
            message = f"{name} must be {_KINDS[wanted if isinstance(wanted, str) else wanted[0]]}."
        elif fault.validator == "format":
            message = f"{name} is '{fault.instance}', but must be a date written as YYYY-MM-DD."
        elif fault.validator in ("pattern", "minLength"):
            message = f"{name} must not be empty."
        return self.error(message, *keys)


def _empty(key: str) -> Any:
    described = json.loads(schema())["properties"].get(key, {})
    return {"array": [], "object": {}}.get(described.get("type", "object"))


@cache
def schema() -> str:
    return files(__package__).joinpath("policy.schema.json").read_text(encoding="utf-8")
