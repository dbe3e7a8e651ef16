"""`keelway new`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import os
from pathlib import Path
from typing import Any

import click

from keelway.cli.options import verbose_option
from keelway_ci import NO_CI, PROVIDERS


@click.command()
@click.option("--name", "-n", help="The project's name. With it, nothing is asked.")
@click.option("--starter", "-s", help="An alias, a folder or a git URL. Default: company-default.")
@click.option("--checkout", metavar="REVISION", help="The starter's branch, tag or commit.")
@click.option("--directory", metavar="FOLDER", help="The starter's folder in its repository.")
@click.option(
    "--ci",
    type=click.Choice([*PROVIDERS, NO_CI], case_sensitive=False),
    help="Whose CI files to add. Default: the starter's choice, or else github.",
)
@click.option(
    "--platform-source",
    "platform",
    metavar="SOURCE",
    help="The git URL, folder or wheel that the project installs Keelway from. "
    "Default: where this Keelway came from.",
)
@click.option(
    "--tools",
    "-t",
    help="In place of a starter, a bare project with any of lint, test, log, docs, data and "
    "pyspark, between commas; or all, or none.",
)
@click.option("--example", "-e", metavar="y|n", help="Add the example to a bare project.")
@click.option("--config", "-c", metavar="FILE", help="A YAML file with the answers.")
# Taken so that scripts written for Kedro work. Keelway has no telemetry.
@click.option("--telemetry", "-tc", hidden=True, expose_value=False)
@verbose_option
def new(config: str | None, **options: Any) -> None:
    """Create a project from a starter."""
    import shlex

    from keelway_starters.creation import create_project
    from keelway_starters.request import requested

    wanted, parent = requested(config=Path(config) if config else None, **options)
    project = create_project(wanted, parent, asking="project_name" not in wanted.answers)
    steps = [f"cd {shlex.quote(os.path.relpath(project))}"]
    readme = project / "README.md"
    lines = readme.read_text("utf-8", "replace").splitlines() if readme.is_file() else []
    if installs := [line.strip() for line in lines if line.strip().startswith("pip install ")]:
        steps.append(installs[0])
    elif (project / "requirements.txt").exists():
        steps.append("pip install -r requirements.txt")
    click.echo(f"Created {project}. Its README says how to go on:\n")
    click.echo("\n".join(f"  {step}" for step in steps))
