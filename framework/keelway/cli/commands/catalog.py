"""`keelway catalog`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from keelway.cli.commands.catalog_tables import diff, show
from keelway.cli.options import (
    many_sessions_options,
    names_option,
    open_project,
    open_session,
    session_options,
    take_tenants,
)
from keelway.cli.printing import echo_table, echo_yaml

if TYPE_CHECKING:
    from keelway.io import DataCatalog
    from keelway.pipeline import Pipeline

_pipelines = names_option("--pipelines", "--pipeline", "-p", help="Default: all of them.")
_names = click.argument("names", nargs=-1)


@click.group(commands=[diff, show])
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
@many_sessions_options
def prune(
    names: tuple[str, ...], keep: int | None, older_than: str | None, dry_run: bool, **flags: Any
) -> None:
    """Remove old versions. The newest always stays."""
    from keelway.inspection.pruning import version_of_age

    if keep is None and older_than is None:
        raise click.UsageError("Say what to remove, with --keep N or --older-than AGE.")
    before = None if older_than is None else version_of_age(older_than)
    work = partial(_prune, names, keep or 1, before, dry_run)
    if many := take_tenants(flags):
        from keelway.cli.many_tenants import print_for_each

        print_for_each(work, many, flags)
    else:
        work(flags)


def _prune(
    names: tuple[str, ...], keep: int, before: str | None, dry_run: bool, flags: dict[str, Any]
) -> str:
    from keelway.inspection import pruning

    session, kept = open_session(**flags), list[str | None]()
    with session.options.as_tenant():
        datasets = session.load_context().catalog
        for name, version, note in pruning.prune(
            datasets, _registered([]), names, keep, before, dry_run=dry_run
        ):
            click.echo(
                f"{'Would remove' if dry_run else 'Hid' if note else 'Removed'} {name} {version}"
            )
            kept.append(note)
    click.echo(f"Versions {'to remove' if dry_run else 'removed'}: {kept.count(None)}.")
    for note in dict.fromkeys(filter(None, kept)):
        click.echo(f"Versions hidden: {kept.count(note)}. {note}")
    return "planned" if dry_run else "pruned"


@catalog.command()
@click.argument("name")
@names_option("--pipelines", "--pipeline", "-p", help="The pipelines that make it.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@session_options
def partitions(name: str, pipelines: list[str], form: str, **flags: Any) -> None:
    """Show which keys are done, stale, failed or missing, and the gaps in a series of dates."""
    from keelway.cli.commands.runs.wording import echo_json
    from keelway.inspection.key_series import gaps, stretches

    session = open_session(**flags)
    if not pipelines:
        makers = [key for key, it in _registered([]).items() if name in it.all_outputs()]
        pipelines = [] if "__default__" in makers else makers[:1]
    states = session.key_states(name, pipelines)
    if form == "json":
        keys = {key: state._asdict() for key, state in states.items()}
        echo_json({"keys": keys, "gaps": [day for it in gaps(states).values() for day in it]})
    else:
        rows = [(keys, str(count), *state) for keys, count, state in stretches(states)]
        echo_table(("keys", "count", "state", "reason"), rows)


@catalog.command()
@click.argument("subject", metavar="DATASET_OR_FILE")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
@session_options
def provenance(subject: str, form: str, **flags: Any) -> None:
    """Name the run, commit, parameters and input versions that made a dataset or a file."""
    from keelway.cli.commands.runs.wording import echo_json, moment
    from keelway.inspection import provenance

    session = open_session(**flags)
    with session.options.as_tenant(), session.options.history(strict=True) as store:
        found = provenance.provenance(subject, session.load_context().catalog_for(tuple), store)
    step, attempt = found.step, found.attempt
    told = {
        "dataset": found.dataset,
        "location": found.location,
        "changed_since": found.has_changed,
        "run_id": attempt.run_id,
        "rollback_of": attempt.arguments.get("rollback_of"),
        "node": step.name,
        "saved": moment((step.started or attempt.started) + (step.seconds or 0)),
        "commit": attempt.details.commit,
        "image": attempt.details.image,
        "parameters": found.parameters,
        "inputs": found.inputs,
    }
    if form == "json":
        echo_json(told)
        return
    if found.has_changed:
        click.echo("# The data is no longer what this run saved. Something else has changed it.")
    echo_yaml({key: value for key, value in told.items() if value}, sort_keys=False)


def _catalog(flags: dict[str, Any]) -> "DataCatalog":
    # Nothing here reads a parameter, so none is made a model, and no pipeline is imported for it.
    return open_session(**flags).load_context().catalog_for(tuple)


def _registered(names: list[str]) -> dict[str, "Pipeline"]:
    from keelway.session.run.selection import Selection

    project = open_project()
    return {name: Selection([name]).pipelines(project) for name in names} or project.pipelines()
