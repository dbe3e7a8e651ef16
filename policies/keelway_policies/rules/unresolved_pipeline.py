from collections.abc import Iterator

from keelway.errors import listed
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "unresolved-pipeline",
    severity=Severity.ERROR,
    minimal=Severity.WARNING,
    example="""
        def create_pipeline():
            return Pipeline([Node(clean, name, f"{name}_clean") for name in os.listdir("data")])
    """,
    fix="Run `keelway check --deep`, or build the pipeline from values that stand in the code.",
)
def unresolved_pipeline(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """The gate can tell what every pipeline holds.

    By default the gate reads pipelines from the code without running it. One that depends on
    files, environment variables or other libraries cannot be read so, and the rules about data
    cannot vouch for it. A pipeline that would fail to build is reported here too.
    """
    for (position, cause), hidden in project.pipelines.unresolved.items():
        names = [name for name in hidden if name != "__default__"] or hidden
        what = f"The pipeline{'s' * (len(names) > 1)} {listed(names)}" if names else "The pipelines"
        if (problem := project.files.problems.get(position.path)) and problem.position == position:
            fix = "See the finding of unreadable-file on this line."
        elif project.deep is None:
            fix = "Run `keelway check --deep`, which imports the project."
        else:
            fix = "Make sure that `keelway registry list` works here."
        message = f"{what} cannot be checked: {cause}."
        yield Finding(position, message, fix, subject=",".join(names))
