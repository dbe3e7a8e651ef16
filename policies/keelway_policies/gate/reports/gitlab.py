"""A GitLab Code Quality report."""

import json
from dataclasses import replace
from pathlib import Path

from keelway_policies.findings import Severity
from keelway_policies.gate.reports.places import top_of, with_fingerprints
from keelway_policies.gate.results import GateResult

_SEVERITIES = {Severity.ERROR: "blocker", Severity.WARNING: "minor", Severity.NOTE: "info"}


def render(result: GateResult, here: Path) -> str:
    top = top_of(result)
    # The format has no way to set a finding aside, so these get the least severity.
    excused = [
        replace(each.finding, fix=each.justification, severity=Severity.NOTE)
        for each in result.excused_from(top)
    ]
    issues = [
        {
            "description": finding.text,
            "check_name": finding.rule,
            "fingerprint": fingerprint,
            "severity": _SEVERITIES[finding.severity],
            "location": {"path": finding.position.path, "lines": {"begin": finding.position.line}},
        }
        for finding, fingerprint in with_fingerprints(result.findings_from(top) + excused)
    ]
    return json.dumps(issues, indent=2)
