"""Findings as forges want them: placed from the top of the repository, each with a stable id."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from keelway_policies.findings import Finding
from keelway_policies.gate.results import GateResult
from keelway_policies.model.repository.tracking import repository_root


def top_of(result: GateResult) -> Path:
    return repository_root(result.folder) or result.folder


def with_fingerprints(findings: list[Finding]) -> Iterator[tuple[Finding, str]]:
    """No two are alike, and none changes when lines move."""
    seen: Counter[tuple[str, ...]] = Counter()
    for finding in findings:
        seen[finding.identity] += 1
        text = "\n".join([*finding.identity, str(seen[finding.identity])])
        yield finding, sha256(text.encode(errors="replace")).hexdigest()[:32]
