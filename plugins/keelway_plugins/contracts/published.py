"""The contracts that installed packages publish."""

import re
from typing import Any, NamedTuple

from keelway.errors import KeelwayError
from keelway.io.validators.lookup import find_target, published_contracts
from keelway.plugins import EntryPoint
from keelway.validation.pandera import is_schema, library_of, schema_of
from keelway.validation.parameters import is_pydantic_model
from keelway_plugins.contracts.pandera import contract_of_schema
from keelway_plugins.contracts.promises import Contract, ContractError
from keelway_plugins.contracts.pydantic import contract_of_model


class Listing(NamedTuple):
    name: str
    version: str
    kind: str | None
    package: str
    description: str
    error: str | None = None


def listings() -> list[Listing]:
    """By name, and then by version with 10 after 9. A broken one is listed with its error."""

    def order(entry: EntryPoint) -> list[Any]:
        return [int(it) if it.isdecimal() else it for it in re.split(r"(\d+)", entry.name)]

    return [_listing(entry) for entry in sorted(published_contracts(), key=order)]


def _listing(entry: EntryPoint) -> Listing:
    name, _, version = entry.name.partition("@")
    listing = Listing(name, version, None, f"{entry.distribution} {entry.version}", "")
    if not version:
        return listing._replace(error=f"It has no version. Publish it as '{name}@1'.")
    try:
        target = _schema_or_model(entry.name)
    except ContractError as error:
        return listing._replace(error=str(error))
    own = vars(target).get("__doc__") if isinstance(target, type) else target.description
    kind = library_of(schema_of(target)) if is_schema(target) else "pydantic"
    return listing._replace(kind=kind, description=(own or "").strip().partition("\n")[0])


def read_contract(reference: str) -> Contract:
    """`reference` is `name@version`, or the dotted path of one that is not yet published."""
    target = _schema_or_model(reference)
    try:
        return contract_of_schema(target) if is_schema(target) else contract_of_model(target)
    except Exception as error:  # Reading a model or a schema runs its author's code.
        raise ContractError(f"'{reference}' cannot be compared: {error}") from error


def _schema_or_model(reference: str) -> Any:
    try:
        target = find_target(reference)
    except KeelwayError as error:
        raise ContractError(str(error)) from error
    if not (is_schema(target) or is_pydantic_model(target)):
        raise ContractError(f"'{reference}' is neither a Pandera schema nor a Pydantic model.")
    return target
