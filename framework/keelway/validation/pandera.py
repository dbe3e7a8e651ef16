"""Pandera schemas as validators, for pandas, Polars and Spark frames."""

import re
import sys
from collections.abc import Iterator
from typing import Any

from keelway.io.validators.errors import CheckFailure, DataValidationError
from keelway.validation.pandera_reports import failures_in, faults_by_row, spark_failures


def adapt(obj: Any, options: dict[str, Any]) -> "PanderaValidator | None":
    return PanderaValidator(obj, **options) if is_schema(obj) else None


def is_schema(target: Any) -> bool:
    return any(module.startswith("pandera.api.") for module in _lineage(target))


def schema_of(target: Any) -> Any:
    """The schema object of a `DataFrameModel`, or the schema itself."""
    return target.to_schema() if hasattr(target, "to_schema") else target


def _lineage(value: Any) -> Iterator[str]:
    return (cls.__module__ for cls in (value if isinstance(value, type) else type(value)).__mro__)


def library_of(value: Any) -> str | None:
    """Whose frame this is, or whose frames a schema is for. It imports none of them."""
    for module in _lineage(value):
        name = module.removeprefix("pandera.api.").partition(".")[0]
        if name in ("pandas", "polars", "pyspark") and not module.startswith("pyspark.pandas"):
            return name
    return None


class PanderaValidator:
    """A Pandera schema as a validator.

    Args:
        schema: A `DataFrameSchema` or a `DataFrameModel`.
        lazy: Report every failed check, and not only the first.
        head: Check this many rows from the start.
        tail: Check this many rows from the end.
        sample: Check this many rows chosen at random.
        random_state: The seed for `sample`.
    """

    checks_one_table = True

    def __init__(
        self,
        schema: Any,
        lazy: bool = True,
        head: int | None = None,
        tail: int | None = None,
        sample: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self._schema = schema_of(schema)
        self._library = library_of(self._schema)
        rows = {"head": head, "tail": tail, "sample": sample, "random_state": random_state}
        self._options = {"lazy": lazy} | {key: it for key, it in rows.items() if it is not None}

    def validate(self, data: Any) -> Any:
        """The frame, with the types that the schema coerces.

        Raises:
            DataValidationError: A check fails, or the frame is of another library than the schema.
        """
        library = library_of(data)
        if library and self._library and library != self._library:
            raise DataValidationError(
                f"the schema is for {self._library} frames, but the data is a {library} one. "
                f"Build the schema with pandera.{library}."
            )
        errors = sys.modules["pandera.errors"]
        try:
            if library == "pyspark":
                return self._validate_spark(data)
            if library == "polars" and hasattr(data, "collect"):
                # Pandera checks only the column types of a lazy frame, and passes any values.
                return self._schema.validate(data.collect(), **self._options).lazy()
            return self._validate_in_memory(data, library)
        except (errors.SchemaError, errors.SchemaErrors) as error:
            raise _failed(failures_in(error, data)) from error

    @property
    def finds_rows(self) -> bool:
        """Internal: whether it can serve a quarantine."""
        return self._library in ("pandas", "polars")

    def row_faults(self, frame: Any) -> dict[int, list[str]]:
        """Internal: why each failing row fails, by its place in the frame."""
        if library_of(frame) != self._library:
            return {}
        if self._library == "pandas" and self._schema.index is None and not frame.index.is_unique:
            frame = frame.reset_index(drop=True)
        # For Polars, Pandera gives up at a missing column that it should coerce.
        columns = getattr(self._schema, "columns", {}).items()
        missing = [name for name, it in columns if not it.regex and name not in frame.columns]
        try:
            schema = self._schema.remove_columns(missing) if missing else self._schema
            schema.validate(frame, lazy=True)
        except sys.modules["pandera.errors"].SchemaErrors as error:
            return faults_by_row(error, frame)
        except Exception:  # Pandera itself fails on some tables, and `validate` has reported that.
            return {}
        return {}

    def hidden_faults(self, frame: Any) -> dict[int, list[str]]:
        """Internal: the rows that would pass only because coercion cuts 2.5 down to 2."""
        faults: dict[int, list[str]] = {}
        if library_of(frame) != self._library:
            return faults
        for key, column in getattr(self._schema, "columns", {}).items():
            kind = self._schema.dtype or column.dtype
            if (column.coerce or self._schema.coerce) and re.match(r"(?i)u?int\d", str(kind)):
                matches = (it for it in frame.columns if column.regex and re.match(key, str(it)))
                for name in {key, *matches}.intersection(frame.columns):
                    for place in _fractions(frame[name]):
                        faults.setdefault(place, []).append(f"{name}: is no whole number")
        return faults

    def _validate_in_memory(self, data: Any, library: str | None) -> Any:
        try:
            return self._schema.validate(data, **self._options)
        except ValueError:
            # Pandera cannot build its report where an index repeats, as one does after a concat.
            if library == "pandas" and not data.index.is_unique and self._schema.index is None:
                self._schema.validate(data.reset_index(drop=True), **self._options)
            raise

    def _validate_spark(self, frame: Any) -> Any:
        # Pandera leaves its verdict on the frame, and skips one that it has seen. A new frame
        # over the same plan carries no earlier verdict.
        checked = self._schema.validate(frame.select("*"), **self._options)
        if report := checked.pandera.errors:
            raise _failed(spark_failures(report)) from ValueError(dict(report))
        return checked


def _fractions(values: Any) -> list[int]:
    if library_of(values) == "polars":
        is_exact = values.dtype.is_integer() or not values.dtype.is_numeric()
        return [] if is_exact else list((values.cast(float).fill_nan(None) % 1 > 0).arg_true())
    if values.ndim > 1 or values.dtype.kind not in "fO":
        return []
    numbers = sys.modules["pandas"].to_numeric(values, errors="coerce").astype(float)
    return list((numbers % 1 > 0).to_numpy().nonzero()[0].tolist())


def _failed(failures: list[CheckFailure]) -> DataValidationError:
    count = "1 check" if len(failures) == 1 else f"{len(failures)} checks"
    return DataValidationError(f"{count} failed.", failures=failures)
