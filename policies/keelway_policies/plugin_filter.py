"""Tells the framework which plugins a run may import under `KEELWAY_POLICY`."""

from collections.abc import Callable

from packaging.version import InvalidVersion, Version

from keelway_policies.policy import load_policy


def plugin_filter(policy_source: str) -> Callable[[str, str], bool]:
    """A test of a distribution's name and version. A policy that cannot be read raises."""
    approved = load_policy(policy_source).plugins

    def approves(distribution: str, version: str) -> bool:
        if distribution not in approved:
            return False
        try:
            return approved[distribution].contains(Version(version), prereleases=True)
        except InvalidVersion:
            return not approved[distribution]

    return approves
