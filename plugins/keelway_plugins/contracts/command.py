"""`keelway contracts`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys
from typing import Any

import click

from keelway.cli.options import session_options
from keelway.cli.printing import echo_table

_FORMAT_VERSION = 1
_format = click.option(
    "--format", "format_name", type=click.Choice(["text", "json"]), default="text"
)


@click.group()
def contracts() -> None:
    """List, compare and verify the schemas that teams share."""


@contracts.command("list")
@_format
def list_contracts(format_name: str) -> None:
    """List the installed contracts. Exit status 2 means that one cannot be read."""
    from keelway_plugins.contracts.published import listings

    found = listings()
    if format_name == "json":
        _print_json(contracts=[listing._asdict() for listing in found])
    elif not found:
        click.echo("No contracts are installed. Packages publish them as 'keelway.contracts'.")
    else:
        rows = [
            (f"{it.name}@{it.version}", it.kind or "broken", it.package, it.error or it.description)
            for it in found
        ]
        echo_table(("contract", "kind", "package", "description"), rows)
    sys.exit(2 if any(listing.error for listing in found) else 0)


@contracts.command()
@click.argument("old")
@click.argument("new")
@_format
def diff(old: str, new: str, format_name: str) -> None:
    """Say whether moving from the contract OLD to NEW breaks its readers.

    Each is name@version or a dotted path. Exit status: 0 readers are safe, 1 it breaks them,
    2 could not compare.
    """
    from keelway_plugins.contracts.changes import changes_between
    from keelway_plugins.contracts.published import read_contract

    changes = changes_between(read_contract(old), read_contract(new))
    breaks = any(change.breaks_readers for change in changes)
    if format_name == "json":
        listed = [change._asdict() for change in changes]
        _print_json(old=old, new=new, breaks_readers=breaks, changes=listed)
    else:
        for change in changes:
            writers = "affects writers" if change.affects_writers else "harmless"
            effect = "breaks readers" if change.breaks_readers else writers
            click.echo(f"{effect:<17}{change.field or 'the contract'} {change.description}")
        click.echo(f"{new} {'breaks' if breaks else 'is safe for'} readers of {old}.")
    sys.exit(1 if breaks else 0)


@contracts.command()
@click.argument("datasets", nargs=-1)
@click.option("--contract", metavar="NAME@VERSION", help="Try this one on the named datasets.")
@session_options
@_format
def verify(
    datasets: tuple[str, ...], contract: str | None, format_name: str, **options: Any
) -> None:
    """Check stored data against its validators, without a run.

    Checks DATASETS, or all that have a validator, whatever its severity and switches. Exit status:
    0 all passed, 1 data failed, 2 could not check.
    """
    if contract and not datasets:
        raise click.UsageError("Name the datasets to try --contract on.")
    from keelway_plugins.contracts import verification
    from keelway_plugins.contracts.promises import ContractError

    results = verification.verify(datasets, contract, **options)
    statuses = [result.status for result in results]
    if set(statuses) <= {"skipped"}:
        raise ContractError("No stored dataset has a validator. Add 'validator:' to an entry.")
    if format_name == "json":
        _print_json(results=[result.to_dict() for result in results])
    else:
        for result in results:
            detail = result.reason or result.validator
            click.echo(f"{result.status:<9}{result.dataset_name}{f' ({detail})' if detail else ''}")
            for line in [f"- {it}" for it in result.failures] or filter(None, [result.message]):
                click.echo(f"  {line}")
        click.echo(", ".join(f"{statuses.count(it)} {it}" for it in dict.fromkeys(statuses)))
    sys.exit(1 if "failed" in statuses else 2 if "errored" in statuses else 0)


def _print_json(**report: Any) -> None:
    import json

    click.echo(json.dumps({"version": _FORMAT_VERSION, **report}, indent=2))
