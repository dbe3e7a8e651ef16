"""`policy.yml`, a project's own policy file, waivers and baselines."""

import json
from datetime import date, timedelta

import fsspec
import jsonschema
import pytest

from keelway.errors import KeelwayError
from keelway_policies.findings import Severity
from keelway_policies.policy import load_policy
from keelway_policies.rules.registry import all_rules
from tests.policies.gate.projects import (
    PIPELINE,
    commit_all,
    findings,
    git,
    make_project,
    with_nodes,
    write,
)

OWN = ".keelway-policy.yml"
BASELINE = ".keelway-baseline.json"
DRAW = 'Node(step, "totals", "chart", name="draw"),'
LOST = with_nodes(DRAW)
NEXT_MONTH = date.today() + timedelta(30)


def waiver(rule="no-memory-outputs", expires=NEXT_MONTH, more="", mark=""):
    terms = f"rule: {rule}, reason: Soon, owner: ops, expires: {expires}{more}"
    return f"waivers:\n  - {{{terms}}}{mark}\n"


def rules_of(root, **options):
    return sorted(finding.rule for finding in findings(root, **options))


def test_each_packaged_profile_is_at_least_as_strict_as_the_one_before():
    policies = [load_policy(profile=name) for name in ("minimal", "standard", "strict")]
    for rule in all_rules().values():
        levels = [policy.severity(rule) for policy in policies]
        assert levels == sorted(levels), rule.name


def test_profiles_inherit(tmp_path):
    policy = """
        profile: finance
        profiles:
          finance: {extends: house, rules: {named-nodes: error}}
          house: {extends: minimal, rules: {named-nodes: note, missing-input: warning}}
        rules: {plugin-allowlist: off}
        """
    write(tmp_path, {"policy.yml": policy})
    loaded, rules = load_policy(tmp_path), all_rules()
    names = ("named-nodes", "missing-input", "no-memory-outputs", "plugin-allowlist", "gate-in-ci")
    levels = [loaded.severity(rules[name]).label for name in names]
    assert levels == ["error", "warning", "error", "off", "off"]


def test_only_an_error_fails_the_gate(tmp_path, run):
    make_project(tmp_path, LOST | {"policy.yml": "rules: {no-memory-outputs: warning}"})
    run("check", status=1)
    assert "1 warning" in run("check", "--policy", "policy.yml").output
    assert "1 warning" in run("check", env={"KEELWAY_POLICY": "policy.yml"}).output
    run("check", env={"KEELWAY_POLICY": ""}, status=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules:\n  named-nodes: fatal", "policy.yml:2: 'named-nodes' is 'fatal', but must be one"),
        ("rules:\n  named-nodes: on", "policy.yml:2: 'named-nodes' is"),
        ("rules:\n  named-nodes: 0", "policy.yml:2: 'named-nodes' is"),
        ("profile: strikt", "Did you mean 'strict'?"),
        ("profiles:\n  a: {extends: b}\n  b: {extends: a}", "extend each other in a circle"),
        ("profiles:\n  strict: {extends: minimal}", "policy.yml:2: 'strict' is a packaged profile"),
        ("plugins:\n  kedro-viz: twelve", "policy.yml:2: 'twelve' is not a version range"),
        ("plugins:\n  kedro-viz: 12.10", "in quotes if it looks like a number"),
        ("locked: no-memory-outputs", "'locked' must be a list"),
        ("waivers:\n  - {rule: named-nodes, owner: ops}", "needs 'expires', 'reason'"),
        (waiver(expires="01/02/2999"), "must be a date written as YYYY-MM-DD"),
        (waiver(expires="2999-02-30"), "must be a date written as YYYY-MM-DD"),
        (waiver().replace("Soon", "' '"), "'reason' must not be empty"),
        ("version: 2", "needs a newer Keelway"),
        ("rules: [", "policy.yml:"),
        ("- minimal", "policy.yml:1: A policy is a mapping"),
        ('version: "2"', "needs a newer Keelway"),
        ("", "policy.yml:1: The policy is empty. To ask for Keelway's default policy, write"),
        ("# profile: strict", "The policy is empty"),
        (waiver().replace("expires", "expirse"), "needs 'expires'"),
        ("max_waiver_days: a year", "'max_waiver_days' must be a whole number"),
        ("max_waiver_days: -1", "must be a whole number of days"),
        ("enforce: {named-nodes: {}}", "'named-nodes' must be dates"),
        ("enforce: {named-nodes: {error: soon}}", "must be a date written as YYYY-MM-DD"),
        ("enforce: {named-nodes: {warning: 2027-02-01, error: 2027-01-01}}", "Swap the two dates"),
    ],
)
def test_a_bad_policy_is_refused_with_its_line(tmp_path, run, text, message):
    make_project(tmp_path, {"policy.yml": text})
    assert message in run("check", "--policy", "policy.yml", status=2).output


