"""`keelway catalog`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
from typing import TYPE_CHECKING, Any

import click

from keelway.cli.options import names_option, open_project, open_session, session_options
from keelway.cli.printing import echo_table, echo_yaml

if TYPE_CHECKING:
    from keelway.io import DataCatalog
    from keelway.pipeline import Pipeline

_pipelines = names_option("--pipelines", "--pipeline", "-p", help="Default: all of them.")
_names = click.argument("names", nargs=-1)


@click.group()
def catalog() -> None:
    """Look at datasets and their versions."""


@catalog.command("describe-datasets")
@_pipelines
@session_options
def describe(pipelines: list[str], **flags: Any) -> None:
    """Say which datasets have an entry, which a factory, and which neither."""
    from keelway.inspection.descriptions import describe_datasets

    echo_yaml(describe_datasets(_catalog(flags), _registered(pipelines)))


@catalog.command("list-patterns")
@session_options
def patterns(**flags: Any) -> None:
    """List the factory patterns, in the order that they are tried."""
    echo_yaml(_catalog(flags).config_resolver.list_patterns())


@catalog.command("resolve-patterns")
@_pipelines
@session_options
def resolve(pipelines: list[str], **flags: Any) -> None:
    """Print the entry of every dataset, with factories filled in."""
    from keelway.inspection.descriptions import resolve_patterns

    echo_yaml(resolve_patterns(_catalog(flags), _registered(pipelines)))


@catalog.command()
@_names
@session_options
def versions(names: tuple[str, ...], **flags: Any) -> None:
    """List the saved versions of versioned datasets, newest first."""
    from keelway.inspection.pruning import saved_versions, versioned_datasets

    session = open_session(**flags)
    with session.options.as_tenant():
        found = versioned_datasets(session.load_context().catalog, _registered([]), names)
        rows = [(name, v) for name, dataset in found.items() for v in saved_versions(dataset)]
    echo_table(("dataset", "version"), rows)


@catalog.command()
@_names
@click.option("--keep", type=click.IntRange(1), help="Keep this many of the newest versions.")
@click.option("--older-than", metavar="AGE", help="Remove only what is older: 12h, 30d or 8w.")
@click.option("--dry-run", is_flag=True, help="List what would go, and remove nothing.")
@session_options
def prune(
    names: tuple[str, ...], keep: int | None, older_than: str | None, dry_run: bool, **flags: Any
) -> None:
    """Remove old versions. The newest always stays."""
    from keelway.inspection import pruning

    if keep is None and older_than is None:
        raise click.UsageError("Say what to remove, with --keep N or --older-than AGE.")
    before = None if older_than is None else pruning.version_of_age(older_than)
    session, count = open_session(**flags), 0
    with session.options.as_tenant():
        datasets = session.load_context().catalog
        for name, version in pruning.prune(
            datasets, _registered([]), names, keep or 1, before, dry_run=dry_run
        ):
            click.echo(f"{'Would remove' if dry_run else 'Removed'} {name} {version}")
            count += 1
    click.echo(f"Versions {'to remove' if dry_run else 'removed'}: {count}.")


def _catalog(flags: dict[str, Any]) -> "DataCatalog":
    # Nothing here reads a parameter, so none is made a model, and no pipeline is imported for it.
    return open_session(**flags).load_context().catalog_for(tuple)


def _registered(names: list[str]) -> dict[str, "Pipeline"]:
    from keelway.session.run.selection import Selection

    project = open_project()
    return {name: Selection([name]).pipelines(project) for name in names} or project.pipelines()
