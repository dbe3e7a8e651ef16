"""What each fleet command found, as plain data, for `--format json` and for the text."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from keelway_policies.findings import Finding, Severity
from keelway_policies.fleet.forges import PullRequest
from keelway_policies.fleet.rollout.waves import Outcome
from keelway_policies.fleet.survey import policy_change
from keelway_policies.fleet.survey.exceptions import Exemption, exemptions
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.surveying import Survey, Surveyed
from keelway_policies.gate.folding import folded
from keelway_policies.policy import Policy

Document = dict[str, Any]

_VERSION = 1


def status_document(survey: Survey) -> Document:
    rows = [_status(it, project) for it in survey.repositories for project in it.projects]
    return document_of(survey, projects=rows)


def _status(repository: Surveyed, project: Project) -> Document:
    return {
        "project": project.name,
        "repository": project.repository,
        "team": project.team,
        "wave": repository.member.wave,
        "platform": project.platform,
        "supported": project.is_supported,
        "starter": project.starter,
        "errors": project.count(Severity.ERROR),
        "warnings": project.count(Severity.WARNING),
        "waived": len(project.waived),
        "baselined": len(project.baselined),
        "upgrade": repository.stage and repository.stage.value,
        "request": _request(repository.request),
        "failed_checks": repository.member.failed_checks,
        "lacks": list(repository.lacks.get(project.folder, ())),
    }


def check_document(survey: Survey) -> Document:
    projects = survey.projects
    findings = [row for project in projects for row in _findings(project, project.findings)]
    # Projects of one repository share its CI files, and so their findings.
    unique = list({tuple(finding.values()): finding for finding in findings}.values())
    return document_of(
        survey,
        passed=not survey.problems and all(finding["severity"] != "error" for finding in unique),
        projects=len(projects),
        findings=unique,
        waived=sum(len(project.waived) for project in projects),
        baselined=sum(len(project.baselined) for project in projects),
        excused=[
            {
                "project": it.name,
                "team": it.team,
                "waived": len(it.waived),
                "baselined": len(it.baselined),
            }
            for it in projects
            if it.waived or it.baselined
        ],
    )


def _findings(project: Project, findings: Iterable[Finding]) -> list[Document]:
    return [
        {
            "rule": finding.rule,
            "severity": finding.severity.label,
            "repository": project.repository,
            "team": project.team,
            "path": project.path_of(finding.position),
            "line": finding.position.line,
            "message": finding.text,
            "count": len(members),
            "fails_on": _day(finding.fails_on),
        }
        for finding, members in folded(findings)
    ]


def change_document(survey: Survey, old: Policy) -> Document:
    """What would happen if the survey's policy took the place of `old`."""
    effects = list(policy_change.effects(survey, old))
    harmful = (policy_change.STARTS_TO_FAIL, policy_change.FAILS_FURTHER, policy_change.TOO_OLD)
    return document_of(
        survey,
        passed=not survey.problems and not any(it.kind in harmful for it in effects),
        projects=len(survey.projects),
        changes=[
            {
                "effect": kind,
                "project": project.name,
                "team": project.team,
                "platform": project.platform,
                "findings": _findings(project, findings),
                "refuses": refused,
            }
            for kind, project, findings, refused in effects
        ],
        unknown_to_this_version=policy_change.unknown_here(survey.policy),
    )


def exceptions_document(survey: Survey) -> Document:
    return document_of(survey, exceptions=[*map(_exception, exemptions(survey))])


def _exception(it: Exemption) -> Document:
    waiver = it.waiver
    return {
        "kind": "waiver" if waiver else "baseline",
        "rule": it.rule,
        "team": ", ".join(sorted({project.team for project in it.projects})) or None,
        "projects": [project.name for project in it.projects],
        "set_by": "platform" if waiver and not waiver.by_project else "team",
        "owner": waiver.owner if waiver else None,
        "reason": waiver.reason if waiver else "It was there when the baseline was written.",
        "findings": it.findings,
        "since": _day(it.since),
        "age_days": max(0, (date.today() - it.since).days) if it.since else None,
        "ends": _day(waiver.expires if waiver else None),
        "days_left": (waiver.expires - date.today()).days if waiver else None,
        "void": it.void or None,
    }


def _day(day: date | None) -> str | None:
    return day.isoformat() if day else None


def outcome_row(outcome: Outcome) -> Document:
    return {
        "repository": outcome.member.name,
        "wave": outcome.member.wave,
        "upgrade": outcome.stage.value,
        "action": outcome.action,
        "detail": outcome.detail,
        "request": _request(outcome.request),
        "left_to_do": list(outcome.left_to_do),
        "diff": outcome.diff or None,
    }


def upgrade_document(rows: list[Document], *, dry_run: bool) -> Document:
    return {"version": _VERSION, "dry_run": dry_run, "repositories": rows}


def _request(request: PullRequest | None) -> Document | None:
    if request is None:
        return None
    return {"number": request.number or None, "state": request.state, "url": request.url}


def document_of(survey: Survey, **content: Any) -> Document:
    problems = [{"repository": name, "problem": text} for name, text in survey.problems]
    return {"version": _VERSION, **content, "problems": problems}
