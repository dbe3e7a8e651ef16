"""Pydantic models as validators, for a document, a list of records or the rows of a frame."""

import sys
from contextlib import suppress
from typing import Any

from keelway.io.validators.errors import DataValidationError
from keelway.validation.models import pydantic_failures
from keelway.validation.pandera import library_of
from keelway.validation.parameters import is_pydantic_model

_UNREAD = {"int_parsing": int, "float_parsing": float, "bool_parsing": bool}


def adapt(target: Any, options: dict[str, Any]) -> "PydanticValidator | None":
    return PydanticValidator(target, **options) if is_pydantic_model(target) else None


class PydanticValidator:
    """Hands the data on as it came, since a JSON or YAML dataset could not save a model."""

    def __init__(self, model: Any, strict: bool | None = None) -> None:
        self._model = model
        self._strict = strict

    @property
    def finds_rows(self) -> bool:
        return not self._model.__pydantic_root_model__

    def row_faults(self, table: Any) -> dict[int, list[str]]:
        """Why each failing row fails, by its place in the table."""
        faults: dict[int, list[str]] = {}
        columns = set(getattr(table, "columns", ()))
        for error in self._errors(table):
            row, *path = error["loc"]
            # A column that is missing is no fault of a row.
            if not (columns and error["type"] == "missing" and len(path) == 1):
                field = f"{'.'.join(map(str, path))}: " if path else ""
                faults.setdefault(int(row), []).append(field + error["msg"])
        return faults

    def retyped(self, good: Any, bad: Any) -> Any:
        """The good rows of a frame, with the types that they would have without the bad ones.

        One word in a file's column of numbers makes all of it text, whose sum is a longer text.
        """
        from pydantic import TypeAdapter, ValidationError  # An extra.

        errors = (it for it in self._errors(bad) if it["type"] in _UNREAD and len(it["loc"]) == 2)
        for name, kind in {it["loc"][1]: _UNREAD[it["type"]] for it in errors}.items():
            # The model's own validators may read what Pydantic alone cannot.
            with suppress(ValidationError):
                texts = [row[name] for row in _records(good[[name]])]
                values = TypeAdapter(list[kind | None]).validate_python(texts)  # type: ignore[valid-type]
                if library_of(good) == "polars":
                    good = good.with_columns(sys.modules["polars"].Series(name, values, dtype=kind))
                else:
                    good = good.assign(**{name: values})
        return good

    def _errors(self, table: Any) -> list[Any]:
        from pydantic import TypeAdapter, ValidationError  # An extra.

        model = self._model
        try:
            TypeAdapter(list[model]).validate_python(_records(table), strict=self._strict)  # type: ignore[valid-type]
        except ValidationError as report:
            return report.errors()
        return []

    def validate(self, data: Any) -> Any:
        from pydantic import RootModel, TypeAdapter, ValidationError  # An extra.

        records, model = _records(data), self._model
        is_many = isinstance(records, list) and not issubclass(model, RootModel)
        try:
            TypeAdapter(list[model] if is_many else model).validate_python(  # type: ignore[valid-type]
                records, strict=self._strict
            )
        except ValidationError as error:
            raise DataValidationError(
                f"the data does not fit {model.__name__}.",
                failures=pydantic_failures(error.errors()),
            ) from error
        return data


def _records(data: Any) -> Any:
    library = library_of(data)
    if library == "pandas":
        return data.astype(object).where(data.notna(), None).to_dict("records")
    return data.lazy().collect().to_dicts() if library == "polars" else data
