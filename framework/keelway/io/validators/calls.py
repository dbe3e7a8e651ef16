"""Calls a validator, and gives whatever it raises or returns one meaning."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from keelway.io.validators.errors import DataValidationError
from keelway.io.validators.lookup import Validator
from keelway.io.validators.rows import is_table
from keelway.io.validators.spec import ValidatorSpec
from keelway.io.validators.verdicts import data_after


class Part(NamedTuple):
    """Which partition, sheet or chunk a table is, if it is one."""

    key: Any = None
    chunk: int | None = None

    def said(self, phrase: str) -> str:
        if self.key is not None:
            return phrase.format(f"'{self.key}'")
        return phrase.format(f"chunk {self.chunk}") if self.chunk else ""


Check = Callable[[Any, Part], Any]


def checked(validator: Validator, path: str, name: str, mode: str, data: Any, part: Part) -> Any:
    """The data as the validator hands it on, or a `DataValidationError` that names the dataset."""
    try:
        return data_after(validator.validate(data), data)
    except Exception as error:  # Raising anything is how a validator refuses.
        report = error if isinstance(error, DataValidationError) else None
        message = report.message if report else f"{type(error).__name__}: {error}"
        raise DataValidationError(
            part.said("in {}, ") + message,
            dataset_name=name,
            mode=mode,
            validator=path,
            failures=report.failures if report else None,
            error_type=report.error_type if report else None,
        ) from (report.__cause__ if report else error)


def by_parts(validator: Validator, spec: ValidatorSpec, data: Any, check: Check) -> Any:
    """A table's schema holds for each partition, sheet or chunk. Lazy parts stay lazy."""
    if not has_parts(validator, spec, data):
        return check(data, Part())
    if isinstance(data, dict):
        return {key: _part(check, Part(key), part) for key, part in data.items()}
    return (check(chunk, Part(chunk=number)) for number, chunk in enumerate(data, 1))


def has_parts(validator: Validator, spec: ValidatorSpec, data: Any) -> bool:
    if getattr(validator, "checks_one_table", False):
        return isinstance(data, dict | Iterator)
    # With a quarantine, a model is that of a row, and not of a whole document.
    if spec.quarantine and isinstance(data, dict):
        return all(callable(part) or is_table(part) for part in data.values())
    return bool(spec.quarantine) and isinstance(data, Iterator)


def _part(check: Check, label: Part, part: Any) -> Any:
    return partial(_lazy_part, check, label, part) if callable(part) else check(part, label)


def _lazy_part(check: Check, label: Part, load: Callable[[], Any]) -> Any:
    return check(load(), label)
