from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule

# `keelway fleet check` may find what these excuse, where a single project shows nothing.
_ALSO_OF_A_FLEET = (
    "no-pickle-across-teams",
    "shared-data-has-validator",
    "one-writer-per-location",
    "gate-in-ci",
)


@rule(
    "unused-waiver",
    severity=Severity.WARNING,
    minimal=Severity.NOTE,
    example="""
        waivers:  # and no output is lost any more
          - {rule: no-memory-outputs, reason: Being rewritten, owner: ops, expires: 2099-01-31}
    """,
    fix="Remove the waiver.",
)
def unused_waiver(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every waiver excuses something.

    One that is left behind would hide the next real finding. A platform's waiver that names no
    project is not reported, since another project may need it.
    """
    # The gate runs this rule last, with only the waivers that excused nothing.
    for waiver in policy.waivers:
        is_for_this_project = waiver.by_project or waiver.project != "*"
        if waiver.rule in _ALSO_OF_A_FLEET:
            continue
        if waiver.rule == "unresolved-pipeline" and project.deep is not None:
            continue
        is_certain = project.pipelines.is_complete
        if is_for_this_project and is_certain and not policy.why_void(waiver):
            position, where = waiver.place()
            message = f"The waiver of {waiver.rule}{where} excuses nothing."
            yield Finding(position, message, "Remove it.", subject=waiver.rule)
