"""`keelway check`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys
from pathlib import Path

import click

FORMATS = ("text", "json", "sarif", "github", "gitlab", "junit")


@click.command()
@click.argument("path", required=False)
@click.option(
    "--policy", metavar="PATH_OR_URL", help="Default: KEELWAY_POLICY, or the packaged policy."
)
@click.option(
    "--profile", metavar="NAME", help="minimal, standard, strict, or one of the policy's."
)
@click.option("--format", "format_name", type=click.Choice(FORMATS), default="text")
@click.option("--output", "-o", metavar="FILE", help="Write the report there, and print text.")
@click.option(
    "--report",
    "reports",
    metavar="FORMAT=FILE",
    multiple=True,
    help="Write a further report. Repeatable.",
)
@click.option("--statistics", is_flag=True, help="Print a count for each rule, not the findings.")
@click.option("--all", "unfolded", is_flag=True, help="Show each repeat of a cause by itself.")
@click.option("--deep", is_flag=True, help="Import the pipelines, which runs the project's code.")
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), default=120, show_default=True,
    metavar="SECONDS", help="How long --deep may take for each project.",
)  # fmt: skip
@click.option("--fix", is_flag=True, help="Apply the fixes that are safe.")
@click.option(
    "--write-baseline", is_flag=True, help="Record today's findings, so that only new ones block."
)
def check(
    path: str | None,
    policy: str | None,
    profile: str | None,
    format_name: str,
    output: str | None,
    reports: tuple[str, ...],
    statistics: bool,
    unfolded: bool,
    deep: bool,
    timeout: float,
    fix: bool,
    write_baseline: bool,
) -> None:
    """Check projects against the platform's policy.

    Checks every project in PATH, or the one that you are in. Project code is read and not run,
    unless --deep is given. Exit status: 0 passed, 1 errors found, 2 could not check.
    """

    from keelway_policies.errors import CheckError
    from keelway_policies.gate import checking
    from keelway_policies.gate.reports import render, text
    from keelway_policies.model.repository.discovery import enclosing_project
    from keelway_policies.policy import load_policy

    files = [(name, file) for name, _, file in (report.partition("=") for report in reports)]
    if any(name not in FORMATS or not file for name, file in files):
        raise click.UsageError(f"Write --report FORMAT=FILE, with one of {', '.join(FORMATS)}.")
    here = Path.cwd()
    result = checking.check(
        path or enclosing_project(here) or here,
        load_policy(policy, profile),
        deep=timeout if deep else None,
        fix=fix,
        new_baseline=write_baseline,
    )
    result.folds = not unfolded
    for name, file in [*files, *([(format_name, output)] if output else [])]:
        report = click.unstyle(render(result, name, here))
        try:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(f"{report}\n", encoding="utf-8", errors="replace")
        except OSError as error:
            raise CheckError(f"Cannot write the report {file}: {error.strerror}.") from error
    printed = "text" if output else format_name
    is_table = statistics and printed == "text"
    click.echo(text.statistics(result) if is_table else render(result, printed, here))
    sys.exit(0 if result.passed else 1)
