"""What a change of the policy would do to each project."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from keelway_policies.findings import Finding, Severity
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.surveying import Survey
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import all_rules, packaged_rules

STARTS_TO_FAIL, FAILS_FURTHER = "starts to fail", "fails already, and gets new errors"
WILL_FAIL, STARTS_TO_PASS = "will fail later", "starts to pass"
TOO_OLD, STILL_TOO_OLD = "too old for the new policy", "too old for either policy"
# What the first release knows. It refuses a policy with any other key.
_FIRST_KEYS = {
    "allow_baselines", "base_images", "dataset_types", "denied_plugins", "kedro_versions",
    "keelway_versions", "locked", "logging_modules", "plugins", "profile", "profiles", "rules",
    "scratch_environments", "shared_storage", "task_boundaries", "version", "waivers",
}  # fmt: skip
_FIRST_RULES = {
    "approved-base-image", "approved-dataset-type", "approved-logging-class", "expired-waiver",
    "exported-pipelines", "find-pipelines-raises", "gate-in-ci", "invalid-catalog-entry",
    "missing-input", "missing-parameter", "misspelt-catalog-entry", "named-nodes",
    "no-class-from-parameters", "no-deprecated-api", "no-hook-defaults", "no-import-from-config",
    "no-invented-dots", "no-loosened-policy", "no-memory-across-tasks", "no-memory-outputs",
    "no-pickle-across-teams", "no-secrets-in-base", "no-telemetry", "one-type-per-parameter",
    "one-writer-per-location", "pending-upgrade", "plugin-allowlist", "shared-data-has-validator",
    "supported-version", "typed-parameters", "unreadable-file", "unresolved-pipeline",
    "unused-catalog-entry", "unused-waiver", "validation-stays-on",
}  # fmt: skip


class Effect(NamedTuple):
    kind: str
    project: Project
    findings: list[Finding]
    #: The keys and rules that its Keelway refuses.
    refused: list[str]


def with_future_rules(policy: Policy) -> Policy:
    """With rules as warnings that are scheduled but still off, so that their findings show."""
    first, *others = policy.layers
    early = {name: Severity.WARNING for name in policy.schedules if not first.rules[name]}
    return replace(policy, layers=(first._replace(rules=first.rules | early), *others))


def effects(survey: Survey, old: Policy) -> Iterator[Effect]:
    refused = sorted(_unknown_at_first(survey.policy))
    kind = STILL_TOO_OLD if _unknown_at_first(old) else TOO_OLD
    for repository in survey.repositories:
        for before, after in zip(repository.before, repository.projects, strict=False):
            yield from _on_gate(before, after)
            if refused and after.refuses_newer_policy:
                yield Effect(kind, after, [], refused)


def _on_gate(before: Project, after: Project) -> Iterator[Effect]:
    did_fail = bool(before.count(Severity.ERROR))
    known = Counter(map(_threat, before.findings))
    new = []
    for finding in after.findings:
        known[_threat(finding)] -= 1
        if known[_threat(finding)] < 0:
            new.append(finding)
    if errors := [it for it in new if it.severity is Severity.ERROR]:
        # A waiver that the new policy voids is why what it excused now fails.
        voided = [it for it in new if it.rule == "expired-waiver" and it not in errors]
        yield Effect(FAILS_FURTHER if did_fail else STARTS_TO_FAIL, after, voided + errors, [])
    elif did_fail and not after.count(Severity.ERROR):
        yield Effect(STARTS_TO_PASS, after, [], [])
    if later := [it for it in new if it.fails_on]:
        yield Effect(WILL_FAIL, after, later, [])


def _threat(finding: Finding) -> object:
    return finding.identity, finding.severity is Severity.ERROR, finding.fails_on


def unknown_here(policy: Policy) -> list[str]:
    """The keys and rules that not even this Keelway knows, which are most likely slips."""
    keys = {str(it.keys[-1]) for it in policy.unknown_keys}
    return sorted(keys | (policy.named_rules.keys() - all_rules().keys()))


def _unknown_at_first(policy: Policy) -> set[str]:
    """A company's rules are left out: when each came is not known here."""
    rules = policy.named_rules.keys() & packaged_rules().keys()
    return {*(policy.keys - _FIRST_KEYS), *(rules - _FIRST_RULES), *unknown_here(policy)}
