"""Checks a folder: finds its projects, runs the rules, and sets aside what is excused."""

import os
import posixpath
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from keelway.errors import KeelwayError, Position
from keelway.masking import mask
from keelway_policies.editing.fixes import apply_fixes
from keelway_policies.errors import CheckError, PolicyError
from keelway_policies.findings import Finding, Severity
from keelway_policies.gate.baseline import read_baseline, write_baseline
from keelway_policies.model import ProjectModel, find_projects
from keelway_policies.model.repository.tracking import repository_root
from keelway_policies.policy import PROJECT_POLICY, Policy, Waiver, load_policy
from keelway_policies.policy.loading import tightened
from keelway_policies.rules.registry import Rule, all_rules, no_such_rule

__all__ = ["GateResult", "ProjectResult", "check"]

_MOST_FIX_PASSES = 5
# These speak of the excuses themselves, so nothing excuses them.
_NEVER_EXCUSED = {"expired-waiver", "unused-waiver", "no-loosened-policy"}
# A baseline has no end date, and these would hide every new finding behind them.
_NEVER_BASELINED = {*_NEVER_EXCUSED, "unreadable-file", "unresolved-pipeline", "pending-upgrade"}


@dataclass
class ProjectResult:
    """Paths in here are relative to the project."""

    model: ProjectModel
    #: The platform's policy, with the project's own waivers and stricter settings.
    policy: Policy
    findings: list[Finding] = field(default_factory=list)
    waived: list[tuple[Finding, Waiver]] = field(default_factory=list)
    baselined: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)

    @property
    def waivers(self) -> list[Waiver]:
        return self.policy.waivers_for(self.model.package_name)


@dataclass
class GateResult:
    folder: Path
    policy: Policy
    rules: dict[str, Rule]
    projects: list[ProjectResult]

    @property
    def findings(self) -> list[Finding]:
        """Those of every project, with paths relative to the checked folder."""
        return self.findings_from(self.folder)

    def findings_from(self, base: Path) -> list[Finding]:
        moved = (
            replace(finding, position=Position(posixpath.normpath(path), finding.position.line))
            for project in self.projects
            for prefix in [Path(os.path.relpath(project.model.root, base)).as_posix()]
            for finding in project.findings
            for path in [posixpath.join(prefix, finding.position.path)]
        )
        # Projects of one repository share its CI files.
        return list({(f.position, f.rule, f.message): f for f in moved}.values())

    @property
    def passed(self) -> bool:
        return all(f.severity < Severity.ERROR for p in self.projects for f in p.findings)


def check(
    folder: str | os.PathLike[str],
    policy: Policy | None = None,
    *,
    deep: float | None = None,
    fix: bool = False,
    new_baseline: bool = False,
) -> GateResult:
    """Check every project at or under `folder`. Raises `CheckError` if there is no verdict.

    Project code runs only if `deep` is given, which is the time limit in seconds.
    """
    folder, policy, rules = Path(folder).resolve(), policy or load_policy(), all_rules()
    if not folder.is_dir():
        raise CheckError(f"{folder} is not a folder. Name a project's or a repository's folder.")
    roots = find_projects(folder)
    if not roots:
        raise CheckError(
            f"{folder} holds no project: no pyproject.toml has [tool.keelway] or [tool.kedro]."
        )
    results = []
    for root in roots:
        boundary = repository_root(root) or folder
        result = _check_project(ProjectModel(root, boundary, deep), policy, rules, new_baseline)
        for _ in range(_MOST_FIX_PASSES if fix else 0):
            if not (fixed := apply_fixes(result.model.files, result.findings + result.baselined)):
                break
            again = _check_project(ProjectModel(root, boundary, deep), policy, rules, new_baseline)
            result = replace(again, fixed=result.fixed + fixed)
        results.append(result)
    return GateResult(folder, policy, rules, results)


def _check_project(
    project: ProjectModel, policy: Policy, rules: dict[str, Rule], new_baseline: bool
) -> ProjectResult:
    if project.files.exists(PROJECT_POLICY) and (own := project.files.read(PROJECT_POLICY)):
        policy = tightened(policy, own.content)
    for name, position in policy.named_rules.items():
        if name not in rules:
            raise PolicyError(f"{position}: {no_such_rule(name, rules)}")
    if new_baseline and not policy.allow_baselines:
        raise CheckError(f"Baselines are not allowed by {policy.source}.")
    old = read_baseline(project) if policy.allow_baselines and not new_baseline else Counter()
    result = ProjectResult(project, policy)
    # Any rule may come upon a file that cannot be read, so that one goes last.
    for rule in sorted(rules.values(), key=lambda rule: rule.name == "unreadable-file"):
        for finding in _run(rule, project, policy) if rule.name != "unused-waiver" else ():
            is_open = finding.rule not in policy.locked and finding.rule not in _NEVER_BASELINED
            if waiver := _waiver_for(finding, result):
                result.waived.append((finding, waiver))
            elif is_open and (new_baseline or old[finding.identity] > 0):
                old[finding.identity] -= 1
                result.baselined.append(finding)
            else:
                result.findings.append(finding)
    used = [
        waiver
        for finding, _ in result.waived
        for waiver in result.waivers
        if waiver.covers(finding)
    ]
    idle = replace(policy, waivers=tuple(w for w in result.waivers if w not in used))
    result.findings += _run(rules["unused-waiver"], project, idle)
    result.findings.sort(key=lambda finding: (finding.position, finding.rule, finding.message))
    if new_baseline:
        write_baseline(project, result.baselined)
    return result


def _run(rule: Rule, project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    if (severity := policy.severity(rule, project.is_kedro)) is Severity.OFF:
        return
    try:
        findings = dict.fromkeys(rule.check(project, policy))
    except KeelwayError as error:
        raise CheckError(str(error)) from error
    except Exception as error:
        raise CheckError(f"The rule {rule.name} failed on {project.root}: {error!r}") from error
    for finding in findings:
        yield replace(
            finding,
            rule=rule.name,
            severity=min(severity, finding.severity),
            message=_printable(finding.message),
            fix=_printable(finding.fix),
            subject=_printable(finding.subject),
        )


def _printable(text: str) -> str:
    """One line without secrets or control characters, whatever a project put in its names."""
    return "".join(c if c.isprintable() else " " for c in mask(text)[:2000])


def _waiver_for(finding: Finding, result: ProjectResult) -> Waiver | None:
    for waiver in result.waivers if finding.rule not in _NEVER_EXCUSED else ():
        is_barred = waiver.by_project and waiver.rule in result.policy.locked
        if waiver.covers(finding) and waiver.expires >= date.today() and not is_barred:
            return waiver
    return None
