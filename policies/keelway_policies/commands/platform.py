"""`keelway platform`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys
from pathlib import Path
from textwrap import indent

import click

from keelway.errors import KeelwayError, listed
from keelway.masking import mask
from keelway_ci import PROVIDERS

_MOST_LINES = 60
_keelway_source = click.option(
    "--platform-source",
    metavar="SOURCE",
    help="The git URL, folder or wheel that Keelway is installed from. Default: as this one was.",
)


@click.group()
def platform() -> None:
    """Create and check the repository of a company's platform."""


@platform.command()
@click.argument("name")
@click.option(
    "--url", help="The git URL that you will push it to. Default: its folder on this machine."
)
@click.option(
    "--ci",
    type=click.Choice(PROVIDERS, case_sensitive=False),
    default="github",
    show_default=True,
    help="The CI system of the platform and of its projects.",
)
@_keelway_source
def new(name: str, url: str | None, ci: str, platform_source: str | None) -> None:
    """Create a platform in the folder NAME: starter, policy, plugins, fleet, tests and CI."""
    from keelway_starters import origin
    from keelway_starters.platforms import create_platform

    folder = create_platform(name, Path.cwd(), url, ci, origin.platform_source(platform_source))
    click.echo(f"Created {folder}. Its README says how to go on:\n")
    click.echo(f"  cd {folder.name}\n  keelway platform check")
    if url is None:
        click.echo(
            "\nIts projects will look for it in that folder. For others to use it, give --url."
        )


@platform.command()
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--starter", "names", metavar="NAME", multiple=True, help="Only this one. Repeatable."
)
@click.option("--profile", metavar="NAME", help="Gate under this profile, not the policy's own.")
@_keelway_source
def check(
    path: Path, names: tuple[str, ...], profile: str | None, platform_source: str | None
) -> None:
    """Try each starter of the platform at PATH, as its teams will get it.

    Makes a project, installs it in a new environment, and runs, tests and gates it. Then does the
    same with a project that it upgrades from the last tag. Exit status: 0 passed, 1 failed.
    """
    import tempfile

    from keelway_policies.platform.checking import FAILED, PlatformCheck
    from keelway_policies.platform.snapshot import take_snapshot
    from keelway_starters import origin

    failures = 0
    with tempfile.TemporaryDirectory(prefix="keelway-platform-") as name:
        scratch = Path(name).resolve()
        snapshot = take_snapshot(path.resolve(), scratch / "platform")
        if not (starters := snapshot.starters):
            raise KeelwayError(
                f"{path.resolve()} has no starter in starter/ or starters/. Name the folder of a "
                "platform, or make one with `keelway platform new`."
            )
        known = {Path(starter).name for starter in starters}
        if unknown := set(names) - known:
            raise KeelwayError(
                f"There is no starter {listed(unknown)}. Choose from {listed(known)}."
            )
        chosen = [starter for starter in starters if Path(starter).name in (names or known)]
        if snapshot.package == "keelway":
            platform_source = platform_source or str(snapshot.folder)
        source = origin.platform_source(platform_source)
        for step in PlatformCheck(snapshot, scratch, source, profile).steps(chosen):
            failures += step.outcome == FAILED
            click.echo(f"{step.outcome:8}{step.subject}: {step.action}")
            detail = mask(step.detail).replace(str(snapshot.folder), str(path))
            if lines := detail.splitlines()[-_MOST_LINES:]:
                click.echo(indent("\n".join(lines), " " * 10))
    steps = f"{failures} step{'s' * (failures > 1)}"
    click.echo(f"\nFailed: {steps} went wrong." if failures else "\nThe platform works.")
    sys.exit(1 if failures else 0)
