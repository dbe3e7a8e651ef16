"""Calls a validator, and gives whatever it raises or returns one meaning."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from keelway.io.validators.errors import DataValidationError
from keelway.io.validators.lookup import Validator
from keelway.io.validators.verdicts import data_after

Check = Callable[[Any, str | None], Any]


def checked(
    validator: Validator, path: str, name: str, mode: str, data: Any, part: str | None = None
) -> Any:
    """The data as the validator hands it on, or a `DataValidationError` that names the dataset."""
    try:
        return data_after(validator.validate(data), data)
    except Exception as error:  # Raising anything is how a validator refuses.
        report = error if isinstance(error, DataValidationError) else None
        message = report.message if report else f"{type(error).__name__}: {error}"
        raise DataValidationError(
            message if part is None else f"in {part}, {message}",
            dataset_name=name,
            mode=mode,
            validator=path,
            failures=report.failures if report else None,
            error_type=report.error_type if report else None,
        ) from (report.__cause__ if report else error)


def by_parts(validator: Validator, data: Any, check: Check) -> Any:
    """A table's schema holds for each partition, sheet or chunk. Lazy parts stay lazy."""
    if getattr(validator, "checks_one_table", False):
        if isinstance(data, dict):
            return {key: _part(check, f"'{key}'", part) for key, part in data.items()}
        if isinstance(data, Iterator):
            return (check(chunk, f"chunk {number}") for number, chunk in enumerate(data, 1))
    return check(data, None)


def _part(check: Check, label: str, part: Any) -> Any:
    return partial(_lazy_part, check, label, part) if callable(part) else check(part, label)


def _lazy_part(check: Check, label: str, load: Callable[[], Any]) -> Any:
    return check(load(), label)
