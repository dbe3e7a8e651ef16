"""Checks a folder: finds its projects, runs the rules, and sets aside what is excused."""

import gc
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from keelway.errors import KeelwayError
from keelway_policies.editing.fixes import apply_fixes
from keelway_policies.errors import CheckError
from keelway_policies.findings import Finding, Severity
from keelway_policies.gate.baseline import read_baseline, write_baseline
from keelway_policies.gate.missing_rules import missing_rules
from keelway_policies.gate.results import GateResult, ProjectResult, printable
from keelway_policies.model import ProjectModel, find_projects
from keelway_policies.model.repository.discovery import why_no_project
from keelway_policies.model.repository.tracking import repository_root
from keelway_policies.policy import PROJECT_POLICY, Policy, Waiver, load_policy
from keelway_policies.policy.loading import tightened
from keelway_policies.rules.registry import Rule, all_rules

__all__ = ["GateResult", "ProjectResult", "check", "check_project", "judged", "waiver_for"]

_MOST_FIX_PASSES = 5
# These speak of the excuses themselves, so nothing excuses them.
_NEVER_EXCUSED = {"expired-waiver", "unused-waiver", "no-loosened-policy"}
# A baseline has no end date, and these would hide every new finding behind them.
_NEVER_BASELINED = {
    *_NEVER_EXCUSED, "unreadable-file", "unresolved-pipeline", "pending-upgrade",
    "unknown-policy-key",
}  # fmt: skip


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
        raise CheckError(f"{folder} {why_no_project(folder)}.")
    with suppress(MemoryError):
        results = [
            _check_and_fix(root, folder, policy, rules, deep, fix, new_baseline) for root in roots
        ]
        missing = {name: rule for each in results for name, rule in each.missing_rules.items()}
        return GateResult(folder, policy, rules | missing, results)
    # Only here, where the traceback is gone, can what was read be freed.
    gc.collect()
    raise CheckError(
        f"The gate ran out of memory in {folder}. Give it more, or check one project at a time."
    )


def _check_and_fix(
    root: Path,
    folder: Path,
    policy: Policy,
    rules: dict[str, Rule],
    deep: float | None,
    fix: bool,
    new_baseline: bool,
) -> ProjectResult:
    boundary = repository_root(root) or folder
    result = check_project(ProjectModel(root, boundary, deep), policy, rules, new_baseline)
    for _ in range(_MOST_FIX_PASSES if fix else 0):
        if not (fixed := apply_fixes(result.model.files, result.findings + result.baselined)):
            break
        again = check_project(ProjectModel(root, boundary, deep), policy, rules, new_baseline)
        result = replace(again, fixed=result.fixed + fixed)
    return result


def check_project(
    project: ProjectModel,
    policy: Policy,
    rules: dict[str, Rule] | None = None,
    new_baseline: bool = False,
) -> ProjectResult:
    """Run the rules, by default all, on one project. Only `new_baseline` writes anything."""
    rules = rules or all_rules()
    if project.files.exists(PROJECT_POLICY) and (own := project.files.read(PROJECT_POLICY)):
        policy = tightened(policy, own.content)
    if new_baseline and not policy.allow_baselines:
        raise CheckError(f"Baselines are not allowed by {policy.source}.")
    old = read_baseline(project) if policy.allow_baselines and not new_baseline else Counter()
    result = ProjectResult(project, policy, missing_rules(policy, rules), old.copy())
    rules = rules | result.missing_rules
    never_old = {*policy.locked, *_NEVER_BASELINED, *result.missing_rules}
    # Any rule may come upon a file that cannot be read, so that one goes last.
    for rule in sorted(rules.values(), key=lambda rule: rule.name == "unreadable-file"):
        for finding in _run(rule, project, policy) if rule.name != "unused-waiver" else ():
            if waiver := waiver_for(finding, result.waivers, policy):
                result.waived.append((finding, waiver))
            elif rule.name not in never_old and (new_baseline or old[finding.identity] > 0):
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
    except MemoryError:
        raise
    except Exception as error:  # A company's rule can raise anything.
        raise CheckError(f"The rule {rule.name} failed on {project.root}: {error!r}") from error
    for finding in findings:
        yield judged(finding, rule.name, severity, policy)


def judged(finding: Finding, rule_name: str, severity: Severity, policy: Policy) -> Finding:
    """A rule's finding as it is reported, where the policy gives that rule this severity."""
    will_rise = severity < finding.severity == Severity.ERROR
    fails_on = policy.fails_on(rule_name) if will_rise else None
    notice = f" It becomes an error, and fails the gate, on {fails_on}." if fails_on else ""
    return replace(
        finding,
        rule=rule_name,
        severity=min(severity, finding.severity),
        message=printable(finding.message),
        fix=(printable(finding.fix) + notice).strip(),
        subject=printable(finding.subject),
        cause=printable(finding.cause),
        fails_on=fails_on,
    )


def waiver_for(finding: Finding, waivers: list[Waiver], policy: Policy) -> Waiver | None:
    """The first that excuses it today."""
    usable = waivers if finding.rule not in _NEVER_EXCUSED else ()
    return next((it for it in usable if it.covers(finding) and not policy.why_void(it)), None)
