"""SARIF 2.1.0, within the limits of GitHub's code scanning."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from keelway import __version__
from keelway_policies.findings import Finding
from keelway_policies.gate.reports.places import top_of, with_fingerprints
from keelway_policies.gate.results import GateResult
from keelway_policies.rules.registry import Rule

_MOST_RESULTS = 25_000
_LONGEST_DESCRIPTION = 1024


def render(result: GateResult, here: Path) -> str:
    places = {name: index for index, name in enumerate(result.rules)}
    top = top_of(result)
    worst_first = sorted(result.findings_from(top), key=lambda finding: -finding.severity)
    excused = result.excused_from(top)
    findings = [*worst_first, *(each.finding for each in excused)][:_MOST_RESULTS]
    results = [
        _result(finding, fingerprint) | {"ruleIndex": places[finding.rule], "suppressions": []}
        for finding, fingerprint in with_fingerprints(findings)
    ]
    for entry, each in zip(results[len(worst_first) :], excused, strict=False):
        entry["suppressions"] = [{"kind": "external", "justification": each.justification}]
    rules = [_rule(rule) for rule in result.rules.values()]
    driver = {"name": "keelway", "version": __version__, "rules": rules}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    run = {"tool": {"driver": driver}, "results": results}
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(rule: Rule) -> dict[str, Any]:
    reason = " ".join((rule.reason or rule.summary).split())
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary[:_LONGEST_DESCRIPTION]},
        "fullDescription": {"text": reason[:_LONGEST_DESCRIPTION]},
        "help": {"text": f"{reason} {rule.fix}".strip()},
    }


def _result(finding: Finding, fingerprint: str) -> dict[str, Any]:
    location = {
        "artifactLocation": {"uri": quote(finding.position.path, errors="surrogateescape")},
        "region": {"startLine": finding.position.line},
    }
    # In a SARIF message, square brackets make a link.
    text = (
        finding.text.replace("[", "\\[").replace("]", "\\]")
        if "](" in finding.text
        else finding.text
    )
    return {
        "ruleId": finding.rule,
        "level": finding.severity.label,
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    }
