"""`keelway fleet uses`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys

import click

from keelway_policies.commands.fleet.options import (
    fleet_option,
    format_option,
    jobs_option,
    run_survey,
    show,
)


@click.command()
@click.argument("what")
@click.option(
    "--kind",
    type=click.Choice(
        ["package", "dataset", "hook", "contract", "image", "python"], case_sensitive=False
    ),
    help="What WHAT is. Default: every kind that its spelling allows.",
)
@fleet_option
@format_option
@jobs_option
def uses(what: str, kind: str | None, path: str, style: str, jobs: int | None) -> None:
    """List the projects that use something, and those where that cannot be told.

    WHAT is a requirement such as 'pandas<2.3', a dataset type, a hook, a contract, a base image
    or a Python name.
    """
    from keelway_policies.fleet.report.answer_text import print_uses
    from keelway_policies.fleet.report.answers import uses_document
    from keelway_policies.fleet.survey.usage.question import Question

    question = Question.parse(what, kind)
    survey = run_survey(path, jobs, with_rollout=False, question=question)
    show(uses_document(survey, question), style, print_uses)
    sys.exit(1 if survey.problems else 0)
