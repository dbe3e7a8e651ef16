"""`keelway pipeline`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from os.path import relpath
from pathlib import Path

import click

from keelway.cli.options import verbose_option

_env = click.option("--env", "-e", default="base", show_default=True, help="Where its config is.")


@click.group()
def pipeline() -> None:
    """Add a pipeline to the project, or delete one."""


@pipeline.command()
@verbose_option
@click.argument("name")
@click.option("--skip-config", is_flag=True, help="Write no parameters file.")
@click.option(
    "--template",
    "-t",
    type=click.Path(exists=True, file_okay=False),
    help="A cookiecutter template. Default: the project's templates/pipeline, or Keelway's.",
)
@_env
def create(name: str, skip_config: bool, template: str | None, env: str) -> None:
    """Create a pipeline's folder, tests and parameters file."""

    from keelway.project import Project
    from keelway_starters.pipelines import PipelineFiles

    files = PipelineFiles(Project(), name, env)
    written = files.create(Path(template) if template else None, with_config=not skip_config)
    click.echo(f"Created the pipeline '{name}':")
    click.echo("\n".join(f"  {relpath(path)}" for path in written))


@pipeline.command()
@verbose_option
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@_env
def delete(name: str, yes: bool, env: str) -> None:
    """Delete a pipeline's folder, its tests, and the config files named after it."""

    from keelway.project import Project
    from keelway_starters.pipelines import PipelineFiles, remove

    paths = PipelineFiles(Project(), name, env).existing()
    click.echo("\n".join(f"  {relpath(path)}" for path in paths))
    if not yes:
        click.confirm("Delete these for good?", abort=True)
    for path in paths:
        remove(path)
    click.echo(f"Deleted the pipeline '{name}'. `keelway check` finds what still refers to it.")
