"""What only a fleet can see: `check`, `impact` and the report, on local folders."""

import re
from datetime import date, timedelta

import pytest

from keelway_policies.fleet.survey.locations import Places, canonical
from tests.policies.fleet.scenes import FleetCommand, project_files, write

VALIDATED = {"type": "json.JSONDataset", "validator": "contracts.check"}
HOSTILE = "</script><img src=x onerror=alert(1)>\x1b[2J"


def fleet_of(folder, projects, **settings):
    """`projects` maps "team/name" to its steps and catalog."""
    for path, (steps, catalog) in projects.items():
        write(folder / path, project_files(path.partition("/")[2], steps, catalog))
    items = [{"path": path, "team": path.partition("/")[0]} for path in projects]
    return FleetCommand(folder, items, **settings)


def writes(entry):
    return [("raw", "out")], {"raw": "data/raw.json", "out": entry}


def reads(entry):
    return [("raw", "out")], {"raw": entry, "out": "data/out.json"}


def errors(fleet, status=1):
    findings = fleet.json("check", status=status)["findings"]
    return [(it["repository"], it["rule"]) for it in findings if it["severity"] == "error"]


def waiver(rule, days, reason="Moving"):
    expires = date.today() + timedelta(days)
    return f"waivers:\n- {{rule: {rule}, reason: '{reason}', owner: ops, expires: {expires}}}\n"


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("s3://lake/a.csv", "S3A://Lake//x/../a.csv", True),
        ("gs://lake/a", "gcs://lake/a/", True),
        ("s3://lake/parts", "s3://lake/parts/2026/a.csv", True),
        ("s3://lake/parts/*.csv", "s3://lake/parts/a.csv", True),
        ("sftp://me:made-up@host/a", "sftp://host/a", True),
        ("file:///srv/data/a", "../data/a", True),
        ("s3://lake/parts/*.csv", "s3://lake/parts/a.json", False),
        ("s3://lake/part", "s3://lake/parts", False),
        ("s3://lake/A.csv", "s3://lake/a.csv", False),
        ("s3://lake/a", "gs://lake/a", False),
        ("abfs://one@account/a", "abfs://two@account/a", False),
    ],
)
def test_two_spellings_are_one_place(one, other, expected):
    one, other = canonical(one, "/srv/project"), canonical(other, "/srv/project")
    assert bool(Places([one]).overlapping(other)) == expected
    assert bool(Places([other]).overlapping(one)) == expected


def test_two_writers_of_one_location_are_both_reported(tmp_path):
    fleet = fleet_of(
        tmp_path,
        {
            "ops/one": writes("s3://lake/a.json"),
            "ops/two": writes("s3a://lake/a.json"),
            "ops/three": writes("s3://lake/b.json"),
        },
    )
    rule = "one-writer-per-location"
    assert errors(fleet) == [("ops/one", rule), ("ops/two", rule)]
    output = fleet("check", status=1).output
    assert f"ops/one: conf/base/catalog.yml:4: {rule} (error)" in output
    assert "also written by 'ops/two'" in output


def test_the_same_relative_path_in_two_projects_is_not_shared(tmp_path):
    fleet = fleet_of(tmp_path, {"ops/one": writes("data/a.json"), "ml/two": writes("data/a.json")})
    assert errors(fleet, status=0) == []


@pytest.mark.parametrize(
    ("entry", "reader", "rules"),
    [
        ({"type": "pickle.PickleDataset"}, "ml/reader", ["no-pickle-across-teams"]),
        ({"type": "pickle.PickleDataset"}, "ops/reader", []),
        ({"type": "json.JSONDataset"}, "ml/reader", ["shared-data-has-validator"]),
        (VALIDATED, "ml/reader", []),
    ],
)
def test_what_another_team_reads_needs_a_data_format_and_a_contract(tmp_path, entry, reader, rules):
    place = {"filepath": "s3://lake/a"}
    projects = {"ops/writer": writes(entry | place), reader: reads({"type": entry["type"]} | place)}
    found = errors(fleet_of(tmp_path, projects), status=1 if rules else 0)
    assert found == [("ops/writer", rule) for rule in rules]


