"""Checks a project's stored data against its validators, without running a node."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from keelway.cli.options import open_session
from keelway.errors import KeelwayError
from keelway.io import DataCatalog
from keelway.io.traits import is_stored
from keelway.pipeline.names import is_parameter
from keelway.session import Session
from keelway.validation import ValidationResult, validate_dataset
from keelway.validation.reporting import declared_spec
from keelway_plugins.contracts.promises import ContractError


def verify(names: Sequence[str], contract: str | None, **options: Any) -> list[ValidationResult]:
    """`contract` takes the place of the named datasets' own validators."""
    try:
        with open_session(**options) as session, session.options.as_tenant():
            catalog = session.load_context().catalog
            chosen = names or list(_with_validators(catalog, session))
            return [_result(catalog, name, contract, bool(names)) for name in chosen]
    except KeelwayError as error:
        raise ContractError(str(error)) from error


def _with_validators(catalog: DataCatalog, session: Session) -> Iterator[str]:
    yield from list(catalog.validation.specs)
    resolver = catalog.config_resolver
    # Only the pipelines tell which datasets a factory makes.
    if any(entry.get("validator") for entry in resolver.factories.values()):
        pipelines = session.project.pipelines().values()
        for name in sorted({name for pipeline in pipelines for name in pipeline.datasets()}):
            is_made = name not in resolver.entries and not is_parameter(name)
            if is_made and (resolver.entry(name) or {}).get("validator"):
                yield name


def _result(
    catalog: DataCatalog, name: str, contract: str | None, is_named: bool
) -> ValidationResult:
    try:
        is_kept = is_stored(catalog[name])
    except KeelwayError as error:
        return ValidationResult(
            name, None, "errored", message=str(error), error_type="dataset_error"
        )
    if contract:
        catalog.validation.declare(name, contract)
    spec = declared_spec(catalog, name)
    if spec is None or not is_kept:
        cause = "it has no validator" if is_kept else "it is kept only in memory"
        # Asking for one by name and being told nothing must not look like a pass.
        if is_named:
            return ValidationResult(name, None, "errored", message=f"'{name}': {cause}.")
        return ValidationResult(name, spec.class_path if spec else None, "skipped", reason=cause)
    # One dataset at a time is held in memory.
    return replace(validate_dataset(catalog, name, on=spec.on[0]), data=None)
