import platform
import re
from collections.abc import Iterator
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from keelway.errors import Position
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.repository.files import NOT_PYTHON
from keelway_policies.model.repository.requirements import table
from keelway_policies.model.repository.walk import LEAVES_REPOSITORY
from keelway_policies.policy import PROJECT_POLICY, Policy
from keelway_policies.rules.registry import rule

_NEARLY_POLICY = re.compile(r"\.keelway[-_.]?policy(\.ya?ml)?(\.txt)?", re.IGNORECASE)


@rule(
    "unreadable-file",
    severity=Severity.ERROR,
    minimal=Severity.ERROR,
    example="""
        # conf/base/catalog.yml
        flights: {type: pandas.CSVDataset
    """,
    fix="Correct the file, or move it out of the project.",
)
def unreadable_file(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """Every file that the gate needs can be read.

    What the gate cannot read, it cannot pass: broken Python, YAML or TOML, a key written twice, a
    file over the size limit, a loop of symbolic links, or a link out of the repository. A script
    or notebook outside the package and the config folder is only a warning, since no run reads it.
    """
    _ = project.notebooks, project.scripts, project.config_files
    _ = project.requirements, project.environments, project.pipelines
    for path in project.python_paths:
        project.files.check_syntax(path)
    needed = (f"{project.package_dir}/", f"{project.settings.conf_source}/")
    for path, (position, cause) in project.files.problems.items():
        is_needed = f"{path}/".startswith(needed) or any(n.startswith(f"{path}/") for n in needed)
        if cause == LEAVES_REPOSITORY and project.files.is_folder(path) and not is_needed:
            continue
        is_scratch = path.endswith((".py", ".ipynb")) and not is_needed
        yield Finding(
            position,
            f"This file cannot be checked: {cause}.",
            _python_advice(project) if cause.startswith(NOT_PYTHON) else "",
            subject=path,
            severity=Severity.WARNING if is_scratch else Severity.ERROR,
        )
    for path in project.paths:
        if "/" not in path and path != PROJECT_POLICY and _NEARLY_POLICY.fullmatch(path):
            message = "The gate does not read a file of this name, so nothing in it applies."
            yield Finding(Position(path, 1), message, f"Call it {PROJECT_POLICY}.", path)
    for notebook in project.notebooks:
        for cell in notebook.cells:
            if cell.is_python and cell.tree is None:
                message = "This cell cannot be checked: it is not valid Python."
                advice = _python_advice(project)
                yield Finding(cell.position(1), message, advice, severity=Severity.NOTE)


def _python_advice(project: ProjectModel) -> str:
    """The gate parses with its own Python, which does not know the syntax of a later one."""
    wanted = table(project.files.toml("pyproject.toml"), "project").get("requires-python")
    with suppress(InvalidSpecifier):
        if isinstance(wanted, str) and platform.python_version() not in SpecifierSet(wanted):
            return f"The project needs Python {wanted}, so run the gate on the project's Python."
    return (
        "Correct it or, if it is written for a later version, run the gate on the project's Python."
    )
