"""The options that the fleet commands share, and what they do with them."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from keelway.masking import mask_values

if TYPE_CHECKING:
    from keelway_policies.fleet.report.documents import Document
    from keelway_policies.fleet.repositories import Repositories
    from keelway_policies.fleet.survey.surveying import Survey
    from keelway_policies.fleet.survey.usage.question import Question
    from keelway_policies.policy import Policy

fleet_option = click.option(
    "--fleet",
    "path",
    default="fleet.yml",
    envvar="KEELWAY_FLEET",
    show_default=True,
    metavar="FILE",
    help="The file that lists the repositories.",
)
jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(1),
    help="Repositories at a time. Default: one a core, to 8.",
)
to_option = click.option(
    "--to", metavar="REF", help="The starter revision to aim for. Default: the newest."
)
tenants_option = click.option(
    "--tenants",
    envvar="KEELWAY_TENANTS",
    metavar="FILE",
    help="The tenants file that fills in ${tenant:root}, in place of the fleet file's.",
)
format_option = click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json"], case_sensitive=False),
    default="text",
    show_default=True,
)


def open_fleet(path: str, policy_source: str | None = None) -> "tuple[Repositories, Policy]":

    from keelway_policies.fleet.fleet_file import read_fleet
    from keelway_policies.fleet.repositories import Repositories
    from keelway_policies.policy import load_policy

    listed = read_fleet(Path(path))
    policy = load_policy(policy_source or listed.policy)
    return Repositories(listed), policy


def run_survey(
    path: str,
    jobs: int | None,
    *,
    with_rollout: bool,
    to: str | None = None,
    with_ages: bool = False,
    policy_source: str | None = None,
    against: "Policy | None" = None,
    tenants: str | None = None,
    question: "Question | None" = None,
) -> "Survey":
    from keelway.tenancy.tenants_file import read_tenants
    from keelway_policies.fleet.job import Job, scratch_folder
    from keelway_policies.fleet.survey.policy_change import with_future_rules
    from keelway_policies.fleet.survey.surveying import survey

    repositories, policy = open_fleet(path, policy_source)
    if against:
        policy, against = with_future_rules(policy), with_future_rules(against)
    tenants_file = tenants or repositories.fleet.tenants
    with scratch_folder() as scratch:
        return survey(
            repositories,
            Job(scratch, policy, repositories.login, to),
            jobs,
            with_rollout=with_rollout,
            with_ages=with_ages,
            against=against,
            tenants=tuple(read_tenants(tenants_file).values()) if tenants_file else (),
            question=question,
        )


def show(document: "Document", style: str, print_text: "Callable[[Document], None]") -> None:
    import json

    if style == "json":
        click.echo(json.dumps(mask_values(document), indent=2))
    else:
        print_text(document)
