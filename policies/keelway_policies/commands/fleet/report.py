"""`keelway fleet report`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from pathlib import Path
from typing import Any

import click

from keelway_policies.commands.fleet.options import fleet_option, jobs_option, run_survey, to_option


@click.command()
@fleet_option
@click.option(
    "--output",
    "-o",
    type=click.File("w", encoding="utf-8", lazy=True),
    default="fleet-report.html",
    show_default=True,
)
@to_option
@jobs_option
def report(path: str, output: Any, to: str | None, jobs: int | None) -> None:
    """Write one HTML page on the state of the fleet."""
    from keelway_policies.fleet.report.documents import status_document
    from keelway_policies.fleet.report.page import report_page
    from keelway_policies.fleet.report.terminal import print_problems

    survey = run_survey(path, jobs, with_rollout=True, to=to, with_ages=True)
    Path(output.name).parent.mkdir(parents=True, exist_ok=True)
    output.write(report_page(survey))
    print_problems(status_document(survey))
    click.echo(f"Wrote {output.name}.", err=True)
