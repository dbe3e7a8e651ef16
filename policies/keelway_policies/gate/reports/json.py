"""For a script. Paths are relative to the checked folder."""

import json
from pathlib import Path

from keelway_policies.gate.checking import GateResult


def render(result: GateResult, here: Path) -> str:
    findings = [
        {
            "rule": finding.rule,
            "severity": finding.severity.label,
            "path": finding.position.path,
            "line": finding.position.line,
            "message": finding.text,
            "subject": finding.subject,
            "fixable": bool(finding.edits),
        }
        for finding in result.findings
    ]
    projects = [
        {
            "path": project.model.root.relative_to(result.folder).as_posix()
            if project.model.root.is_relative_to(result.folder)
            else str(project.model.root),
            "package": project.model.package_name,
            "waived": len(project.waived),
            "baselined": len(project.baselined),
            "fixed": len(project.fixed),
        }
        for project in result.projects
    ]
    report = {"version": 1, "passed": result.passed, "findings": findings, "projects": projects}
    return json.dumps(report, indent=2)
