import posixpath
from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "exported-pipelines",
    severity=Severity.ERROR,
    example="""
        # pipelines/report/pipeline.py defines create_pipeline, and this file is empty:
        # pipelines/report/__init__.py
    """,
    fix="Add `from .pipeline import create_pipeline` to the folder's `__init__.py`.",
)
def exported_pipelines(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Each folder under `pipelines/` offers its `create_pipeline`.

    `find_pipelines()` looks for it in the folder's package, and a run stops if it is not there.
    """
    for folder in project.unexported_packages:
        name = posixpath.basename(folder)
        for path in filter(
            project.files.exists, (f"{folder}/pipeline.py", f"{folder}/__init__.py")
        ):
            # As a run does, it tells a pipeline from a package of helpers by the text.
            if (source := project.files.read(path)) and "create_pipeline" in source.text:
                yield Finding(
                    source.find(r"^.*create_pipeline"),
                    f"find_pipelines() will not find '{name}', so a run stops.",
                    f"Import create_pipeline in {folder}/__init__.py.",
                    subject=name,
                )
                break
