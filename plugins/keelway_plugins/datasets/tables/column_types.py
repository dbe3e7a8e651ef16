"""The types that an entry's Pandera schema gives its columns, for use when a file is read."""

import re
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from keelway.errors import KeelwayError
from keelway.io.usage import Usage

Kind = Literal["text", "integer", "float"]
_KINDS: dict[Kind, str] = {
    "text": r"(large_)?(str|string|utf8)",
    "integer": r"u?int\d+|byte|short|integer|long",
    "float": r"float\d*|double",
}


class ColumnType(NamedTuple):
    """`dtype` is the schema's own type, of pandas, Polars or Spark."""

    kind: Kind
    dtype: Any
    nullable: bool


class ColumnTypes:
    """The columns of text and of numbers. Other types are left to the schema's own coercion."""

    def __init__(self, usage: Usage, library: str) -> None:
        self.named: dict[Any, ColumnType] = {}
        self._patterns: list[tuple[str, ColumnType]] = []
        for schema in _schemas(usage, library):
            index = getattr(schema, "index", None)
            levels = {it.name: it for it in getattr(index, "indexes", [index]) if it is not None}
            for name, column in (levels | getattr(schema, "columns", {})).items():
                if found := _type_of(schema.dtype or column.dtype, column.nullable):
                    if getattr(column, "regex", False):
                        self._patterns.append((name, found))
                    else:
                        self.named[name] = found
            if found := _type_of(schema.dtype, nullable=False):
                self._patterns.append(("", found))

    def __bool__(self) -> bool:
        return bool(self.named or self._patterns)

    def of(self, names: Iterable[Any]) -> dict[Any, ColumnType]:
        """The types of those of a file's columns that have one."""
        found = {name: self.named.get(name) or self._matching(str(name)) for name in names}
        return {name: it for name, it in found.items() if it}

    def text_columns(self) -> set[Any]:
        """The names that are known to be text before the file is seen."""
        return {name for name, it in self.named.items() if it.kind == "text"}

    def _matching(self, name: str) -> ColumnType | None:
        return next((it for pattern, it in self._patterns if re.match(pattern, name)), None)


def _schemas(usage: Usage, library: str) -> list[Any]:
    if not usage.validators:
        return []
    # Imported late, so that an entry without a validator pays nothing.
    from keelway.io.validators.lookup import find_target
    from keelway.validation.pandera import is_schema, library_of, schema_of

    try:
        targets = [find_target(spec.class_path) for spec in usage.validators if spec.enabled]
    except KeelwayError:
        # The catalog reports it, unless validation is switched off.
        return []
    schemas = [schema_of(target) for target in targets if is_schema(target)]
    return [schema for schema in schemas if library_of(schema) == library]


def _type_of(dtype: Any, nullable: bool) -> ColumnType | None:
    name = str(dtype).lower().partition("[")[0].removesuffix("type()")
    kind = next((kind for kind, names in _KINDS.items() if re.fullmatch(names, name)), None)
    return ColumnType(kind, dtype.type, nullable) if kind else None