def test_a_policy_that_cannot_be_had_is_no_pass(tmp_path, run):
    make_project(tmp_path)
    assert "no such file" in run("check", "--policy", "absent.yml", status=2).output
    output = run("check", "--policy", "nosuch://me:Gr4nite@host/p.yml?sig=Gr4nite", status=2).output
    assert "Cannot read the policy nosuch://host/p.yml" in output
    assert "Gr4nite" not in output


def test_an_empty_list_of_plugins_approves_none(tmp_path):
    write(tmp_path, {"policy.yml": "plugins:\n  # kedro-viz: '*'\n"})
    assert load_policy(tmp_path).plugins == {}


def test_a_policy_comes_from_an_fsspec_url(tmp_path):
    with fsspec.open(url := f"memory://{tmp_path.name}/policy.yml", "w") as file:
        file.write("profile: strict")
    assert load_policy(url).profile == "strict"


def test_a_policy_comes_from_a_git_revision(tmp_path):
    write(tmp_path, {"policy.yml": "profile: minimal", "teams/ml.yml": "profile: standard"})
    commit_all(tmp_path)
    git(tmp_path, "tag", "v1")
    write(tmp_path, {"policy.yml": "profile: strict"})
    git(tmp_path, "commit", "--all", "--message=Tighten")
    url = f"git+{tmp_path.as_uri()}"
    profiles = [load_policy(url + end).profile for end in ("", "@v1", "@main#teams/ml.yml")]
    assert profiles == ["strict", "minimal", "standard"]


def test_the_published_schema_describes_a_policy(run):
    validator = jsonschema.Draft202012Validator(json.loads(run("rules", "--schema").output))
    validator.check_schema(validator.schema)
    assert validator.is_valid({"profile": "strict", "plugins": {"kedro-viz": ">=12"}})
    assert not validator.is_valid({"rules": {"named-nodes": "fatal"}})


def test_a_project_can_tighten_the_policy(tmp_path):
    make_project(tmp_path, with_nodes('Node(step, "totals", None),'))
    assert rules_of(tmp_path, profile=None) == []
    for own in ("profile: strict", "rules: {named-nodes: error}"):
        write(tmp_path, {OWN: own})
        assert rules_of(tmp_path, profile=None) == ["named-nodes"]


def test_a_project_cannot_loosen_the_policy(tmp_path, expect, run):
    assert expect("no-loosened-policy", LOST | {OWN: "rules:\n  no-memory-outputs: off <<<"})
    assert "no-memory-outputs" in rules_of(tmp_path)

    write(tmp_path, with_nodes('Node(step, "absent", None, name="a"),') | {OWN: "profile: minimal"})
    assert rules_of(tmp_path, profile=None) == ["missing-input"]

    write(tmp_path, {OWN: "plugins: {kedro-docker: '*'}"})
    assert "Only the platform's policy can set 'plugins'" in run("check", status=2).output


def test_a_waiver_excuses_only_what_it_names(tmp_path):
    two = with_nodes(DRAW, 'Node(step, "totals", "map", name="map"),')
    make_project(tmp_path, two | {OWN: waiver(more=", subject: chart")})
    assert [finding.subject for finding in findings(tmp_path)] == ["map"]

    write(tmp_path, {OWN: waiver(more=", path: src/shop/pipelines/report")})
    assert findings(tmp_path) == []