@pytest.mark.parametrize(("days", "is_waived"), [(10, True), (-1, False)])
def test_a_waiver_covers_a_fleet_finding_until_it_expires(tmp_path, days, is_waived):
    rule = "shared-data-has-validator"
    write(tmp_path, {"policy.yml": waiver(rule, days)})
    projects = {"ops/writer": writes("s3://lake/a"), "ml/reader": reads("s3://lake/a")}
    fleet = fleet_of(tmp_path, projects, policy="policy.yml")
    findings = fleet.json("check", status=0 if is_waived else 1)["findings"]
    rules = {it["rule"] for it in findings if it["repository"] == "ops/writer"}
    assert (rule not in rules) == is_waived
    assert "unused-waiver" not in rules


def test_a_repository_that_cannot_be_read_is_no_pass_and_stops_no_other(tmp_path):
    write(tmp_path / "good", project_files("good", *writes("data/a.json")))
    write(tmp_path / "website", {"index.html": ""})
    document = FleetCommand(tmp_path, ["absent", "website", "good"]).json("check", status=2, jobs=2)
    assert (document["passed"], document["projects"]) == (False, 1)
    absent, website = document["problems"]
    assert "there is no folder" in absent["problem"]
    assert "no Keelway or Kedro project" in website["problem"]


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    lake = {name: VALIDATED | {"filepath": f"s3://lake/{name}"} for name in "abcxy"}
    projects = {
        "ops/source": ([("raw", "a")], lake | {"raw": "data/raw.json"}),
        "ml/features": ([("a", "memory"), ("memory", "b"), ("x", "y")], lake),
        "bi/board": ([("b", "c")], lake),
        "bi/unrelated": ([("y", "out")], lake | {"out": "data/out.json"}),
    }
    return fleet_of(tmp_path_factory.mktemp("chain"), projects)


def test_impact_follows_only_what_is_derived_from_the_location(chain):
    document = chain.json("impact", "s3a://lake/a")
    assert [it["project"] for it in document["writers"]] == ["ops/source"]
    assert [(it["distance"], it["project"], it["writes"]) for it in document["downstream"]] == [
        (1, "ml/features", ["s3://lake/b"]),
        (2, "bi/board", ["s3://lake/c"]),
    ]
    assert "Downstream: 3 projects in 2 teams." in chain("impact", "s3://lake").output


def test_impact_of_an_unknown_location_is_an_error_with_a_suggestion(chain):
    assert "Did you mean 's3://lake/a'?" in chain("impact", "s3://laek/a", status=2).output


def test_the_report_has_the_metrics_and_the_lineage(chain, tmp_path):
    chain("report", "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    metrics = dict(re.findall(r"(\w[\w ]+)<b>(.*?)</b>", page))
    assert metrics["Pass the gate"] == metrics["Have validators"] == "100%"
    assert metrics["Use find_pipelines"] == "0%"
    drawn = set(re.findall(r'"key":"data:(.*?)"', page))
    assert drawn == {"s3://lake/a", "s3://lake/b", "s3://lake/y"}


def test_text_from_repositories_stays_text_and_their_code_is_not_run(tmp_path):
    place = f"s3://lake/{HOSTILE}"
    reason = HOSTILE.partition("\x1b")[0]
    write(tmp_path, {"policy.yml": waiver("named-nodes", 5, reason)})
    projects = {"ops/writer": writes(place), "ml/reader": reads(place)}
    fleet = fleet_of(tmp_path, projects, policy="policy.yml")
    write(tmp_path, {"ops/writer/src/writer/__init__.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    fleet("report", "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "in 5 days" in page
    assert "&lt;img src=x" in page
    assert "<img" not in page
    assert page.count("</script>") == 2
    assert not (tmp_path / "ran").exists()
