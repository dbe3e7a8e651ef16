"""Finds what a `validator` names, and makes a validator of it."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Protocol, runtime_checkable

from keelway.errors import did_you_mean, listed
from keelway.io.validators.errors import ValidationConfigurationError
from keelway.io.validators.spec import ValidatorSpec
from keelway.plugins import EntryPoint, missing_extra, permitted_entry_points

_EXTRA_WITH = {"pandera": "pandas", "pandas": "pandas", "polars": "polars", "pydantic": "pydantic"}


@runtime_checkable
class Validator(Protocol):
    """What a catalog entry's `validator` can name, beside a schema or a function."""

    def validate(self, data: Any) -> Any:
        """Return the data, perhaps coerced. Any exception is a failure."""


class CallableValidator:
    """A function as a validator. It passes the data by returning nothing."""

    def __init__(self, func: Callable[[Any], Any]) -> None:
        self._func = func

    def validate(self, data: Any) -> Any:
        """What the function returns, or else the data."""
        result = self._func(data)
        return data if result is None else result


def resolve_validator(spec: ValidatorSpec) -> Validator:
    """The validator for a schema, a class, an instance or a function, with its options applied.

    Raises:
        ValidationConfigurationError: It cannot be found or built.
    """
    target = find_target(spec.class_path)
    try:
        return _build(target, spec.options)
    except Exception as error:  # The project's own class may raise anything.
        raise ValidationConfigurationError(
            f"'{spec.class_path}' cannot be used as a validator: {error}"
        ) from error


def _build(target: Any, options: dict[str, Any]) -> Validator:
    for adapter in permitted_entry_points("keelway.validators"):
        adapted: Validator | None = adapter.load()(target, options)
        if adapted is not None:
            return adapted
    # A class satisfies the protocol as well as its instances do, so it is told apart first.
    if isinstance(target, type):
        if not issubclass(target, Validator):
            raise TypeError("it has no method validate(self, data).")
        return target(**options)
    if options:
        raise TypeError(f"only a class takes options, and it was given {listed(options)}.")
    if isinstance(target, Validator):
        return target
    if not callable(target):
        raise TypeError("name a schema, a function, or a class with validate(self, data).")
    return CallableValidator(target)


def find_target(path: str) -> Any:
    """The object behind a dotted path or a contract's `name@version`."""
    contract = _contract(path) if "@" in path or "." not in path else None
    try:
        return contract.load() if contract else _imported(path)
    # A library that exits on import, as PySpark can, must not end the run as a success.
    except (Exception, SystemExit) as error:
        module = error.name if isinstance(error, ModuleNotFoundError) else None
        if module in _EXTRA_WITH:
            cause = str(missing_extra("it", _EXTRA_WITH[module]))
        else:
            cause = f"{type(error).__name__}: {error}"
        raise ValidationConfigurationError(f"'{path}' cannot be imported: {cause}") from error


def _imported(path: str) -> Any:
    module_name, _, name = path.rpartition(".")
    module = resolve_name(f"{module_name}:")
    if not hasattr(module, name):
        raise AttributeError(f"{module_name} has no '{name}'.{did_you_mean(name, dir(module))}")
    return getattr(module, name)


def published_contracts() -> list[EntryPoint]:
    return permitted_entry_points("keelway.contracts")


def _contract(reference: str) -> EntryPoint:
    published = published_contracts()
    matches = [entry for entry in published if entry.name == reference]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValidationConfigurationError(
            f"The contract '{reference}' is published by "
            f"{listed(entry.distribution for entry in matches)}. Uninstall all but one."
        )
    name = reference.partition("@")[0]
    versions = [entry.name for entry in published if entry.name.partition("@")[0] == name]
    hint = (
        f" Name one of {listed(versions)}."
        if versions
        else did_you_mean(reference, (entry.name for entry in published))
        or " Install the package that publishes it, or give a dotted path to a schema."
    )
    raise ValidationConfigurationError(f"No contract '{reference}' is installed.{hint}")
