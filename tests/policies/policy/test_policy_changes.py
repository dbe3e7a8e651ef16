"""A policy that is scheduled, newer than the project's Keelway, or out of reach."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from keelway_policies.errors import PolicyError
from keelway_policies.plugin_filter import plugin_filter
from tests.policies.gate.projects import commit_all, findings, make_project, pyproject, write
from tests.policies.gate.test_exceptions import in_days
from tests.policies.policy.test_policy import LOST, OWN, waiver

ACME = 'plugins: {acme-platform: ">=3"}\n'


def checked(run, status=None):
    return json.loads(run("check", "--policy=policy.yml", "--format=json", status=status).stdout)


@pytest.mark.parametrize("usual", ["off", "error"])
@pytest.mark.parametrize(
    ("days", "severity", "fails_in"),
    [
        ({"warning": 1, "error": 9}, None, None),
        ({"warning": 0, "error": 9}, "warning", 9),
        ({"error": 1}, "warning", 1),
        ({"warning": -9}, "warning", None),
        ({"warning": -9, "error": 0}, "error", None),
    ],
)
def test_a_schedule_wins_over_rules_and_says_when_it_fails(
    tmp_path, run, usual, days, severity, fails_in
):
    dates = ", ".join(f"{level}: {in_days(day)}" for level, day in days.items())
    policy = f"rules: {{no-memory-outputs: {usual}}}\nenforce: {{no-memory-outputs: {{{dates}}}}}"
    make_project(tmp_path, LOST | {"policy.yml": policy})

    found = checked(run, status=int(severity == "error"))["findings"]

    assert [it["severity"] for it in found] == [severity] * bool(severity)
    for it in found:
        assert it["fails_on"] == (fails_in and str(in_days(fails_in)))
        assert (f"fails the gate, on {it['fails_on']}." in it["message"]) == bool(fails_in)


@pytest.mark.parametrize(
    ("names_it", "severity"),
    [
        ("rules: {acme-new: error}", "error"),
        ("rules: {acme-new: warning}", "warning"),
        ("enforce: {acme-new: {error: 2999-01-01}}", "warning"),
        ("profile: own\nprofiles: {own: {extends: minimal, rules: {acme-new: note}}}", "note"),
        ("locked: [acme-new]", "warning"),
        ("rules: {acme-new: off}", None),
    ],
)
def test_a_rule_from_a_newer_package_is_a_finding_and_the_others_run(
    tmp_path, run, names_it, severity
):
    make_project(tmp_path, LOST | {"policy.yml": ACME + names_it})

    found = {it["rule"]: it for it in checked(run, status=1)["findings"]}

    assert found.pop("no-memory-outputs")
    assert [it["severity"] for it in found.values()] == [severity] * bool(severity)
    for it in found.values():
        assert "acme-new could not be checked" in it["message"]
        assert "acme-platform>=3" in it["message"]
    for style in ("sarif", "junit"):
        assert (
            "no-memory-outputs" in run("check", "--policy=.", f"--format={style}", status=1).stdout
        )


def test_a_rule_that_could_not_be_checked_stays_out_of_the_baseline(tmp_path, run):
    make_project(tmp_path, {"policy.yml": "rules: {no-memory-output: error}"})
    output = run("check", "--policy=.", "--write-baseline", status=1).output
    assert "Did you mean 'no-memory-outputs'?" in output


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "plugin: {}",
            "key 'plugin' at policy.yml:1, so it has no effect. Did you mean 'plugins'?",
        ),
        ("profile: strict\nsigning: {keys: [a]}", "key 'signing' at policy.yml:2"),
        ("profiles: {own: {extends: strict, since: 2}}", "key 'since'"),
        ("1: 2", "key '1'"),
        ("rulse:", "key 'rulse'"),
    ],
)
def test_a_key_from_a_newer_keelway_stops_neither_the_check_nor_a_run(tmp_path, run, text, words):
    make_project(tmp_path, {"policy.yml": text})
    (found,) = checked(run, status=0)["findings"]
    assert found["rule"] == "unknown-policy-key"
    assert words in found["message"]
    assert plugin_filter("policy.yml")("kedro-viz", "12")


def test_a_waiver_with_an_unknown_key_excuses_nothing(tmp_path):
    make_project(tmp_path, LOST | {OWN: waiver(more=", subjet: other")})
    assert {it.rule for it in findings(tmp_path)} == {"unknown-policy-key", "no-memory-outputs"}


@pytest.mark.parametrize("text", ['version: "1"', "version: 1", "profile: standard"])
def test_the_version_may_be_quoted_or_left_out(tmp_path, text):
    make_project(tmp_path, {"policy.yml": text, OWN: text})
    assert findings(tmp_path) == []


def test_a_teams_own_file_may_be_empty(tmp_path):
    make_project(tmp_path, {OWN: "# No waivers yet."})
    assert findings(tmp_path) == []


@pytest.fixture
def old_plugin(tmp_path):
    """A project that uses a hook of acme-platform 2, and the variables to run it with."""
    hook = "from keelway import hook_impl\nclass Audit:\n    @hook_impl\n"
    make_project(
        tmp_path,
        {
            "pyproject.toml": pyproject('"keelway>=0.1",', '"acme-platform",'),
            "src/shop/pipeline_registry.py": "from keelway import Node, Pipeline\n"
            "def register_pipelines():\n"
            "    return {'__default__': Pipeline([Node(lambda a: None, 'params:rate', None)])}",
            "conf/base/catalog.yml": "",
            "conf/base/hooks.yml": "audit: {}",
            "site/acme.py": f"{hook}    def after_node_run(self): print('audited')",
            "site/acme_platform-2.dist-info/entry_points.txt": "[keelway.approved_hooks]\n"
            "audit = acme:Audit\n[keelway.rules]\nacme = acme_rules",
        },
    )
    return {"PYTHONPATH": tmp_path / "site", "KEELWAY_POLICY": tmp_path / "policy.yml"}


def test_a_plugin_in_an_old_version_runs_while_its_rule_only_warns(tmp_path, keelway, old_plugin):
    write(tmp_path, {"policy.yml": ACME + "rules: {plugin-allowlist: warning}"})
    output = keelway("run", cwd=tmp_path, env=old_plugin).output
    assert "audited" in output
    assert "Warning: The plugin acme-platform 2 is outside the approved versions, >=3." in output


def test_the_gate_does_not_pass_when_a_plugins_rules_are_blocked(tmp_path, keelway, old_plugin):
    write(tmp_path, {"policy.yml": ACME})
    output = keelway("check", cwd=tmp_path, env=old_plugin, status=1).stdout
    assert "The plugin acme-platform==2 is outside the approved versions." in output


@pytest.mark.parametrize(
    ("setting", "is_loaded"),
    [
        ("", False),
        ("rules: {plugin-allowlist: warning}", True),
        ("enforce: {plugin-allowlist: {error: 2999-01-01}}", True),
        ("enforce: {plugin-allowlist: {error: 2020-01-01}}", False),
    ],
)
def test_a_plugin_that_is_not_listed_stays_blocked(tmp_path, setting, is_loaded):
    write(tmp_path, {"policy.yml": ACME + setting})
    approves = plugin_filter(str(tmp_path))
    assert (approves("acme-platform", "2"), approves("other", "2")) == (is_loaded, False)


def test_a_run_uses_the_last_copy_for_a_week_while_the_server_is_down(tmp_path, run, capsys):
    server = tmp_path / "server"
    write(server, {"policy.yml": ACME})
    commit_all(server)
    source = f"git+{server.as_uri()}"
    plugin_filter(source)
    shutil.rmtree(server)

    assert plugin_filter(source)("acme-platform", "3")
    assert "cannot be fetched. Using the copy of" in (warning := capsys.readouterr().err)
    assert f"for 7 days, until {in_days(7)}" in warning
    make_project(tmp_path)
    assert "Cannot read the policy" in run("check", "--policy", source, status=2).output
    with pytest.raises(PolicyError, match="Cannot read the policy"):
        plugin_filter(f"{source}@other")

    (copy,) = Path(os.environ["XDG_CACHE_HOME"]).glob("keelway/policies/*")
    os.utime(copy, (time.time() - 8 * 86400,) * 2)
    with pytest.raises(PolicyError, match="more than 7 days old"):
        plugin_filter(source)


@pytest.mark.parametrize("change", [{"policy.yml": "rules: ["}, {"other.yml": "version: 1"}])
def test_the_last_copy_does_not_hide_a_policy_that_is_broken_or_gone(tmp_path, change):
    write(tmp_path, {"policy.yml": ACME})
    commit_all(tmp_path)
    plugin_filter(source := f"git+{tmp_path.as_uri()}")
    (tmp_path / "policy.yml").unlink()
    write(tmp_path, change)
    commit_all(tmp_path)
    with pytest.raises(PolicyError):
        plugin_filter(source)
