"""What a waiver or a baseline excuses is counted in every report, and a waiver has a limit."""

import json
from datetime import date, timedelta
from xml.etree import ElementTree

import pytest

from tests.policies.gate.projects import findings, make_project, with_nodes, write
from tests.policies.policy.test_policy import DRAW, LOST, OWN, waiver


def in_days(days):
    return date.today() + timedelta(days)


@pytest.fixture
def report(tmp_path, run):
    """Of a project with one waived finding and one in its baseline."""
    nodes = with_nodes(DRAW, 'Node(step, "totals", "map", name="plot"),')
    make_project(tmp_path, nodes | {OWN: waiver(more=", subject: chart")})
    run("check", "--write-baseline")
    return lambda *options: run("check", *options).stdout


@pytest.mark.parametrize("style", ["text", "github"])
def test_the_verdict_counts_them(report, style):
    assert "no findings in 1 project (1 waived, 1 in the baseline)" in report("--format", style)


def test_statistics_count_them_by_rule(report):
    assert "2  no-memory-outputs  1 waived, 1 in the baseline" in report("--statistics")


def test_json_lists_them(report):
    data = json.loads(report("--format=json"))
    assert (data["findings"], data["waived"], data["baselined"]) == ([], 1, 1)
    assert [(it["subject"], it["by"]) for it in data["excused"]] == [
        ("chart", "waiver"),
        ("map", "baseline"),
    ]


def test_sarif_has_them_as_suppressed_results(report):
    results = json.loads(report("--format=sarif"))["runs"][0]["results"]
    assert [it["suppressions"] for it in results] == [
        [{"kind": "external", "justification": f"Waived by ops until {in_days(30)}: Soon"}],
        [{"kind": "external", "justification": "In the baseline."}],
    ]


def test_junit_has_them_as_skipped_and_gitlab_as_information(report):
    (skipped,) = ElementTree.fromstring(report("--format=junit")).iter("skipped")
    assert skipped.get("message") == "2 waived or in the baseline"
    assert [it["severity"] for it in json.loads(report("--format=gitlab"))] == ["info", "info"]


@pytest.mark.parametrize(
    ("policy", "days", "holds"),
    [
        ("version: 1", 365, True),
        ("version: 1", 366, False),
        ("version: 1", 355_000, False),
        ("max_waiver_days: 30", 31, False),
        ("max_waiver_days: null", 355_000, True),
    ],
)
def test_a_teams_waiver_that_ends_too_late_is_void(tmp_path, policy, days, holds):
    make_project(tmp_path, LOST | {OWN: waiver(expires=in_days(days)), "policy.yml": policy})
    found = {finding.rule: finding.message for finding in findings(tmp_path)}
    assert set(found) == (set() if holds else {"expired-waiver", "no-memory-outputs"})
    assert holds or "max_waiver_days" in found["expired-waiver"]


def test_the_limit_binds_the_teams_and_not_the_platform(tmp_path, run):
    make_project(tmp_path, LOST | {"policy.yml": waiver(expires="2999-01-31")})
    assert findings(tmp_path) == []
    write(tmp_path, {OWN: "max_waiver_days: 9999"})
    assert "Only the platform's policy can set" in run("check", status=2).output
