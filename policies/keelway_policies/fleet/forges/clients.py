"""The client for each kind of forge."""

from keelway_policies.fleet.forges.gitea import Gitea
from keelway_policies.fleet.forges.github import GitHub
from keelway_policies.fleet.forges.gitlab import GitLab

FORGES: dict[str, type[GitHub | GitLab | Gitea]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
}
