# `keelway --help` loads this module, so each function imports what it alone needs.
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_OPTIONS = (
    click.option("--pipelines", "--pipeline", "-p", help="As for `keelway run`."),
    click.option("--env", "-e", help="The config environment of the runs."),
    click.option("--conf-source", help="A folder, archive or URL to read config from."),
    click.option("--params", help="As for `keelway run`. They are written into the files."),
    click.option("--tenant", multiple=True, help="Only this tenant, not all. May be repeated."),
    click.option("--tenants", type=click.Path(dir_okay=False), help="The platform's tenants file."),
    click.option("--schedule", help="A cron line, or a preset such as @daily."),
    click.option("--image", help="The project's image, as NAME@sha256:DIGEST."),
    click.option("--volume", multiple=True, metavar="FOLDER=CLAIM", help="Mount a claim in pods."),
    click.option(
        "--output",
        "-o",
        type=click.Path(file_okay=False, path_type=Path),
        help="The folder to write in, instead of one under deploy/.",
    ),
    click.option("--check", is_flag=True, help="Write nothing, and fail if a file is out of date."),
)


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.group()
def deploy() -> None:
    """Write what Airflow or Kubernetes needs to run this project."""


@deploy.command()
@click.option(
    "--group-by",
    "-g",
    type=click.Choice(["node", "namespace", "memory"]),
    help="What makes a task. By default, the nodes that share memory data.",
)
@click.option(
    "--run-in",
    type=click.Choice(["local", "pods"]),
    help="A Python environment on Airflow's workers (the default), or the project's image.",
)
@_shared_options
def airflow(**options: Any) -> None:
    """Write an Airflow 3 DAG, or one for each tenant. Flags win over deploy.yml."""
    _generate("airflow", **options)


@deploy.command()
@_shared_options
def kubernetes(**options: Any) -> None:
    """Write a Job or CronJob, or one for each tenant. Flags win over deploy.yml."""
    _generate("kubernetes", **options)


def _generate(
    orchestrator: str,
    *,
    tenant: tuple[str, ...],
    tenants: str | None,
    volume: tuple[str, ...],
    output: Path | None,
    check: bool,
    **flags: Any,
) -> None:
    from keelway_plugins.deploy import airflow, kubernetes, writing
    from keelway_plugins.deploy.target import targets

    names = ("pipelines", "env", "conf-source", "params")
    run_options = {f"--{name}": flags.pop(name.replace("-", "_")) for name in names}
    flags["volumes"] = dict(item.partition("=")[::2] for item in volume)
    # All are made before any is written, so that a refusal leaves the earlier files as they were.
    writer = {"airflow": airflow, "kubernetes": kubernetes}[orchestrator]
    files: dict[Path, str] = {}
    for target in targets(run_options, tenant, tenants, flags):
        folder = output or target.project.path / "deploy" / orchestrator
        files |= {folder / name: text for name, text in writer.files(target).items()}
    unwanted = writing.left_over(folder, files, target, writer.file_name, tenant)
    for line in (writing.check if check else writing.write)(files, unwanted):
        click.echo(line)
