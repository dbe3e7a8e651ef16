from collections.abc import Iterator
from datetime import date, timedelta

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
    """No waiver is past its date, or ends further away than the policy allows.

    Such a waiver excuses nothing, so what it covered is reported again. The policy's
    `max_waiver_days` limits a project's own waivers, and not the platform's.
    """
    for waiver in policy.waivers_for(project.package_name):
        position, where = waiver.place()
        named, why = f"The waiver of {waiver.rule}{where} ({waiver.owner})", policy.why_void(waiver)
        if why == "expired":
            yield Finding(
                position,
                f"{named} ended on {waiver.expires}.",
                "Remove it, or agree on a new date.",
                subject=waiver.rule,
                severity=Severity.ERROR if waiver.by_project else Severity.WARNING,
            )
        elif why == "too long":
            days = policy.max_waiver_days or 0
            yield Finding(
                position,
                f"{named} is void: it ends on {waiver.expires}, and the policy's max_waiver_days "
                f"allows {days} days.",
                f"Let it end by {date.today() + timedelta(days)}, or ask the platform team.",
                subject=waiver.rule,
            )
