"""Checks on data, declared in the catalog, and on parameters, declared by nodes' annotations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keelway.validation.parameters import (
    ModelInstantiationError,
    ParameterValidationError,
    ParameterValidator,
    TypeExtractor,
    instantiate_model,
    typed_parameters,
)

if TYPE_CHECKING:
    from keelway.io.validator_errors import (
        CheckFailure,
        DataValidationError,
        ValidationConfigurationError,
    )
    from keelway.io.validator_lookup import CallableValidator, Validator, resolve_validator
    from keelway.io.validator_spec import ValidatorSpec
    from keelway.validation.pandera import PanderaValidator
    from keelway.validation.reporting import (
        ValidationResult,
        preflight_check,
        validate_catalog,
        validate_dataset,
    )

__all__ = [
    "CallableValidator",
    "CheckFailure",
    "DataValidationError",
    "ModelInstantiationError",
    "PanderaValidator",
    "ParameterValidationError",
    "ParameterValidator",
    "TypeExtractor",
    "ValidationConfigurationError",
    "ValidationResult",
    "Validator",
    "ValidatorSpec",
    "instantiate_model",
    "preflight_check",
    "resolve_validator",
    "typed_parameters",
    "validate_catalog",
    "validate_dataset",
]

# Every run imports this package for its parameters, and most never validate a dataset.
_LATE_MODULES = (
    "keelway.io.validator_errors",
    "keelway.io.validator_spec",
    "keelway.io.validator_lookup",
    "keelway.validation.pandera",
    "keelway.validation.reporting",
)


def __getattr__(name: str) -> Any:
    for module in map(import_module, _LATE_MODULES if name in __all__ else ()):
        if hasattr(module, name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
