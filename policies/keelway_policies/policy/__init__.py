"""What the platform allows, as `policy.yml` states it."""

from keelway_policies.policy.loading import PROJECT_POLICY, load_policy
from keelway_policies.policy.terms import Policy, Waiver

__all__ = ["PROJECT_POLICY", "Policy", "Waiver", "load_policy"]
