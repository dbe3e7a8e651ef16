"""Reads the promises of a Pandera schema."""

from typing import Any

from keelway.validation.pandera import library_of, schema_of
from keelway_plugins.contracts.promises import WHOLE, Bound, Contract, Promises, code_digest


def contract_of_schema(target: Any) -> Contract:
    schema = schema_of(target)
    whole = Promises(closed=getattr(schema, "strict", False) is True)
    if getattr(schema, "ordered", False):
        whole.others.add(("the order of the columns", repr(list(schema.columns))))
    _add_checks(whole, schema.checks)
    parts = {str(name): column for name, column in getattr(schema, "columns", {}).items()}
    if (index := getattr(schema, "index", None)) is not None:
        levels = getattr(index, "indexes", [index])
        parts |= {f"index {level.name or number}": level for number, level in enumerate(levels)}
    if not hasattr(schema, "columns"):
        parts["the values"] = schema
    fields = {WHOLE: whole} | {name: _promises(part, schema) for name, part in parts.items()}
    unique = {frozenset([name]) for name, part in parts.items() if getattr(part, "unique", False)}
    keys = schema.unique if isinstance(schema.unique, list) else []
    for key in [keys] if keys and isinstance(keys[0], str) else keys:
        unique.add(frozenset(key))
    return Contract(library_of(schema) or "pandera", fields, unique)


def _promises(column: Any, schema: Any) -> Promises:
    dtype = schema.dtype or column.dtype
    promises = Promises(
        type="any" if dtype is None else str(dtype),
        required=getattr(column, "required", True),
        nullable=column.nullable,
    )
    if not (column.coerce or schema.coerce):
        promises.others.add(("the rule that it needs no coercion", ""))
    _add_checks(promises, column.checks)
    return promises


def _add_checks(promises: Promises, checks: list[Any]) -> None:
    for check in checks or ():
        # One that only warns promises nothing.
        if not check.raise_warning and not _add_built_in(promises, check.name, check.statistics):
            is_built_in = check.is_builtin_check(check.name)
            content = repr(check.statistics) if is_built_in else code_digest(check._check_fn)  # noqa: SLF001
            settings = (check.element_wise, check.ignore_na, check._check_kwargs)  # noqa: SLF001
            name = f"the check {check.error or check.name}"
            promises.others.add((name, f"{content} {settings}"))


def _add_built_in(promises: Promises, name: str, settings: dict[str, Any] | None) -> bool:
    settings = {key: value for key, value in (settings or {}).items() if value is not None}
    if not settings:
        return False
    if name in ("isin", "equal_to"):
        promises.allow_only(settings.get("allowed_values", [settings.get("value")]))
    elif name in ("notin", "not_equal_to"):
        values = settings.get("forbidden_values", [settings.get("value")])
        promises.forbidden |= frozenset(map(repr, values))
    elif name.startswith(("greater_than", "less_than")) or name in ("in_range", "str_length"):
        measure = "length" if name == "str_length" else "value"
        inclusive = name not in ("greater_than", "less_than")
        exact = settings.get("exact_value")
        if (low := settings.get("min_value", exact)) is not None:
            promises.at_least(measure, Bound(low, settings.get("include_min", inclusive)))
        if (high := settings.get("max_value", exact)) is not None:
            promises.at_most(measure, Bound(high, settings.get("include_max", inclusive)))
    else:
        return False
    return True
