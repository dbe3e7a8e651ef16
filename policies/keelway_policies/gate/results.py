"""What the gate found in a folder, and what it set aside."""

import os
import posixpath
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from keelway.errors import Position
from keelway.masking import mask
from keelway_policies.findings import Finding, Severity
from keelway_policies.gate.folding import Group, folded
from keelway_policies.model import ProjectModel
from keelway_policies.policy import Policy, Waiver
from keelway_policies.rules.registry import Rule


class Excused(NamedTuple):
    finding: Finding
    #: None where the baseline excuses it.
    waiver: Waiver | None

    @property
    def justification(self) -> str:
        if (waiver := self.waiver) is None:
            return "In the baseline."
        return printable(f"Waived by {waiver.owner} until {waiver.expires}: {waiver.reason}")


@dataclass
class ProjectResult:
    """Paths in here are relative to the project."""

    model: ProjectModel
    #: The platform's policy, with the project's own waivers and stricter settings.
    policy: Policy
    #: Stand-ins for the rules that the policy names, and that are not installed.
    missing_rules: dict[str, Rule]
    #: How many findings of each identity its baseline holds.
    baseline: Counter[tuple[str, ...]]
    findings: list[Finding] = field(default_factory=list)
    waived: list[tuple[Finding, Waiver]] = field(default_factory=list)
    baselined: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)

    @property
    def waivers(self) -> list[Waiver]:
        return self.policy.waivers_for(self.model.package_name)

    @property
    def excused(self) -> list[Excused]:
        return [*map(Excused._make, self.waived), *(Excused(it, None) for it in self.baselined)]


@dataclass
class GateResult:
    folder: Path
    policy: Policy
    rules: dict[str, Rule]
    projects: list[ProjectResult]
    #: Whether reports show the repeats of one cause as one message.
    folds: bool = True

    @property
    def findings(self) -> list[Finding]:
        """Those of every project, with paths relative to the checked folder."""
        return self.findings_from(self.folder)

    def findings_from(self, base: Path) -> list[Finding]:
        moved = (_moved(each, it.model.root, base) for it in self.projects for each in it.findings)
        # Projects of one repository share its CI files.
        return list({(f.position, f.rule, f.message): f for f in moved}.values())

    def groups_from(self, base: Path) -> list[Group]:
        findings = self.findings_from(base)
        return folded(findings) if self.folds else [Group(each, [each]) for each in findings]

    def excused_from(self, base: Path) -> list[Excused]:
        return [
            Excused(_moved(finding, project.model.root, base), waiver)
            for project in self.projects
            for finding, waiver in project.excused
        ]

    @property
    def passed(self) -> bool:
        return all(f.severity < Severity.ERROR for p in self.projects for f in p.findings)

    @property
    def statistics(self) -> dict[str, Counter[str]]:
        """For each rule, its errors, warnings, notes, and what was waived and baselined."""
        counts: dict[str, Counter[str]] = {}
        kinds = [(finding.rule, finding.severity.label) for finding in self.findings]
        for finding, waiver in self.excused_from(self.folder):
            kinds.append((finding.rule, "waived" if waiver else "baselined"))
        for name, kind in kinds:
            counts.setdefault(name, Counter())[kind] += 1
        return dict(sorted(counts.items(), key=lambda item: (-item[1].total(), item[0])))


def _moved(finding: Finding, root: Path, base: Path) -> Finding:
    prefix = os.path.relpath(root, base).replace(os.sep, "/")
    path = posixpath.normpath(posixpath.join(prefix, finding.position.path))
    return replace(finding, position=Position(path, finding.position.line))


def printable(text: str) -> str:
    """One line without secrets or control characters, whatever a project put in its names."""
    text = mask(text)[:2000]
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
