"""GitHub, GitLab and Gitea behind one interface."""

from keelway_policies.fleet.forges.gitea import Gitea
from keelway_policies.fleet.forges.github import GitHub
from keelway_policies.fleet.forges.gitlab import GitLab
from keelway_policies.fleet.forges.interface import Check, Forge, Proposal, PullRequest, Repository

__all__ = ["FORGES", "Check", "Forge", "Proposal", "PullRequest", "Repository"]

FORGES: dict[str, type[GitHub | GitLab | Gitea]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
}
