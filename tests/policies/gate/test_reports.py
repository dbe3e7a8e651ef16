import json
from xml.etree import ElementTree

import pytest

from tests.policies.gate.projects import MORE_CATALOG, PIPELINE, make_project, with_nodes, write

FAULTY = with_nodes('Node(step, "totals", "carier_delays", name="summarise"),') | {
    MORE_CATALOG: "carrier_delays: {type: text.TextDataset, filepath: a.txt}"
}
MESSAGE = (
    "Node 'summarise' produces 'carier_delays', which is not in the catalog and is discarded when "
    "the run ends."
)
FIX = f"Did you mean 'carrier_delays' ({MORE_CATALOG}:1)?"
IN_REPOSITORY = f"teams/a,b/{PIPELINE}"


@pytest.fixture
def report(tmp_path, run):
    """Of a project that lies in a subfolder of its repository."""
    make_project(tmp_path / "teams/a,b", FAULTY)
    (tmp_path / ".git").mkdir()
    return lambda style: run("check", "teams/a,b", "--format", style, status=1).stdout


def test_text_gives_the_place_the_cause_and_the_way_out(report):
    assert report("text").endswith(
        f"{IN_REPOSITORY}:10: no-memory-outputs\n  {MESSAGE}\n  {FIX}\n\n"
        "Failed: 1 error, 1 warning in 1 project.\n"
    )


def test_json_has_the_documented_keys(report):
    data = json.loads(report("json"))
    assert (data["version"], data["passed"]) == (1, False)
    assert data["findings"][1] == {
        "rule": "no-memory-outputs",
        "severity": "error",
        "path": PIPELINE,
        "line": 10,
        "message": f"{MESSAGE} {FIX}",
        "subject": "carier_delays",
        "fixable": False,
        "fails_on": None,
        "count": 1,
    }


def test_sarif_has_what_code_scanning_needs(report):
    (run,) = json.loads(report("sarif"))["runs"]
    rules = run["tool"]["driver"]["rules"]
    for rule in rules:
        assert rule["help"]["text"]
        assert 0 < len(rule["shortDescription"]["text"]) <= 1024
        assert 0 < len(rule["fullDescription"]["text"]) <= 1024
    result = run["results"][0]
    assert rules[result["ruleIndex"]]["id"] == result["ruleId"] == "no-memory-outputs"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": f"teams/a%2Cb/{PIPELINE}"},
        "region": {"startLine": 10},
    }
    assert result["partialFingerprints"]["primaryLocationLineHash"]


def test_github_commands_escape_their_properties(report):
    line = f"::error file=teams/a%2Cb/{PIPELINE},line=10,title=no-memory-outputs::{MESSAGE} {FIX}"
    assert line in report("github").splitlines()


def test_gitlab_fingerprints_are_unique_and_survive_moved_lines(tmp_path, report):
    before = json.loads(report("gitlab"))
    write(tmp_path / "teams/a,b", {PIPELINE: "#\n" + FAULTY[PIPELINE]})
    after = json.loads(report("gitlab"))
    assert after[1]["location"] == {"path": IN_REPOSITORY, "lines": {"begin": 11}}
    assert [issue["severity"] for issue in after] == ["minor", "blocker"]
    assert [issue["fingerprint"] for issue in before] == [issue["fingerprint"] for issue in after]
    assert after[0]["fingerprint"] != after[1]["fingerprint"]


def test_junit_fails_the_case_of_a_rule_with_an_error(report):
    (suite,) = ElementTree.fromstring(report("junit").encode())
    (failed,) = suite.findall("testcase[failure]")
    assert failed.get("name") == "no-memory-outputs"
    assert f"{IN_REPOSITORY}:10" in failed[0].text
    assert (suite.get("failures"), suite.get("tests")) == ("1", str(len(suite)))


def test_one_check_writes_several_reports(tmp_path, run):
    make_project(tmp_path, FAULTY)
    options = ("--format=json", "--output=out/a.json", "--report=sarif=out/b.sarif")
    assert MESSAGE in run("check", *options, status=1).stdout
    assert json.loads((tmp_path / "out/a.json").read_text())["findings"]
    assert json.loads((tmp_path / "out/b.sarif").read_text())["version"] == "2.1.0"
    assert "Cannot write" in run("check", "--output=out/a.json/x", status=2).output
