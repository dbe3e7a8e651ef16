"""What each fleet command found, as plain data, for `--format json` and for the text."""

from typing import Any

from keelway.errors import did_you_mean
from keelway_policies.findings import Severity
from keelway_policies.fleet.errors import FleetError
from keelway_policies.fleet.forges import PullRequest
from keelway_policies.fleet.rollout.waves import Outcome
from keelway_policies.fleet.survey.facts import Project
from keelway_policies.fleet.survey.surveying import Survey, Surveyed

Document = dict[str, Any]

_VERSION = 1


def status_document(survey: Survey) -> Document:
    rows = [_status(it, project) for it in survey.repositories for project in it.projects]
    return _document(survey, projects=rows)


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
        "upgrade": repository.stage and repository.stage.value,
        "request": _request(repository.request),
    }


def check_document(survey: Survey) -> Document:
    findings = [
        {
            "rule": finding.rule,
            "severity": finding.severity.label,
            "repository": project.repository,
            "team": project.team,
            "path": project.path_of(finding.position),
            "line": finding.position.line,
            "message": finding.text,
        }
        for project in survey.projects
        for finding in project.findings
    ]
    # Projects of one repository share its CI files, and so their findings.
    unique = list({tuple(finding.values()): finding for finding in findings}.values())
    passed = not survey.problems and all(finding["severity"] != "error" for finding in unique)
    return _document(survey, passed=passed, projects=len(survey.projects), findings=unique)


def impact_document(survey: Survey, location: str) -> Document:
    writers, affected = survey.lineage.writers(location), survey.lineage.downstream(location)
    if not writers and not affected:
        unread = f" {len(survey.problems)} could not be read." if survey.problems else ""
        raise FleetError(
            f"No project in the fleet reads or writes {location}.{unread}"
            f"{did_you_mean(location, survey.lineage.locations)}"
        )
    return _document(
        survey,
        location=location,
        writers=[
            {"project": it.name, "team": it.team, "dataset": use.dataset} for it, use in writers
        ],
        downstream=[
            {
                "distance": it.distance,
                "project": it.project.name,
                "team": it.project.team,
                "dataset": it.use.dataset,
                "reads": it.use.location,
                "writes": it.writes,
            }
            for it in affected
        ],
        incomplete=[it.name for it in survey.projects if it.has_gaps],
    )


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


def _document(survey: Survey, **content: Any) -> Document:
    problems = [{"repository": name, "problem": text} for name, text in survey.problems]
    return {"version": _VERSION, **content, "problems": problems}
