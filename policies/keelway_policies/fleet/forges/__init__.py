"""GitHub, GitLab and Gitea behind one interface."""

from keelway_policies.fleet.forges.interface import Check, Forge, Proposal, PullRequest, Repository

__all__ = ["Check", "Forge", "Proposal", "PullRequest", "Repository"]
