"""What the platform's owner is told of exceptions, of CI, and of a change to the policy."""

from datetime import date, timedelta

import pytest

from keelway.plugins import install_source
from keelway_ci import ci_files
from tests.policies.fleet.scenes import FleetCommand, commit, git, invoke, project_files, write

OWN = ".keelway-policy.yml"
RULE = "no-memory-outputs"


def in_days(days):
    return date.today() + timedelta(days)


def waiver(expires, rule=RULE):
    return (
        f"waivers:\n- rule: {rule}\n  reason: Being rewritten\n  owner: ana\n  expires: {expires}\n"
    )


def project(folder, files=None, *, loses_output=False):
    catalog = {"a": "data/a.json"} | ({} if loses_output else {"b": "data/b.json"})
    return commit(folder, project_files(folder.name, [("a", "b")], catalog) | (files or {}))


def fleet_of(folder, *names, **settings):
    return FleetCommand(
        folder, [{"path": name, "team": f"team-{name}"} for name in names], **settings
    )


def commit_long_ago(folder, days):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Excuse it", f"--date={in_days(-days)}T12:00")


@pytest.fixture(scope="module")
def excused(tmp_path_factory):
    """One team renewed a waiver, one wrote a baseline, and one has a waiver that never ends."""
    folder = tmp_path_factory.mktemp("fleet")
    for name in ("waives", "baselines", "forever"):
        project(folder / name, loses_output=True)
    commit_long_ago(write(folder / "waives", {OWN: waiver(in_days(-1))}), 100)
    commit(folder / "waives", {OWN: f"# Ours.\n{waiver(in_days(200))}"})
    invoke("check", folder / "baselines", "--write-baseline")
    commit_long_ago(folder / "baselines", 40)
    commit(folder / "forever", {OWN: waiver("2999-01-01")})
    return fleet_of(folder, "waives", "baselines", "forever")


def test_check_and_status_count_what_is_excused(excused):
    assert "in 3 projects (1 waived, 1 in the baseline)" in excused("check", status=1).stdout
    rows = excused.json("status")["projects"]
    counts = [(row["errors"], row["waived"], row["baselined"]) for row in rows]
    assert counts == [(0, 1, 0), (0, 0, 1), (1, 0, 0)]
    assert "Waived  Baselined" in excused("status").stdout


def test_exceptions_lists_each_with_its_rule_team_reason_age_and_end(excused):
    rows = excused.json("exceptions")["exceptions"]
    keys = ("kind", "rule", "team", "findings", "age_days", "ends", "void")
    assert [tuple(row[key] for key in keys) for row in rows] == [
        ("waiver", RULE, "team-waives", 1, 100, str(in_days(200)), None),
        ("waiver", RULE, "team-forever", 0, 0, "2999-01-01", "too long"),
        ("baseline", RULE, "team-baselines", 1, 40, None, None),
    ]
    text = excused("exceptions").stdout
    for words in ("Being rewritten", "100 days", "never", "2 waivers and 1 baseline excuse 2"):
        assert words in text


