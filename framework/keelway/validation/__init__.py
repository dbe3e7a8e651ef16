"""Checks on data, declared in the catalog, and on parameters, declared by nodes' annotations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keelway.io.validators.errors import CheckFailure as CheckFailure
    from keelway.io.validators.errors import DataValidationError as DataValidationError
    from keelway.io.validators.errors import (
        ValidationConfigurationError as ValidationConfigurationError,
    )
    from keelway.io.validators.lookup import CallableValidator as CallableValidator
    from keelway.io.validators.lookup import Validator as Validator
    from keelway.io.validators.lookup import resolve_validator as resolve_validator
    from keelway.io.validators.spec import ValidatorSpec as ValidatorSpec
    from keelway.validation.pandera import PanderaValidator as PanderaValidator
    from keelway.validation.parameters import ModelInstantiationError as ModelInstantiationError
    from keelway.validation.parameters import ParameterValidationError as ParameterValidationError
    from keelway.validation.parameters import ParameterValidator as ParameterValidator
    from keelway.validation.parameters import TypeExtractor as TypeExtractor
    from keelway.validation.parameters import instantiate_model as instantiate_model
    from keelway.validation.parameters import typed_parameters as typed_parameters
    from keelway.validation.reporting import ValidationResult as ValidationResult
    from keelway.validation.reporting import preflight_check as preflight_check
    from keelway.validation.reporting import validate_catalog as validate_catalog
    from keelway.validation.reporting import validate_dataset as validate_dataset

# Every run imports this package for its parameters, and most never validate a dataset.
_HOMES = {
    "CheckFailure": "io.validators.errors",
    "DataValidationError": "io.validators.errors",
    "ValidationConfigurationError": "io.validators.errors",
    "CallableValidator": "io.validators.lookup",
    "Validator": "io.validators.lookup",
    "resolve_validator": "io.validators.lookup",
    "ValidatorSpec": "io.validators.spec",
    "PanderaValidator": "validation.pandera",
    "ModelInstantiationError": "validation.parameters",
    "ParameterValidationError": "validation.parameters",
    "ParameterValidator": "validation.parameters",
    "TypeExtractor": "validation.parameters",
    "instantiate_model": "validation.parameters",
    "typed_parameters": "validation.parameters",
    "ValidationResult": "validation.reporting",
    "preflight_check": "validation.reporting",
    "validate_catalog": "validation.reporting",
    "validate_dataset": "validation.reporting",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"keelway.{_HOMES[name]}"), name)