def test_a_waiver_holds_until_its_date(tmp_path):
    tomorrow = date.fromordinal(date.today().toordinal() + 1)
    make_project(tmp_path, LOST | {OWN: waiver(expires=tomorrow)})
    assert findings(tmp_path) == []


def test_an_expired_waiver_is_reported_and_excuses_nothing(tmp_path, expect):
    assert expect("expired-waiver", LOST | {OWN: waiver(expires="2020-01-31", mark=" <<<")})
    assert rules_of(tmp_path) == ["expired-waiver", "no-memory-outputs"]


def test_an_unused_waiver_is_reported(expect):
    assert expect("unused-waiver", {OWN: waiver(mark=" <<<")})


def test_a_platforms_waiver_for_another_project_is_neither_used_nor_reported(tmp_path):
    make_project(tmp_path, LOST | {"policy.yml": waiver(more=", project: churn")})
    assert rules_of(tmp_path) == ["no-memory-outputs"]


def test_only_the_platform_can_waive_a_locked_rule(tmp_path):
    lock = "locked: [no-memory-outputs]\n"
    make_project(tmp_path, LOST | {"policy.yml": lock, OWN: waiver()})
    assert rules_of(tmp_path) == ["no-loosened-policy", "no-memory-outputs"]

    write(tmp_path, {"policy.yml": lock + waiver(more=", project: shop"), OWN: ""})
    assert findings(tmp_path) == []


def test_a_lighter_profile_leaves_a_locked_rule_on(tmp_path):
    write(tmp_path, {"policy.yml": "locked: [missing-input]"})
    policy, rules = load_policy(tmp_path, "minimal"), all_rules()
    assert policy.severity(rules["missing-input"]) is Severity.ERROR
    assert policy.severity(rules["missing-parameter"]) is Severity.OFF


def test_a_baseline_blocks_only_new_findings_and_survives_moved_lines(tmp_path, run):
    make_project(tmp_path, LOST)
    run("check", "--write-baseline")
    assert "1 in the baseline" in run("check").output

    write(tmp_path, {PIPELINE: "# Moved\n\n\n" + LOST[PIPELINE]})
    run("check")

    write(tmp_path, with_nodes('Node(step, "totals", "map", name="map"),', DRAW))
    output = run("check", status=1).output
    assert "'map'" in output
    assert "'chart'" not in output


def test_a_baseline_counts_findings_that_look_the_same(tmp_path, run):
    line = "# password: Gr4nite-ferry\n"
    make_project(tmp_path, {"conf/base/notes.yml": line})
    run("check", "--write-baseline")
    write(tmp_path, {"conf/base/notes.yml": line * 2})
    assert "1 error" in run("check", status=1).output


def test_a_baseline_cannot_hide_a_file_that_was_not_read(tmp_path, run):
    make_project(tmp_path, {"conf/base/catalog.yml": "a: ["})
    assert "unreadable-file" in run("check", "--write-baseline", status=1).output


@pytest.mark.parametrize("policy", ["locked: [no-memory-outputs]", "allow_baselines: false"])
def test_the_platform_can_overrule_a_baseline(tmp_path, run, policy):
    make_project(tmp_path, LOST | {"policy.yml": policy})
    run("check", "--write-baseline")
    run("check", "--policy", "policy.yml", status=1)


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", '{"version": 1, "findings": [3]}'])
def test_a_damaged_baseline_is_refused(tmp_path, run, text):
    make_project(tmp_path, {BASELINE: text})
    assert "--write-baseline" in run("check", status=2).output


def test_a_policy_may_be_as_large_as_any_yaml_file(tmp_path):
    path = tmp_path / "policy.yml"
    path.write_text("profile: strict\n" + "# A remark.\n" * 500_000)
    assert load_policy(str(path)).profile == "strict"
    with path.open("ab") as file:
        file.truncate((32 << 20) + 1)
    with pytest.raises(KeelwayError, match="larger than 32 MB"):
        load_policy(str(path))
