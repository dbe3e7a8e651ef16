"""`keelway fleet impact`."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import sys

import click

from keelway_policies.commands.fleet.options import (
    fleet_option,
    format_option,
    jobs_option,
    run_survey,
    show,
    tenants_option,
)


@click.command()
@click.argument("location", required=False)
@click.option("--upstream", is_flag=True, help="List where the data comes from instead.")
@click.option("--tag", metavar="TAG", help="Follow the entries that have this tag, such as pii.")
@fleet_option
@tenants_option
@format_option
@jobs_option
def impact(
    location: str | None,
    upstream: bool,
    tag: str | None,
    path: str,
    tenants: str | None,
    style: str,
    jobs: int | None,
) -> None:
    """List who is downstream of a file, a folder, a bucket, a table or a tag."""
    if bool(location) == bool(tag) or (tag and upstream):
        raise click.UsageError("Give either a LOCATION, with or without --upstream, or --tag.")
    from keelway_policies.fleet.report.answer_text import print_impact, print_tag
    from keelway_policies.fleet.report.answers import impact_document, tag_document

    survey = run_survey(path, jobs, with_rollout=False, tenants=tenants)
    if location:
        show(impact_document(survey, location, upstream=upstream), style, print_impact)
    elif tag:
        show(tag_document(survey, tag), style, print_tag)
    sys.exit(1 if survey.problems else 0)
