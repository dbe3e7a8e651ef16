import re
from collections.abc import Iterator

from keelway.errors import Position
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel
from keelway_policies.model.ci import entry_files, runs_gate
from keelway_policies.model.repository.scripts import is_ci_file
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule

_STARTER_RECORD = ".keelway-starter.yml"


@rule(
    "gate-in-ci",
    severity=Severity.ERROR,
    kedro=Severity.WARNING,
    example="""
        - run: keelway check --deep
          continue-on-error: true
    """,
    fix="Run `keelway ci add`, or call `keelway check` in a step that can fail the build.",
)
def gate_in_ci(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """The project's CI runs the gate, and fails with it.

    The call may stand in a CI file, in a template, script or Makefile that one calls, or in a
    pre-commit hook that CI runs. A project with no CI files is reported only if its starter gave
    it some.
    """
    fix = "Run `keelway ci add`, or call `keelway check` in a step that can fail the build."
    if project.ci_files:
        if not runs_gate(project):
            first, *_ = *entry_files(project), *project.ci_files
            yield Finding(Position(first.path, 1), "No CI job fails when the gate does.", fix)
    elif project.files.exists(_STARTER_RECORD) and (record := project.files.read(_STARTER_RECORD)):
        keys = re.finditer(r"""^[ \t]+["']?([^\s:"']+)["']?:""", record.text, re.MULTILINE)
        if gone := next((key for key in keys if is_ci_file(key[1])), None):
            message = f"The starter's {gone[1]} is gone, and no other CI file runs the gate."
            yield Finding(record.position(gone.start()), message, fix)
