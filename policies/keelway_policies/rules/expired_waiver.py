from collections.abc import Iterator
from datetime import date

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "expired-waiver",
    severity=Severity.WARNING,
    minimal=Severity.WARNING,
    example="""
        waivers:
          - {rule: no-memory-outputs, reason: Being rewritten, owner: ops, expires: 2020-01-31}
    """,
    fix="Fix what it excused and remove it, or agree on a new date.",
)
def expired_waiver(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No waiver is past its date.

    An expired waiver excuses nothing, so what it covered is reported again.
    """
    for waiver in policy.waivers_for(project.package_name):
        if waiver.expires < date.today():
            position, where = waiver.place()
            yield Finding(
                position,
                f"The waiver of {waiver.rule}{where} ({waiver.owner}) ended on {waiver.expires}.",
                "Remove it, or agree on a new date.",
                subject=waiver.rule,
                severity=Severity.ERROR if waiver.by_project else Severity.WARNING,
            )
