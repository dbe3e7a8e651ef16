from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import all_rules, rule


@rule(
    "no-loosened-policy",
    severity=Severity.ERROR,
    minimal=Severity.ERROR,
    example="""
        # .keelway-policy.yml
        rules:
          no-secrets-in-base: off
    """,
    fix="Remove the setting. A waiver can excuse a finding of any rule that is not locked.",
)
def no_loosened_policy(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """A project's own policy file only tightens the platform's.

    An attempt to lower a severity, or to waive a locked rule, has no effect.
    """
    rules = all_rules() if policy.project_rules else {}
    for name, (asked, position) in policy.project_rules.items():
        if name in rules and asked < (kept := policy.severity(rules[name], project.is_kedro)):
            message = f"A project cannot lower {name} from {kept.label} to {asked.label}."
            yield Finding(position, message, "Add a waiver instead.", subject=name)
    for waiver in policy.waivers:
        if waiver.by_project and waiver.rule in policy.locked:
            message = f"The platform locks {waiver.rule}, so a project cannot waive it."
            yield Finding(waiver.position, message, "Remove the waiver.", subject=waiver.rule)
