"""Checks YAML data against a JSON Schema, and words the first fault for the file's author.

A part of a schema may have the key `expected`: the words that follow "must be" when a value there
does not fit. A top-level `version` with a `maximum` is the version of the format.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from keelway.config.reader import Document, read_yaml
from keelway.errors import KeelwayError, Position, did_you_mean, listed

Schema = Mapping[str, Any]

_KINDS = {
    "object": "a mapping of names to values",
    "array": "a list, such as [one, two]",
    "string": "text, in quotes if it looks like a number",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
}


class Fault(NamedTuple):
    """The path to the value that does not fit, and a sentence about it."""

    keys: tuple[str | int, ...]
    message: str


def read_shaped(
    content: bytes, path: str, schema: Schema, error: Callable[[str], KeelwayError]
) -> Document:
    """Read a YAML file that has the schema's shape. An empty one counts as an empty mapping.

    Raises `error`, with the file and line in its message, for any other file.
    """
    try:
        document = read_yaml(content, path)
    except KeelwayError as cause:
        raise error(str(cause)) from None
    if document.data is None:
        document = document._replace(data={})
    if fault := first_fault(document.data, schema):
        raise error(f"{nearest(document, *fault.keys)}: {fault.message}")
    return document


def nearest(document: Document, *keys: str | int) -> Position:
    """Where a key stands or, if the file lacks it, the closest key above it."""
    places = (document.locate(*keys[:size]) for size in range(len(keys), 0, -1))
    return next(filter(None, places), Position(document.path, 1))


def first_fault(
    data: object, schema: Schema, formats: Mapping[str, Callable[[Any], bool]] | None = None
) -> Fault | None:
    """None if the data fits. `formats` are the tests behind the schema's own `format` names."""
    # Importing it takes a tenth of a second, which commands that check no file should not pay.
    from jsonschema import Draft202012Validator, FormatChecker

    checker = FormatChecker()
    for name, fits in (formats or {}).items():
        checker.checks(name)(fits)
    errors = Draft202012Validator(schema, format_checker=checker).iter_errors(data)
    # A newer format explains every other fault, and a misspelt key explains a missing one.
    first = min(
        errors, key=lambda e: (list(e.path) != ["version"], e.validator == "required"), default=None
    )
    return None if first is None else _explained(first)


def _explained(error: Any) -> Fault:
    keys, rule, wanted = tuple(error.absolute_path), error.validator, error.validator_value
    name = next((f"'{key}'" for key in reversed(keys) if isinstance(key, str)), "The file")
    if rule == "additionalProperties":
        known = error.schema["properties"]
        unknown = next(key for key in error.instance if key not in known)
        hint = did_you_mean(str(unknown), known) or f" The keys are {listed(known, 20)}."
        return Fault((*keys, unknown), f"There is no key '{unknown}' here.{hint}")
    if "propertyNames" in error.absolute_schema_path:
        keys, name = (*keys, error.instance), f"The key '{error.instance}'"
    if rule == "required":
        missing = listed([key for key in wanted if key not in error.instance])
        message = f"This entry of {name} needs {missing}." if keys else f"{name} needs {missing}."
    elif keys == ("version",) and rule == "maximum":
        message = f"This file has version {error.instance}, which needs a newer Keelway."
    elif "expected" in error.schema:
        message = f"{name} must be {error.schema['expected']}."
    elif rule == "enum":
        choices = [choice for choice in wanted if choice]
        message = f"{name} is '{error.instance}', but must be one of {listed(choices)}."
    elif rule == "type":
        message = f"{name} must be {_KINDS[wanted if isinstance(wanted, str) else wanted[0]]}."
    elif (rule, wanted) == ("format", "date"):
        message = f"{name} is '{error.instance}', but must be a date written as YYYY-MM-DD."
    elif rule in ("pattern", "minLength", "minItems"):
        message = f"{name} must not be empty."
    else:
        message = f"{name}: {error.message}."
    return Fault(keys, message)
