from collections.abc import Iterator

from keelway.errors import Position
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import PROJECT_POLICY, Policy
from keelway_policies.rules.registry import rule


@rule(
    "unknown-policy-key",
    severity=Severity.WARNING,
    minimal=Severity.WARNING,
    strict=Severity.WARNING,
    example="""
        # policy.yml
        shared_storrage: [s3://lake/shared]
    """,
    fix="Correct the key or, if it comes from a newer Keelway, run `keelway upgrade`.",
)
def unknown_policy_key(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """This Keelway knows every key of the policy.

    The policy is often newer than a project's Keelway. The rest of it then applies, but what such
    a key asks for is not checked. A waiver with such a key excuses nothing.
    """
    for keys, position, hint in policy.unknown_keys:
        is_own = position.path == PROJECT_POLICY
        effect = "that waiver excuses nothing" if keys[0] == "waivers" else "it has no effect"
        yield Finding(
            position if is_own else Position("pyproject.toml", 1),
            f"This Keelway does not know the policy's key '{keys[-1]}'"
            f"{'' if is_own else f' at {position}'}, so {effect}.",
            hint.strip() or "If it comes from a newer Keelway, run `keelway upgrade`.",
            subject=str(keys[-1]),
        )
