import ast
import re
from collections.abc import Iterator

from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule


@rule(
    "find-pipelines-raises",
    severity=Severity.ERROR,
    kedro=Severity.WARNING,
    fixable=True,
    example="""
        pipelines = find_pipelines()
    """,
    fix="Pass `raise_errors=True`.",
)
def find_pipelines_raises(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """The registry calls `find_pipelines(raise_errors=True)`.

    Without it, a pipeline with an import error drops out of every run with only a warning.
    """
    for file in project.python_files_with("find_pipelines", in_package=True):
        for call in file.nodes(ast.Call):
            if not re.fullmatch(
                r"(kedro|keelway)\.(.+\.)?find_pipelines", file.qualified(call.func)
            ):
                continue
            keywords = {keyword.arg: keyword.value for keyword in call.keywords}
            given = call.args[0] if call.args else keywords.get("raise_errors", keywords.get(None))
            if given and not (isinstance(given, ast.Constant) and not given.value):
                continue
            if given:
                edit = file.source.edit(*file.span(given), "True")
            else:
                at = file.span(call.keywords[0])[0] if call.keywords else file.span(call)[1] - 1
                edit = file.source.edit(at, at, "raise_errors=True" + ", " * bool(call.keywords))
            yield Finding(
                file.position(call),
                "find_pipelines() drops a pipeline that fails to import, and the run succeeds.",
                "Pass raise_errors=True.",
                edits=(edit,) if _has_the_argument(project) else (),
            )


def _has_the_argument(project: ProjectModel) -> bool:
    """Early releases of Kedro 0.19, and all before, would refuse it."""
    return not project.is_kedro or not str(
        project.metadata.get("kedro_init_version", "0.")
    ).startswith("0.")
