# `keelway --help` loads this module, so each function imports what it alone needs.
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from keelway.cli.options import verbose_option
from keelway.plugins import missing_extra

_EXTENSION = "keelway.compat.notebook"
_PASSES_ON = {"ignore_unknown_options": True}
_env = click.option("--env", "-e", help="The config environment that is laid over base.")
_rest = click.argument("args", nargs=-1, type=click.UNPROCESSED)


@click.command(context_settings=_PASSES_ON)
@_env
@verbose_option
@_rest
def ipython(env: str | None, args: Sequence[str]) -> None:
    """Open IPython with catalog, context, pipelines and session. ARGS go to IPython."""
    _package_name()
    _become("IPython", ["--ext", _EXTENSION, *args], env)


@click.group()
def jupyter() -> None:
    """Open notebooks with catalog, context, pipelines and session."""


@jupyter.command(context_settings=_PASSES_ON)
@_env
@verbose_option
@_rest
def lab(env: str | None, args: Sequence[str]) -> None:
    """Open JupyterLab with the project's kernel. ARGS go to JupyterLab."""
    _open_with_kernel("jupyterlab", args, env)


@jupyter.command(context_settings=_PASSES_ON)
@_env
@verbose_option
@_rest
def notebook(env: str | None, args: Sequence[str]) -> None:
    """Open Jupyter Notebook with the project's kernel. ARGS go to Jupyter Notebook."""
    _open_with_kernel("notebook", args, env)


@jupyter.command()
@verbose_option
def setup() -> None:
    """Install the project's kernel, for a Jupyter or an editor that you start yourself."""
    click.echo(f"Installed the kernel {_install_kernel()}.")


def _open_with_kernel(module: str, args: Sequence[str], env: str | None) -> None:
    _become(module, [f"--MultiKernelManager.default_kernel_name={_install_kernel()}", *args], env)


def _install_kernel() -> str:
    package = _package_name()
    _require("ipykernel")
    from tempfile import TemporaryDirectory

    from ipykernel.kernelspec import write_kernel_spec
    from jupyter_client.kernelspec import KernelSpecManager

    name = f"keelway_{package}".lower()
    with TemporaryDirectory() as scratch:
        title = {"display_name": f"Keelway ({package})"}
        spec = write_kernel_spec(os.path.join(scratch, name), title, ["--ext", _EXTENSION])
        KernelSpecManager().install_kernel_spec(spec, name, user=True)
    return name


def _package_name() -> str:

    from keelway.project.metadata import find_root, read_metadata

    return read_metadata(find_root(Path.cwd()) or Path.cwd()).package_name


def _require(module: str) -> None:
    from importlib.util import find_spec

    if find_spec(module) is None:
        raise missing_extra("This command", "notebooks")


def _become(module: str, args: Sequence[str], env: str | None) -> None:
    """Run the program in this process, so that Ctrl-C and SIGTERM are its own to handle."""
    import runpy

    _require(module)
    if env:
        os.environ["KEELWAY_ENV"] = env
    sys.argv = [module, *args]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
