# `keelway --help` loads this module, so each function imports what it alone needs.
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from keelway.errors import KeelwayError
from keelway.kedro_names import ALIAS_FOLDER

if TYPE_CHECKING:
    from pathlib import Path


@click.group()
def compat() -> None:
    """Check a Kedro project, and choose what `import kedro` means.

    Inside the keelway program, its workers and its kernels, it always means Keelway.
    """


@compat.command()
def enable() -> None:
    """Make `import kedro` give Keelway, everywhere in this environment."""

    # A bare path in a .pth file would come after site-packages, and lose to real Kedro.
    _write(f"import sys; sys.path.insert(0, {ALIAS_FOLDER!a})\n")
    click.echo(f"`import kedro` now gives Keelway. To undo: keelway compat disable\n{_switch()}")


@compat.command()
def disable() -> None:
    """Give `import kedro` its ordinary meaning again."""
    _write(None)
    click.echo("`import kedro` no longer gives Keelway.")


@compat.command()
def status() -> None:
    """Say what a new Python process gets for `import kedro`."""
    import subprocess

    probe = "from importlib.util import find_spec; print(getattr(find_spec('kedro'), 'origin', ''))"
    origin = subprocess.check_output([sys.executable, "-c", probe], text=True).strip()
    if origin.startswith(ALIAS_FOLDER):
        click.echo("enabled: `import kedro` gives Keelway.")
    else:
        click.echo(f"disabled: `import kedro` {f'gives {origin}' if origin else 'fails'}.")


@compat.command()
@click.pass_context
def commands(ctx: click.Context) -> None:
    """List the commands that Kedro plugins and the project's cli.py add."""
    from keelway.compat.cli.added_commands import command_groups, open_project

    open_project(ctx)
    for source, group in command_groups(disabled=()):
        for name in group.list_commands(ctx):
            click.echo(f"{name}  ({source})")


@compat.command()
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_context
def report(ctx: click.Context, path: Path) -> None:
    """Say what a Kedro project would meet on Keelway, without running it.

    It lists the imports and the installed plugins that Keelway cannot serve, and the known
    differences that touch the project. The exit status is 1 if something is not served.
    """
    from keelway.compat.report.summary import report_on

    lines, is_served = report_on(path.resolve())
    click.echo("\n".join(lines))
    ctx.exit(0 if is_served else 1)


def _switch() -> "Path":
    import sysconfig

    return Path(sysconfig.get_path("purelib"), "keelway-compat.pth")


def _write(text: str | None) -> None:

    try:
        if text is None:
            _switch().unlink(missing_ok=True)
        else:
            _switch().write_text(text, encoding="ascii")
    except OSError as error:
        raise KeelwayError(
            f"{_switch()} cannot be changed: {error.strerror}. Use a virtual environment of "
            "your own, or run this as the owner of this one."
        ) from None
