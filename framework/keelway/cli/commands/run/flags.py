"""`keelway run`: its flags. What they lead to is in `execute`, which is imported when needed."""

from typing import Any

import click

from keelway.cli.options import many_sessions_options, read_params, selection_options, split_names


def _read_run_file(ctx: click.Context, param: click.Parameter, path: str | None) -> None:
    if path:
        from keelway.cli.commands.run.flags_file import defaults_from

        ctx.default_map = {**(ctx.default_map or {}), **defaults_from(path, ctx.command)}


def _read_versions(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> Any:
    pairs = [item.partition(":") for item in split_names(ctx, param, texts)]
    if not all(all(pair) for pair in pairs):
        raise click.BadParameter("Write each as dataset:version, like a:2026-01-31T08.00.00.000Z.")
    return {name.strip(): version.strip() for name, _, version in pairs}


def _read_keys(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    terms = [term.strip() for text in texts for term in text.split(",") if term.strip()]
    # An unset shell variable must not turn a day's run into a run of every day.
    if texts and not terms:
        raise click.BadParameter("It is empty. Name keys, or leave the flag out to run them all.")
    return terms


def _read_env(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    # An unset shell variable must not leave an environment unprotected.
    if name is not None and not name.strip():
        raise click.BadParameter("It is empty. Name an environment, such as prod.")
    return name


@click.command()
@selection_options
@many_sessions_options
@click.option(
    "--runner", "-r", help="SequentialRunner, ThreadRunner, ParallelRunner or DaskRunner."
)
@click.option(
    "--runner-params",
    multiple=True,
    callback=read_params,
    metavar="K=V,…",
    help="Arguments for the runner, such as max_workers=4.",
)
@click.option(
    "--load-versions",
    "-lv",
    multiple=True,
    callback=_read_versions,
    metavar="NAME:VERSION,…",
    help="Versions to load in place of the newest.",
)
@click.option(
    "--partitions",
    multiple=True,
    callback=_read_keys,
    metavar="KEYS",
    help="Only these keys of nodes with each=: a list, a glob, or a range such as "
    "2013-03-01..2013-03-31.",
)
@click.option(
    "--defer",
    callback=_read_env,
    metavar="ENV",
    help="Read what this run does not make from that environment, and never write there.",
)
@click.option("--only-missing-outputs", is_flag=True, help="Skip nodes whose outputs are stored.")
@click.option("--stale-only", is_flag=True, help="Skip nodes that would give the same result.")
@click.option(
    "--resume",
    is_flag=False,
    flag_value="latest",
    metavar="[RUN_ID]",
    help="Go on with a failed or killed run, by default the latest.",
)
@click.option("--keep-going", is_flag=True, help="Finish what a failure does not touch.")
@click.option("--dry-run", is_flag=True, help="List what would run, and why. Writes nothing.")
@click.option("--pdb", is_flag=True, help="Open the debugger in the frame of a node that fails.")
@click.option("--run-id", help="For the tasks of one orchestrated run to share.")
@click.option(
    "--resume-if-failed",
    is_flag=True,
    help="Go on from the last attempt with this --run-id, if that failed or was killed.",
)
@click.option("--save-version", help="The version that versioned datasets save under.")
@click.option(
    "--config",
    "-c",
    type=click.Path(exists=True, dir_okay=False),
    is_eager=True,
    expose_value=False,
    callback=_read_run_file,
    help="A YAML file with these flags under 'run'. The command line wins.",
)
@click.option("--pipeline", "-p", help="Deprecated: use --pipelines.")
@click.option(
    "--async", "is_async", is_flag=True, help="Deprecated: use --runner-params is_async=true."
)
def run(**flags: Any) -> Any:
    """Run the project's pipelines."""
    from keelway.cli.commands.run.execute import execute

    return execute(flags)


def file_schema() -> dict[str, Any]:
    """Of the file that `--config` names."""
    from keelway.cli.commands.run.flags_file import schema_for

    return schema_for(run)
