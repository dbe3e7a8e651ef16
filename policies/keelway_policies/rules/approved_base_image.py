import re
from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.repository.images import base_image
from keelway_policies.model.repository.scripts import is_dockerfile
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "approved-base-image",
    severity=Severity.ERROR,
    kedro=Severity.WARNING,
    example="""
        FROM python:latest
    """,
    fix="Build on an approved image, with a version tag or a digest.",
)
def approved_base_image(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every image is built on an approved base, at a fixed version.

    The base carries the policy, the approved plugins and security fixes. Only a Dockerfile's last
    stage counts, with its build arguments at their defaults.
    """
    for script in project.scripts:
        if not (image := base_image(script) if is_dockerfile(script.path) else None):
            continue
        if not policy.approves_image(image.name):
            is_open = image.name.rpartition("/")[2].startswith("$")
            yield Finding(
                image.position,
                f"The base image {image.name} "
                + ("has no default." if is_open else "is not approved."),
                f"Build on {' or '.join(policy.base_images) or 'an approved image'}.",
                subject=image.name,
            )
        elif not image.digest and not re.match(r"v?\d", image.tag):
            yield Finding(
                image.position,
                f"The base image {image.name} is not pinned, so two builds may differ.",
                "Give it a version tag or a digest.",
                subject=image.name,
            )
