"""Stands in for the rules that a policy names and that are not installed here."""

from collections.abc import Iterator
from functools import partial

from keelway.errors import did_you_mean
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.policy.terms import PACKAGED_PROFILES
from keelway_policies.rules.registry import Rule


def missing_rules(policy: Policy, installed: dict[str, Rule]) -> dict[str, Rule]:
    """Each reports that it could not be checked, at the severity that the policy gives it."""
    found = {}
    for name in sorted(policy.named_rules.keys() - installed.keys()):
        # Its own default is not known. To be locked, it must be on.
        default = Severity.WARNING if name in policy.locked else Severity.OFF
        found[name] = Rule(
            name,
            partial(_not_checked, name, did_you_mean(name, installed)),
            summary="The policy names this rule, but it is not installed.",
            reason="",
            example="",
            fix="Upgrade the package that brings it.",
            fixable=False,
            severities=dict.fromkeys(PACKAGED_PROFILES, default),
            kedro=default,
        )
    return found


def _not_checked(name: str, hint: str, project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    own = [
        f"{plugin}{versions}"
        for plugin, versions in policy.plugins.items()
        if not plugin.startswith("kedro-")
    ]
    pinned = (
        each.position
        for each in project.requirements
        if each.name in policy.plugins and not each.name.startswith("kedro-")
    )
    yield Finding(
        next(pinned, project.metadata_position("package_name")),
        f"The rule {name} could not be checked: {policy.named_rules[name]} names it, but it is "
        f"not installed here.{hint}",
        f"Upgrade or install the package that brings it: {' or '.join([*own, 'Keelway'])}. "
        "`keelway upgrade` moves the pins.",
        subject="not installed",
    )
