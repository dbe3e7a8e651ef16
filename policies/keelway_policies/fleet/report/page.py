"""The fleet report: one self-contained HTML page."""

from datetime import date
from importlib.resources import files

from keelway.graph.page import counted, name_order, render_page
from keelway.masking import mask
from keelway_policies.findings import Severity
from keelway_policies.fleet.report import attention, figures
from keelway_policies.fleet.report.documents import exceptions_document
from keelway_policies.fleet.report.lineage_views import lineage_views
from keelway_policies.fleet.survey.surveying import Survey
from keelway_policies.gate.folding import folded
from keelway_policies.rules.registry import all_rules


def report_page(survey: Survey) -> str:
    projects, rows = survey.projects, attention.rows(survey)
    views, counts = lineage_views(survey.lineage), figures.rule_counts(projects)
    exceptions = exceptions_document(survey)["exceptions"]
    excused = [it for each in projects for it in (*each.baselined, *(f for f, _ in each.waived))]
    named = {it.name for it in counts} | {it.rule for it in excused}
    template, script = (
        files(__package__).joinpath(name).read_text("utf-8")
        for name in ("report.html", "report.js")
    )
    return render_page(
        template,
        views,
        script,
        today=date.today(),
        survey=survey,
        rows=[(row, _filters(row)) for row in rows],
        pressing=[row for row in rows if row.needs_attention],
        teams=sorted({row.repository.member.team for row in rows}, key=name_order),
        measures=figures.MEASURES,
        metrics=figures.golden_path(survey),
        waves=figures.waves(survey),
        current_but_unsupported=figures.current_but_unsupported(survey),
        platforms=figures.shares(project.platform for project in projects),
        starters=figures.shares(project.starter or "No starter" for project in projects),
        supported={project.platform for project in projects if project.is_supported},
        drawn={it.key for view in views[:1] for it in view.diagram.vertices},
        counts={it.name: it for it in counts},
        named_rules=sorted(named | {it["rule"] for it in exceptions}),
        rules=all_rules(),
        exceptions=exceptions,
        folded=folded,
        masked=mask,
        notice_days=attention.NOTICE_DAYS,
        tones=figures.STAGE_TONES,
        Severity=Severity,
        counted=counted,
    )


def _filters(row: attention.Row) -> list[str]:
    """The choices of the list's menu that show this row."""
    unmet = [
        key
        for key, measure in figures.MEASURES.items()
        if (not measure.is_met(row.project) if row.project else figures.is_unread(row.repository))
    ]
    return ["attention"] * row.needs_attention + unmet
