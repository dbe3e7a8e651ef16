import re
from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "exported-pipelines",
    severity=Severity.WARNING,
    example="""
        # pipelines/report/pipeline.py defines create_pipeline, and this file is empty:
        # pipelines/report/__init__.py
    """,
    fix="Add `from .pipeline import create_pipeline` to the folder's `__init__.py`.",
)
def exported_pipelines(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Each folder under `pipelines/` offers its `create_pipeline`.

    `find_pipelines()` looks for it in the folder's package, and passes over one that lacks it.
    """
    if not project.uses_find_pipelines:
        return
    folder = re.escape(f"{project.package_dir}/pipelines/")
    for file in project.python_files_with("create_pipeline", in_package=True):
        match = re.fullmatch(rf"({folder}([^/]+))/pipeline\.py", file.path)
        created = (
            [each for each in file.functions if each.name == "create_pipeline"] if match else []
        )
        if not match or not created or match[2] in project.pipelines.registered:
            continue
        path = f"{match[1]}/__init__.py"
        package = project.files.read(path) if project.files.exists(path) else None
        is_exported = package and re.search(
            r"^[^#]*(create_pipeline|import \*)", package.text, re.M
        )
        if (
            not is_exported
            and file.path not in project.pipelines.node_files
            and project.pipelines.is_complete
        ):
            yield Finding(
                file.position(created[0]),
                f"find_pipelines() will not find '{match[2]}', so it never runs.",
                f"Import create_pipeline in {path}.",
                subject=match[2],
            )
