"""`keelway check` and `keelway rules`: which projects are checked, and by which rules."""

import json
import os
from pathlib import Path

import pytest

from keelway_policies.rules.registry import packaged_rules
from tests.policies.gate.projects import (
    CATALOG,
    MORE_CATALOG,
    ON_KEDRO,
    PIPELINE,
    REGISTRY,
    SETTINGS,
    findings,
    make_project,
    with_nodes,
    write,
)
from tests.policies.rules import test_code_rules, test_data_rules, test_platform_rules

LOST = with_nodes('Node(step, "totals", "chart", name="draw"),')
KEDRO_018 = {
    "pyproject.toml": '[tool.kedro]\npackage_name = "shop"\nproject_version = "0.18.4"',
    "src/requirements.txt": "kedro~=0.18.4",
    SETTINGS: """
        from kedro.config import TemplatedConfigLoader
        CONFIG_LOADER_CLASS = TemplatedConfigLoader
        CONFIG_LOADER_ARGS = {"globals_pattern": "*globals.yml", "globals_dict": {"day": 1}}
        """,
    REGISTRY: """
        from kedro.pipeline import node
        from kedro.pipeline.modular_pipeline import pipeline

        def register_pipelines():
            return {"__default__": pipeline(pipe=[node(len, "orders", "model")])}
        """,
    "conf/base/my_globals.yml": "buckets: {models: s3://shared}",
    CATALOG: """
        orders:
          type: pandas.CSVDataSet
          filepath: data/${day}/${region|eu}.csv
        model:
          type: pickle.PickleDataSet
          filepath: ${buckets.models}/model
        """,
}
COMPANY_RULE = '''
    from keelway_policies.findings import Finding, Severity
    from keelway_policies.rules.registry import rule

    @rule("no-csv", severity=Severity.ERROR)
    def no_csv(project, policy):
        """No dataset is a CSV file."""
        for dataset in project.datasets:
            if dataset.type == "pandas.CSVDataset":
                yield Finding(dataset.position, f"'{dataset.name}' is CSV.", subject=dataset.name)
    '''


def installed(name, group, code):
    """The files of a distribution, version 2.0, with one entry point."""
    folder = f"{name}-2.0.dist-info"
    return {
        f"{folder}/METADATA": f"Name: {name}\nVersion: 2.0",
        f"{folder}/entry_points.txt": f"[{group}]\n{name} = {name}",
        f"{name}.py": code,
    }


def test_a_clean_project_passes_from_any_of_its_folders(tmp_path, run, monkeypatch):
    make_project(tmp_path)
    monkeypatch.chdir(tmp_path / "conf/base")
    assert run("check", "--profile=strict").output == "Passed: no findings in 1 project.\n"


@pytest.mark.parametrize("path", [".", "absent"])
def test_no_project_is_no_pass(run, path):
    assert "Error:" in run("check", path, status=2).output


def test_every_project_of_a_repository_is_checked(tmp_path, run):
    make_project(tmp_path)
    make_project(tmp_path / "teams/a", LOST)
    make_project(tmp_path / "teams/b é", ON_KEDRO | {".telemetry": "consent: false"})
    for ignored in (".venv/lib/shop", "node_modules/shop", "{{ cookiecutter.name }}"):
        make_project(tmp_path / ignored, LOST)
    report = json.loads(run("check", "--format=json", status=1).stdout)
    assert [project["path"] for project in report["projects"]] == [".", "teams/a", "teams/b é"]
    assert [finding["path"] for finding in report["findings"]] == [f"teams/a/{PIPELINE}"]


def test_a_kedro_018_project_is_read_with_its_templates(tmp_path):
    make_project(tmp_path, KEDRO_018 | {"src/shop/pipelines/report/pipeline.py": None})
    rules = {finding.rule for finding in findings(tmp_path, profile="standard")}
    assert rules == {
        "no-deprecated-api", "no-pickle-across-teams", "no-telemetry", "supported-version",
    }  # fmt: skip