def test_the_report_shows_them(excused, tmp_path):
    excused("report", "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Pass the gate<b>66%" in page
    assert "Pass with no exception<b>0%" in page
    for words in ("Being rewritten", "1 waived", "1 in the baseline", "void: too long", "40 days"):
        assert words in page


def test_a_platforms_waiver_is_one_row_and_covers_findings_between_projects(tmp_path):
    for name in "ab":
        commit(
            tmp_path / name, project_files(name, [("x", "y")], {"x": "x.json", "y": "s3://lake/y"})
        )
    write(tmp_path, {"policy.yml": waiver("2999-01-01", "one-writer-per-location")})
    fleet = fleet_of(tmp_path, "a", "b", policy="policy.yml")
    assert fleet.json("check")["waived"] == 2
    (row,) = fleet.json("exceptions")["exceptions"]
    assert (row["set_by"], row["projects"], row["findings"]) == ("platform", ["a", "b"], 2)


def ci(command, more=""):
    return {".gitlab-ci.yml": f"gate:\n  script:\n    - {command}\n{more}"}


POLICY = "locked: [no-secrets-in-base]\n"
HOOK = "repos:\n- repo: x\n  hooks:\n  - id: keelway-check\n    args: [--policy, mine.yml]\n"


@pytest.mark.parametrize(
    ("files", "severity"),
    [
        (ci("keelway check --policy mine.yml"), "error"),
        (ci("keelway check --policy=$CI_PROJECT_DIR/mine.yml"), "error"),
        (ci("KEELWAY_POLICY=mine.yml keelway check"), "error"),
        (ci("keelway check", "  variables: {KEELWAY_POLICY: ./mine.yml}"), "error"),
        (ci("keelway check", '  variables:\n    KEELWAY_POLICY: ""'), "error"),
        (ci("make") | ci_files("github", "file:///k", policy="mine.yml"), "error"),
        (ci("make") | ci_files("github", "file:///k"), None),
        (ci("keelway check --profile minimal"), "error"),
        (ci("make gate") | {"Makefile": "gate:\n\tkeelway check --policy mine.yml"}, "error"),
        (ci("pre-commit run") | {".pre-commit-config.yaml": HOOK}, "error"),
        (ci("keelway check --policy https://git.example.com/team/own.git"), "warning"),
        (ci("keelway check --profile strict"), None),
        (ci('keelway check --policy "$KEELWAY_POLICY"'), None),
        (ci("keelway check --policy same.yml") | {"same.yml": POLICY}, None),
        (ci("keelway check --policy git+ssh://git@git.example.com/data/acme.git@v2"), None),
        (ci("keelway check && keelway check --policy mine.yml"), None),
        *(
            (
                ci("make")
                | ci_files(name, "file:///k", policy="git+https://git.example.com/data/acme.git"),
                None,
            )
            for name in ("github", "gitlab", "azure")
        ),
    ],
)
def test_ci_must_apply_the_platforms_policy(tmp_path, files, severity):
    commit(tmp_path / "acme", {"policy.yml": POLICY})
    git(tmp_path / "acme", "remote", "add", "origin", "https://git.example.com/data/acme")
    project(tmp_path / "shop", files | {"mine.yml": "profile: minimal"})
    fleet = fleet_of(tmp_path, "shop", policy="acme/policy.yml")
    found = fleet.json("check", status=int(severity == "error"))["findings"]
    assert [(it["rule"], it["severity"]) for it in found] == [("gate-in-ci", severity)] * bool(
        severity
    )


def test_a_project_without_ci_or_a_record_fails_in_a_fleet(tmp_path):
    (project(tmp_path / "shop") / ".gitlab-ci.yml").unlink()
    (found,) = fleet_of(tmp_path, "shop").json("check", status=1)["findings"]
    assert found["rule"] == "gate-in-ci"


def test_a_workflow_in_a_subfolder_is_no_ci_until_one_is_added_at_the_top(tmp_path):
    for name in "ab":
        files = project_files(name, [("a", "b")], {"a": "a.json", "b": "b.json"})
        write(tmp_path / "both" / name, files | ci("make") | ci_files("github", "file:///k"))
    commit(tmp_path / "both")
    fleet = fleet_of(tmp_path, "both")
    assert "does not lie at the top" in fleet("check", status=1).stdout
    invoke("ci", "add", "github", tmp_path / "both/a")
    assert fleet.json("check")["findings"] == []


@pytest.fixture(scope="module")
def changes(tmp_path_factory):
    """What a change of the policy does to a clean, a careless and an outdated project."""
    folder = tmp_path_factory.mktemp("fleet")
    current = {"requirements.txt": f"keelway @ {install_source()}"}
    project(folder / "clean", current)
    project(folder / "careless", current, loses_output=True)
    project(
        folder / "outdated",
        {"requirements.txt": "keelway @ git+https://git.example.com/k.git@v0.1.0"},
    )
    fleet = fleet_of(folder, "clean", "careless", "outdated")

    def compare(old, new, status, as_text=False):
        write(folder, {"old.yml": old, "new.yml": new})
        arguments = ("check", "--policy", folder / "new.yml", "--against", folder / "old.yml")
        if as_text:
            return fleet(*arguments, status=status).stdout
        rows = fleet.json(*arguments, status=status)["changes"]
        return [
            (it["project"], it["effect"], [f["rule"] for f in it["findings"]] + it["refuses"])
            for it in rows
        ]

    return compare


LENIENT = f"rules: {{{RULE}: warning}}"


def test_against_shows_who_would_start_to_fail_and_why(changes):
    assert changes(LENIENT, "version: 1", 1) == [("careless", "starts to fail", [RULE])]
    assert "produces 'b'" in changes(LENIENT, "version: 1", 1, as_text=True)
    assert changes("version: 1", LENIENT, 0) == [("careless", "starts to pass", [])]
    assert "none is affected" in changes("version: 1", "version: 1", 0, as_text=True)


def test_against_shows_who_will_fail_later_and_who_is_too_old_for_a_key(changes):
    scheduled = f"enforce: {{{RULE}: {{warning: {in_days(10)}, error: {in_days(40)}}}}}"
    assert changes(LENIENT, scheduled, 1) == [
        ("careless", "will fail later", [RULE]),
        ("outdated", "too old for the new policy", ["enforce"]),
    ]
    text = changes(LENIENT, scheduled, 1, as_text=True)
    assert f"on {in_days(40)}" in text
    assert "Keelway 0.1.0 refuses a policy with 'enforce'" in text


def test_against_knows_the_rules_that_the_first_release_lacks(changes):
    assert changes("version: 1", "rules: {no-io-in-nodes: error}", 1) == [
        ("outdated", "too old for the new policy", ["no-io-in-nodes"])
    ]


def test_a_repository_that_cannot_be_read_does_not_raise_the_reports_figures(tmp_path):
    project(tmp_path / "sound")
    project(tmp_path / "broken", {OWN: "waivers: [{rule: no-memory-outputs}]"}, loses_output=True)
    fleet_of(tmp_path, "sound", "broken")("report", "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "1 of 2 projects, 1 unread" in page
    assert "1 of 1 project" not in page


def test_a_comparison_names_the_waiver_that_the_new_policy_voids(tmp_path):
    project(tmp_path / "waives", {OWN: waiver(in_days(200))}, loses_output=True)
    rules = "rules: {gate-in-ci: off}\n"
    write(tmp_path, {"old.yml": rules, "new.yml": f"{rules}max_waiver_days: 30"})
    policies = ("--policy", tmp_path / "new.yml", "--against", tmp_path / "old.yml")
    assert "allows 30 days" in fleet_of(tmp_path, "waives")("check", *policies, status=1).stdout
