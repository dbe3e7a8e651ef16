"""`keelway ci`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from pathlib import Path

import click

from keelway.errors import KeelwayError, listed
from keelway.plugins import install_source
from keelway_ci.templates import JOBS, PROVIDERS, ci_files


@click.group()
def ci() -> None:
    """Add the platform's CI files to a repository."""


@ci.command()
@click.argument("provider", type=click.Choice(PROVIDERS, case_sensitive=False))
@click.argument("path", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--job", type=click.Choice(JOBS), default="project", show_default=True,
    help="The projects' checks, all the CI of a platform's repository, or one further job.",
)  # fmt: skip
@click.option(
    "--platform-source",
    metavar="URL",
    help="Where CI gets Keelway. Default: where this one is from.",
)
@click.option(
    "--policy", metavar="URL", help="The policy, for where CI does not set KEELWAY_POLICY."
)
@click.option("--force", is_flag=True, help="Replace files that exist and differ.")
def add(
    provider: str,
    path: Path,
    job: str,
    platform_source: str | None,
    policy: str | None,
    force: bool,
) -> None:
    """Write the CI files at the top of the repository at PATH, with a job for each project.

    A file that exists and differs is kept, and the text that belongs in it is printed.
    """
    from keelway_policies.model.repository.discovery import find_projects
    from keelway_policies.model.repository.tracking import Repository, repository_root

    source = platform_source or install_source()
    if source is None:
        raise KeelwayError("Cannot tell where this Keelway came from. Give --platform-source URL.")
    if source.startswith((".", "/")):
        source = Path(source).resolve().as_uri()
    is_tracked = bool(Repository(path).tracked)
    top = (is_tracked and repository_root(path)) or path.resolve()
    projects = [root.relative_to(top).as_posix() for root in find_projects(top)] or ["."]
    kept = []
    for name, text in ci_files(provider, source, job, policy=policy, projects=projects).items():
        file = top / name
        try:
            if force or not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, encoding="utf-8", newline="\n")
                click.echo(f"Wrote {name}")
            elif file.read_text("utf-8-sig", errors="replace") == text:
                click.echo(f"{name} is up to date")
            else:
                kept.append(name)
                click.echo(f"Kept your {name}. The platform's version is:\n\n{text}")
        except OSError as error:
            raise KeelwayError(f"Cannot write {file}: {error.strerror}.") from error
    if kept:
        raise KeelwayError(f"Merge the text above into {listed(kept)}, or replace it with --force.")
