"""Builds a Pydantic model or a dataclass from plain values, and says what does not fit."""

import dataclasses
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, get_type_hints

from keelway.config.slips import meant_by
from keelway.errors import did_you_mean
from keelway.io.validators.errors import MOST_EXAMPLES, CheckFailure
from keelway.masking import MASK, is_secret_key, mask_values

# `max_depth` and `min_depth` are less alike than this.
_SURELY_MEANT = 0.88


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
    except Exception as error:  # A model's own checks may raise anything.
        if type(error).__module__.startswith("pydantic") and hasattr(error, "errors"):
            raise Misfit(pydantic_failures(error.errors())) from error
        raise Misfit([CheckFailure(f"{type(error).__name__}: {error}")]) from error


def misspelt_keys(models: list[Any], value: Any, prefix: str = "") -> list[CheckFailure]:
    """Keys that Pydantic passed over, beside a field of almost that name that took its default.

    `models` were all built from `value`. Other unknown keys may be there for another node.
    """
    if isinstance(value, list) and isinstance(models[0], list | tuple):
        pairs = enumerate(zip(models[0], value, strict=False))
        return [
            it for at, (item, raw) in pairs for it in misspelt_keys([item], raw, f"{prefix}{at}.")
        ]
    if not isinstance(value, Mapping):
        return []
    if isinstance(models[0], dict):
        shared = [key for key in value if key in models[0]]
        return [
            it for k in shared for it in misspelt_keys([models[0][k]], value[k], f"{prefix}{k}.")
        ]
    unset, taken = [], set()
    inner: dict[Any, list[Any]] = {}
    for model in models:
        for name, spellings, is_set in _fields(model, value):
            if is_set:
                taken.update(spellings)
                for key in value.keys() & spellings:
                    inner.setdefault(key, []).append(getattr(model, name, None))
            elif "extra" not in getattr(model, "model_config", ()):
                unset.append((name, spellings[0]))
    failures = [
        it for key in inner for it in misspelt_keys(inner[key], value[key], f"{prefix}{key}.")
    ]
    names = {spelling: typed for name, typed in unset for spelling in (name, typed)}
    for key in (str(key) for key in value if key not in taken):
        if match := field_meant_by(key, names):
            cause = f"There is no such field. Did you mean '{names[match]}'?"
            failures.append(CheckFailure(cause, column=f"{prefix}{key}"))
    return failures


def field_meant_by(key: str, unset: Collection[str]) -> str | None:
    """The field without a value for which a key that set no field was surely meant."""
    close = get_close_matches(key, unset, n=1, cutoff=_SURELY_MEANT)
    match = meant_by(key, unset) or next(iter(close), None)
    is_sibling = match and match != key and re.sub(r"\d", "", match) == re.sub(r"\d", "", key)
    return None if is_sibling else match


def _fields(model: Any, value: Mapping[Any, Any]) -> list[tuple[Any, list[Any], bool]]:
    """Each field's name, the keys that can set it, and whether one did."""
    if dataclasses.is_dataclass(model):
        return [(it.name, [it.name], it.name in value) for it in dataclasses.fields(model)]
    fields = []
    for name, field in getattr(type(model), "model_fields", {}).items():
        aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
        spellings = [*(alias for alias in aliases if isinstance(alias, str)), name]
        fields.append((name, spellings, name in model.model_fields_set))
    return fields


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
