"""Builds a Pydantic model or a dataclass from plain values, and says what does not fit."""

import dataclasses
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, get_type_hints

from keelway.errors import did_you_mean
from keelway.io.validators.errors import MOST_EXAMPLES, CheckFailure
from keelway.masking import MASK, is_secret_key, mask_values


class Misfit(Exception):
    def __init__(self, failures: list[CheckFailure]) -> None:
        super().__init__(failures)
        self.failures = failures


def build(model: Any, value: Any) -> Any:
    if isinstance(value, model):
        return value
    try:
        if hasattr(model, "model_validate"):
            return model.model_validate(value)
        return _dataclass(model, value)
    except Misfit:
        raise
    except Exception as error:
        if type(error).__module__.startswith("pydantic") and hasattr(error, "errors"):
            raise Misfit(pydantic_failures(error.errors())) from error
        raise Misfit([CheckFailure(f"{type(error).__name__}: {error}")]) from error


def pydantic_failures(errors: list[Any]) -> list[CheckFailure]:
    """One failure for each field and check, whichever items of a list it was found in."""
    grouped: dict[tuple[str, str], CheckFailure] = {}
    for error in errors:
        field = ".".join(step for step in error["loc"] if isinstance(step, str))
        failure = grouped.setdefault(
            (field, error["type"]), CheckFailure(error["msg"], error["type"], field or None, 0)
        )
        failure.failure_count += 1
        if error["type"] != "missing" and len(failure.failure_examples) < MOST_EXAMPLES:
            hidden = any(map(is_secret_key, error["loc"]))
            failure.failure_examples.append(MASK if hidden else mask_values(error["input"]))
    return list(grouped.values())


def _dataclass(model: Any, value: Any) -> Any:
    if not isinstance(value, Mapping):
        cause = "It must hold names and values"
        raise Misfit([CheckFailure(cause, failure_examples=[mask_values(value)])])
    fields = {field.name: field for field in dataclasses.fields(model) if field.init}
    failures = [
        CheckFailure(f"There is no such field.{did_you_mean(str(key), fields)}", column=str(key))
        for key in value
        if key not in model.__dataclass_fields__
    ] + [
        CheckFailure("Field required", "missing", name)
        for name, field in fields.items()
        if name not in value and field.default is field.default_factory is dataclasses.MISSING
    ]
    if failures:
        raise Misfit(failures)
    arguments = dict(value)
    with suppress(NameError):  # A field's type is imported only for type checkers.
        for name, hint in get_type_hints(model).items():
            if dataclasses.is_dataclass(hint) and isinstance(value.get(name), Mapping):
                arguments[name] = build(hint, value[name])
    return model(**arguments)
