"""Parameters under the names by which nodes ask for them."""

from typing import Any

from keelway.validation.parameters import is_model


def as_datasets(parameters: dict[str, Any]) -> dict[str, Any]:
    """`parameters` for the whole, and `params:a`, `params:a.b` and so on for each part."""
    datasets: dict[str, Any] = {"parameters": parameters}
    pending = [(f"params:{key}", value) for key, value in reversed(parameters.items())]
    while pending:
        name, value = pending.pop()
        datasets[name] = value
        if parts := _parts(value):
            pending += [(f"{name}.{key}", part) for key, part in reversed(parts.items())]
    return datasets


def _parts(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, dict):
        return value
    if not is_model(type(value)):
        return None
    fields = getattr(value, "__dataclass_fields__", None)
    return dict(value) if fields is None else {name: getattr(value, name) for name in fields}
