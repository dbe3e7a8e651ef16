"""The fleet report: one self-contained HTML page."""

from datetime import date
from importlib.resources import files

from keelway.graph.page import counted, render_page
from keelway_policies.findings import Severity
from keelway_policies.fleet.report import figures
from keelway_policies.fleet.report.documents import exceptions_document
from keelway_policies.fleet.report.lineage_views import lineage_views
from keelway_policies.fleet.survey.surveying import Survey
from keelway_policies.gate.folding import folded


def report_page(survey: Survey) -> str:
    today, projects = date.today(), survey.projects
    return render_page(
        files(__package__).joinpath("report.html").read_text(encoding="utf-8"),
        lineage_views(survey.lineage),
        today=today,
        survey=survey,
        teams=len({project.team for project in projects}),
        metrics=figures.golden_path(survey),
        waves=figures.waves(survey),
        platforms=figures.shares(project.platform for project in projects),
        starters=figures.shares(project.starter or "No starter" for project in projects),
        supported={project.platform for project in projects if project.is_supported},
        grid=figures.findings_grid(projects),
        exceptions=exceptions_document(survey)["exceptions"],
        folded=folded,
        notice_days=figures.NOTICE_DAYS,
        tones=figures.STAGE_TONES,
        Severity=Severity,
        counted=counted,
    )
