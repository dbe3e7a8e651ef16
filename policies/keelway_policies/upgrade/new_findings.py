"""Tells which of the gate's errors an upgrade brings, and why."""

from collections import Counter
from collections.abc import Collection

from keelway_policies.findings import Finding, Severity


def new_errors(before: list[Finding], after: list[Finding]) -> list[Finding]:
    """One that only moved with its file is not new."""
    errors = [[it for it in side if it.severity is Severity.ERROR] for side in (before, after)]
    known = {it.identity for it in errors[0]}
    remaining = {it.identity for it in errors[1]}
    moved = Counter(_anywhere(it) for it in errors[0] if it.identity not in remaining)
    found = []
    for finding in (it for it in errors[1] if it.identity not in known):
        moved[_anywhere(finding)] -= 1
        found += [finding] * (moved[_anywhere(finding)] < 0)
    return found


def why_new(
    finding: Finding, before: list[Finding], changed: Collection[str], *, has_adopted: bool
) -> str:
    """`changed` are the paths that the upgrade wrote, counted as the findings' paths are."""
    earlier = next((it for it in before if it.identity == finding.identity), None)
    stricter = "The policy is stricter with a project that requires Keelway"
    if earlier and has_adopted:
        return f"It was a {earlier.severity.label} on Kedro. {stricter}."
    if finding.position.path in changed:
        return "The upgrade changed this file."
    if has_adopted:
        return f"{stricter}, as this one now does."
    return "It follows from what the upgrade changed in other files."


def _anywhere(finding: Finding) -> tuple[str, str]:
    return finding.rule, finding.subject or finding.message
