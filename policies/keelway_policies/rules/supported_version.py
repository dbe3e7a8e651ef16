from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule
from keelway_policies.versions import exactly, overlap, versions_of


@rule(
    "supported-version",
    severity=Severity.ERROR,
    example="""
        dependencies = ["keelway==0.0.3"]  # the policy supports >=0.1
    """,
    fix="Run `keelway upgrade`.",
)
def supported_version(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """The project is on a version that the platform supports.

    Fixes reach only those. The version is that of the requirement or, if it names none, the one
    that created the project. Kedro before 1.0 is a warning even where the policy supports it.
    """
    name = "kedro" if project.is_kedro else "keelway"
    supported = policy.kedro_versions if project.is_kedro else policy.keelway_versions
    wanted = [
        (versions_of(each), each.position) for each in project.requirements if each.name == name
    ]
    wanted = [(versions, position) for versions, position in wanted if versions]
    for key in (f"{name}_init_version", "project_version"):
        if key in project.metadata and not wanted:
            wanted = [(exactly(str(project.metadata[key])), project.metadata_position(key))]
    for versions, position in wanted:
        if not overlap(versions, supported):
            message = f"The platform supports {name}{supported}, and this is {name}{versions}."
            yield Finding(position, message, "Run `keelway upgrade`.", name)
        elif project.is_kedro and not overlap(versions, SpecifierSet(">=1")):
            message = f"A project on kedro{versions} needs an upgrade before Keelway can run it."
            yield Finding(
                position, message, "Run `keelway upgrade`.", name, severity=Severity.WARNING
            )