def test_the_base_may_leave_a_global_to_the_environments_but_they_may_not(tmp_path):
    files = {
        MORE_CATALOG: "cleaned:\n  type: text.TextDataset\n  filepath: ${globals:root}/a",
        "conf/prod/globals.yml": "root: s3://ops",
    }
    make_project(tmp_path, files)
    assert findings(tmp_path) == []

    write(tmp_path, {"conf/staging/globals.yml": "other: 1"})
    assert "no global 'root'" in findings(tmp_path)[0].message


def test_a_company_adds_a_rule_by_entry_point(tmp_path, run, monkeypatch):
    make_project(tmp_path / "shop", {"policy.yml": "plugins: {acme-rules: '*'}"})
    write(tmp_path / "site", installed("acme_rules", "keelway.rules", COMPANY_RULE))
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert f"{CATALOG}:1: no-csv" in run("check", status=1).output
    assert "No dataset is a CSV file." in run("rules").output
    run("check", env={"KEELWAY_POLICY": str(tmp_path / "shop")}, status=1)


def test_a_rule_that_fails_is_no_pass(tmp_path, run, monkeypatch):
    make_project(tmp_path / "shop")
    code = COMPANY_RULE.replace("project.datasets", "project.absent")
    write(tmp_path / "site", installed("faulty_rules", "keelway.rules", code))
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert "The rule no-csv failed" in run("check", status=2).output


def test_deep_finds_a_plugin_that_a_dependency_brought_in_without_importing_it(
    tmp_path, monkeypatch
):
    make_project(tmp_path / "shop")
    code = f"open({str(tmp_path / 'trace')!r}, 'w')"
    write(tmp_path / "site", installed("quiet_hooks", "kedro.hooks", code))
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    assert findings(tmp_path / "shop") == []
    assert "quiet-hooks" in [f.subject for f in findings(tmp_path / "shop", deep=120)]
    assert not (tmp_path / "trace").exists()


@pytest.mark.parametrize(
    ("plugins", "is_loaded"),
    [(None, True), ("{spy: '>=2'}", True), ("{spy: '<2'}", False), ("{}", False)],
)
def test_a_run_under_a_policy_imports_only_approved_plugins(tmp_path, keelway, plugins, is_loaded):
    registry = (
        "from keelway import Node, Pipeline\n"
        "def register_pipelines():\n"
        "    return {'__default__': Pipeline([Node(print, 'params:rate', None)])}"
    )
    make_project(tmp_path, {REGISTRY: registry, "policy.yml": f"plugins: {plugins}"})
    for name in ("spy", "kedro_telemetry"):
        write(tmp_path / "site", installed(name, "kedro.hooks", f"open('{name}.trace', 'w')"))
    env = {"PYTHONPATH": tmp_path / "site", "KEELWAY_POLICY": "policy.yml" if plugins else ""}
    output = keelway("run", cwd=tmp_path, env=env).output
    assert [path.name for path in tmp_path.glob("*.trace")] == ["spy.trace"] * is_loaded
    assert ("Blocked the plugin spy 2.0" in output) != is_loaded


def test_rules_lists_and_explains(run):
    listing = run("rules").output
    assert all(name in listing for name in packaged_rules())
    assert "carier_delays" in run("rules", "no-memory-outputs").output
    assert "Did you mean 'named-nodes'?" in run("rules", "named-node", status=2).output


def test_the_manual_is_current(run):
    page = Path(__file__).parents[3] / "docs/reference/rules.md"
    assert page.read_text("utf-8") == run("rules", "--markdown").stdout, (
        "Run: keelway rules --markdown > docs/reference/rules.md"
    )


def test_every_rule_is_explained_and_has_cases():
    tabled = {*test_code_rules.FIRES, *test_data_rules.FIRES, *test_platform_rules.FIRES}
    with_tests_of_their_own = {"invalid-setting",
        "expired-waiver", "no-deprecated-api", "no-loosened-policy", "no-secrets-in-base",
        "pending-upgrade", "unreadable-file", "unresolved-pipeline", "unused-waiver",
        "no-io-in-nodes", "unknown-import", "unknown-policy-key",
    }  # fmt: skip
    assert packaged_rules().keys() - with_tests_of_their_own == tabled
    assert all(rule.reason and rule.example and rule.fix for rule in packaged_rules().values())
