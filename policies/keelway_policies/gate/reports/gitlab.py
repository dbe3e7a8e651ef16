"""A GitLab Code Quality report."""

import json
from pathlib import Path

from keelway_policies.findings import Severity
from keelway_policies.gate.checking import GateResult
from keelway_policies.gate.reports.places import in_repository, with_fingerprints

_SEVERITIES = {Severity.ERROR: "blocker", Severity.WARNING: "minor", Severity.NOTE: "info"}


def render(result: GateResult, here: Path) -> str:
    issues = [
        {
            "description": finding.text,
            "check_name": finding.rule,
            "fingerprint": fingerprint,
            "severity": _SEVERITIES[finding.severity],
            "location": {"path": finding.position.path, "lines": {"begin": finding.position.line}},
        }
        for finding, fingerprint in with_fingerprints(in_repository(result))
    ]
    return json.dumps(issues, indent=2)
