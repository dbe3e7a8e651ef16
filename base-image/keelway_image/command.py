"""`keelway image`: build the base image, and verify an image against it."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from pathlib import Path

import click

from keelway import __version__

DEFAULT_TAG = f"keelway-base:{__version__}"
DEFAULT_EXTRAS = "pandas,plots,pydantic,s3,sql,mlflow,openlineage,opentelemetry"

_file = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)
_engine_option = click.option(
    "--engine",
    type=click.Choice(["docker", "podman", "buildah"]),
    envvar="KEELWAY_IMAGE_ENGINE",
    help="By default, the first of these that works here.",
)


@click.group(context_settings={"show_default": True})
def image() -> None:
    """Build and verify the base image."""


@image.command()
@click.option("--tag", "-t", default=DEFAULT_TAG, help="The name of the image.")
@click.option("--base", metavar="IMAGE", help="A slim image with Python, in place of python:slim.")
@click.option("--policy", envvar="KEELWAY_POLICY", help="The path or URL of the policy to put in.")
@click.option("--extras", default=DEFAULT_EXTRAS, help="The extras of Keelway to install.")
@click.option("--with", "plugins", multiple=True, help="A plugin, as NAME==VERSION or a wheel.")
@click.option("--pip-config", type=_file, help="A pip.conf for the build, kept out of the image.")
@click.option("--ca-bundle", type=_file, envvar="PIP_CERT", help="Certificates for pip, likewise.")
@click.option("--pull/--no-pull", default=True, help="Fetch the newest base first.")
@_engine_option
def build(
    tag: str,
    base: str | None,
    policy: str | None,
    extras: str,
    plugins: tuple[str, ...],
    pip_config: Path | None,
    ca_bundle: Path | None,
    pull: bool,
    engine: str | None,
) -> None:
    """Build the base image from this installation of Keelway."""
    import tempfile

    from keelway_image.context import write_context
    from keelway_image.engines import find_engine

    given = {"pip_conf": pip_config, "ca_bundle": ca_bundle}
    secrets = {name: path for name, path in given.items() if path}
    with tempfile.TemporaryDirectory() as folder:
        arguments = write_context(Path(folder), policy, extras.replace(",", " ").split(), plugins)
        if base:
            arguments["BASE"] = base
        find_engine(engine).build(Path(folder), tag, arguments, secrets, pull=pull)
    click.echo(f"Built {tag}. Check it with: keelway image verify {tag}")


@image.command()
@click.argument("name", metavar="[IMAGE]", default=DEFAULT_TAG)
@_engine_option
def verify(name: str, engine: str | None) -> None:
    """Check that the base image, or one built on it, has the platform's properties."""
    from keelway_image.engines import ImageError, find_engine
    from keelway_image.properties import faults

    found = faults(find_engine(engine), name)
    for promise, fault in found.items():
        click.echo(f"FAILED  {promise}: {fault}." if fault else f"ok      {promise}")
    if failed := sum(map(bool, found.values())):
        raise ImageError(f"{name} lacks {failed} of the {len(found)} properties of the base image.")
