"""Validation that reports instead of raising, for scheduled checks and editors."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal

from keelway.errors import InvalidValueError, KeelwayError
from keelway.io import Version
from keelway.io.validators.calls import by_parts, checked, has_parts
from keelway.io.validators.errors import (
    CheckFailure,
    DataValidationError,
    ValidationConfigurationError,
)
from keelway.io.validators.lookup import Validator
from keelway.io.validators.spec import ValidatorSpec
from keelway.masking import mask

ValidationStatus = Literal["passed", "failed", "skipped", "errored"]
_STORED: Any = object()


@dataclass
class ValidationResult:
    """The verdict on one dataset. It is true unless the data failed or could not be checked.

    Attributes:
        dataset_name: The dataset's name.
        validator: As the catalog names it.
        status: "passed", "failed", "skipped" or "errored".
        failures: Each check that failed.
        message: Why it failed or errored.
        reason: Why it was skipped.
        error_type: Whether the dataset or the validator kept the check from running.
        enabled: The catalog's switch, which a check made here does not obey.
        data: What the validator returned, on a pass.
    """

    # Scripts written for Kedro read these fields, so their names and order are fixed.
    dataset_name: str
    validator: str | None
    status: ValidationStatus
    failures: list[CheckFailure] = field(default_factory=list)
    message: str | None = None
    reason: str | None = None
    error_type: str | None = None
    enabled: bool = True
    data: Any | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        return self.status in ("passed", "skipped")

    def raise_if_failed(self) -> None:
        """Raise `DataValidationError` if the data failed, or could not be checked."""
        if not self:
            raise DataValidationError(
                "" if self.failures else (self.message or "").split("): ", 1)[-1],
                dataset_name=self.dataset_name,
                mode="api",
                validator=self.validator,
                failures=self.failures,
                error_type=self.error_type,
            )

    def to_dict(self) -> dict[str, Any]:
        """Everything but the data, in values that JSON can hold."""
        result = asdict(replace(self, data=None))
        del result["data"]
        for failure in result["failures"]:
            failure["message"] = mask(failure["message"])
            failure["failure_examples"] = list(map(_plain, failure["failure_examples"]))
        return result


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    is_finite = isinstance(value, float) and abs(value) < float("inf")
    return value if value is None or is_finite or isinstance(value, int) else mask(str(value))


def validate_dataset(
    catalog: Any, name: str, data: Any = _STORED, *, on: str = "load", version: str | None = None
) -> ValidationResult:
    """Check the stored data, or `data`, whatever the severity and the switches say.

    Args:
        catalog: A `DataCatalog`.
        name: The dataset whose validator is used.
        data: Checked in place of the stored data.
        on: "load" or "save". A validator that is declared only for the other is skipped.
        version: The version to load, of a versioned dataset.

    Returns:
        The verdict. Data that fails, or cannot be loaded, raises nothing.

    Example:
        validate_dataset(catalog, "flights").raise_if_failed()
    """
    if on not in ("load", "save"):
        raise InvalidValueError(f"'on' is {on!r}. Give 'load' or 'save'.")
    result = ValidationResult(name, None, "errored")
    if not hasattr(catalog, "validation"):
        return replace(result, status="skipped", reason="the catalog does not support validators")
    try:
        spec = declared_spec(catalog, name)
        if spec is None:
            return replace(result, status="skipped", reason="no validator declared")
        result = replace(result, validator=spec.class_path, enabled=spec.enabled)
        if on not in spec.on:
            reason = f"validator declared for {spec.on[0]} only"
            return replace(result, status="skipped", reason=reason)
        validator = catalog.validation.validator(name)
        if data is _STORED:
            data = _load_unchecked(catalog, name, version)
        return replace(result, status="passed", data=_check_all(validator, spec, name, data))
    except DataValidationError as error:
        return replace(result, status="failed", failures=error.failures, message=str(error))
    except KeelwayError as error:
        return replace(result, message=str(error), error_type=_error_type(error))


def validate_catalog(catalog: Any, names: list[str] | None = None) -> dict[str, ValidationResult]:
    """Check the named datasets, or all that have a validator."""
    if names is None:
        names = list(catalog.validation.specs) if hasattr(catalog, "validation") else []
    return {name: validate_dataset(catalog, name) for name in names}


def preflight_check(specs: dict[str, ValidatorSpec]) -> list[str]:
    """A sentence for each validator whose package is not installed. It imports none of them."""
    packages = {name: spec.class_path.partition(".")[0] for name, spec in specs.items()}
    return [
        f"The validator of '{name}' needs the package '{package}'. Install it."
        for name, package in packages.items()
        if "@" not in specs[name].class_path and find_spec(package) is None
    ]


def declared_spec(catalog: Any, name: str) -> ValidatorSpec | None:
    specs: dict[str, ValidatorSpec] = catalog.validation.specs
    if name not in specs:
        catalog[name]  # A factory's validator is declared when its dataset is built.
    return specs.get(name)


def _load_unchecked(catalog: Any, name: str, version: str | None) -> Any:
    dataset = catalog.get(name, version=Version(version, None) if version else None)
    catalog.check_locations(name, write=False)
    return dataset.load()


def _check_all(validator: Validator, spec: ValidatorSpec, name: str, data: Any) -> Any:
    check = partial(checked, validator, spec.class_path, name, "api")
    result = by_parts(validator, spec, data, check)
    if not has_parts(validator, spec, data):
        return result
    # Lazy parts are checked only as they are read. One at a time is held in memory.
    if isinstance(result, Iterator):
        for _ in result:
            pass
        return None
    for part in result.values() if isinstance(result, dict) else ():
        if callable(part):
            part()
    return result


def _error_type(error: KeelwayError) -> str:
    if not isinstance(error, ValidationConfigurationError):
        return "dataset_error"
    is_missing = isinstance(error.__cause__, ModuleNotFoundError)
    return "missing_dependency" if is_missing else "unresolvable_validator"
