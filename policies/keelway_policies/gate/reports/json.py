"""For a script. Paths are relative to the checked folder."""

import json
from pathlib import Path
from typing import Any

from keelway_policies.findings import Finding
from keelway_policies.gate.results import GateResult

_KINDS = ("error", "warning", "note", "waived", "baselined")


def render(result: GateResult, here: Path) -> str:
    findings = [
        _finding(finding) | {"count": len(members), "occurrences": [*map(_finding, members)]}
        if len(members) > 1
        else _finding(finding) | {"count": 1}
        for finding, members in result.groups_from(result.folder)
    ]
    excused = [
        _finding(each.finding)
        | {"by": "waiver" if each.waiver else "baseline", "justification": each.justification}
        for each in result.excused_from(result.folder)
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
    unknown = {name for project in result.projects for name in project.missing_rules}
    unknown |= {str(key.keys[-1]) for each in result.projects for key in each.policy.unknown_keys}
    report = {
        "version": 1,
        "passed": result.passed,
        "findings": findings,
        "waived": sum(len(project.waived) for project in result.projects),
        "baselined": sum(len(project.baselined) for project in result.projects),
        "excused": excused,
        "statistics": {
            rule: {kind: counts[kind] for kind in _KINDS}
            for rule, counts in result.statistics.items()
        },
        "unknown_to_this_version": sorted(unknown),
        "projects": projects,
    }
    return json.dumps(report, indent=2)


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity.label,
        "path": finding.position.path,
        "line": finding.position.line,
        "message": finding.text,
        "subject": finding.subject,
        "fixable": bool(finding.edits),
        "fails_on": finding.fails_on and finding.fails_on.isoformat(),
    }
