"""Tells the framework which plugins a run may import under `KEELWAY_POLICY`."""

import sys
from collections.abc import Callable
from datetime import datetime

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from keelway_policies.errors import PolicyError, PolicyUnreachableError
from keelway_policies.findings import Severity
from keelway_policies.policy import Policy, load_policy
from keelway_policies.policy.copies import LIFETIME, last_copy
from keelway_policies.policy.loading import parse_policy
from keelway_policies.policy.sources import name_of

_RULE = "plugin-allowlist"


def plugin_filter(policy_source: str) -> Callable[[str, str], bool]:
    """A test of a distribution's name and version. A policy that cannot be read raises."""
    policy = _policy_or_last_copy(policy_source)
    # Every packaged profile makes the rule an error. Importing it would slow each run down.
    severity = policy.layers[0].rules.get(_RULE, Severity.ERROR)

    def approves(distribution: str, version: str) -> bool:
        if (approved := policy.plugins.get(distribution)) is None:
            return False
        if _is_among(version, approved):
            return True
        if Severity.OFF < severity < Severity.ERROR:
            day = policy.fails_on(_RULE)
            _warn(
                f"The plugin {distribution} {version} is outside the approved versions, "
                f"{approved}. Upgrade it{f' before {day}, when runs will block it' if day else ''}."
            )
        return severity < Severity.ERROR

    return approves


def _is_among(version: str, approved: SpecifierSet) -> bool:
    try:
        return approved.contains(Version(version), prereleases=True)
    except InvalidVersion:
        return not approved


def _policy_or_last_copy(source: str) -> Policy:
    try:
        return load_policy(source)
    except PolicyUnreachableError as error:
        if (copy := last_copy(source)) is None:
            raise
        if copy.ends < datetime.now():
            raise PolicyError(
                f"{error} The last copy, of {copy.fetched:%Y-%m-%d}, is more than "
                f"{LIFETIME.days} days old."
            ) from None
        _warn(
            f"The policy {name_of(source)} cannot be fetched. Using the copy of "
            f"{copy.fetched:%Y-%m-%d %H:%M}, which serves for {LIFETIME.days} days, until "
            f"{copy.ends:%Y-%m-%d %H:%M}."
        )
        return parse_policy(copy.content, name_of(source))


def _warn(message: str) -> None:
    """Not by `warnings`: a project's filters could hide it, or make it stop the run."""
    print(f"Warning: {message}", file=sys.stderr)
