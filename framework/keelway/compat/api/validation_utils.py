"""What Kedro offers for looking into parameters and their models."""

import dataclasses
from typing import Any

from keelway.validation import ParameterValidationError, parameters

_ABSENT = object()


def is_pydantic_class(cls: type) -> bool:
    return parameters.is_pydantic_model(cls)


def is_pydantic_model(value: Any) -> bool:
    return is_pydantic_class(type(value))


def get_typed_fields(value: Any) -> dict[str, Any] | None:
    """The fields of a model's or a dataclass's instance. None for anything else."""
    if is_pydantic_model(value):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def resolve_nested_dict_path(data: dict[str, Any], path: str) -> Any:
    """The value under a key that has dots, or else under the dotted path."""
    value: Any = data
    for key in _keys(data, path):
        value = value.get(key, _ABSENT) if isinstance(value, dict) else _ABSENT
    return value


def set_nested_dict_value(data: dict[str, Any], path: str, value: Any) -> None:
    *parents, last = _keys(data, path)
    for key in parents:
        data = data.setdefault(key, {})
        if not isinstance(data, dict):
            raise ParameterValidationError(f"'{path}' cannot be set, since '{key}' is no block.")
    data[last] = value


def _keys(data: dict[str, Any], path: str) -> list[str]:
    return [path] if path in data else path.split(".")
