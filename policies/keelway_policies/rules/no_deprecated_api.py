from collections.abc import Iterator
from dataclasses import replace

from keelway_policies.deprecations import find_deprecated
from keelway_policies.deprecations.surroundings import Surroundings
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "no-deprecated-api",
    severity=Severity.ERROR,
    minimal=Severity.ERROR,
    fixable=True,
    example="""
        keelway run --pipeline reporting --async
    """,
    fix="Run `keelway upgrade`, which rewrites most uses and lists the rest.",
)
def no_deprecated_api(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Nothing is used that Kedro removed since 0.18, or will remove in 2.0.

    Some of it fails only in the one run that reaches it, and some is silently ignored. Python,
    notebooks, config and command lines are all read. `--fix` leaves a project on a Kedro before
    1.6 alone, since the new forms need the new versions that `keelway upgrade` brings with them.
    """
    is_too_old = project.is_kedro and Surroundings(project).was_made_before(1, 6)
    for finding in find_deprecated(project):
        if is_too_old and finding.edits:
            yield replace(finding, fix=f"{finding.fix} `keelway upgrade` does that.", edits=())
        else:
            yield finding
