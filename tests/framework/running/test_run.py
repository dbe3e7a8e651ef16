import os
import pty
import subprocess
import sys

import pytest

CATALOG, REGISTRY = "conf/base/catalog.yml", "src/demo/pipeline_registry.py"


def test_a_run_from_a_subfolder_writes_into_the_project_and_prints_plain_lines(demo):
    result = demo("run", cwd=demo.root / "src")
    assert (demo.data("report"), demo.data("counted")) == ({"total": 6}, 3)
    assert "INFO Saving report (JSONDataset)" in result.stdout
    assert "\x1b" not in result.output
    assert not result.stderr


def test_a_terminal_gets_a_bar_and_a_summary(demo):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "keelway", "run"]
    subprocess.run(
        command, cwd=demo.root, stdout=theirs, env=os.environ | {"TERM": "xterm"}, check=True
    )
    shown = ""
    while "Run id" not in shown:
        shown += os.read(ours, 1 << 16).decode(errors="replace")
    for end in (ours, theirs):
        os.close(end)
    assert "3/4" in shown
    assert "Nodes: 4 finished" in shown
    assert "INFO" not in shown


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--pipelines", "side,main", "--to-nodes", "total,count"], ["clean", "count", "total"]),
        (["--pipelines", "__default__-main"], ["count"]),
        (["--select", "+tag:sums", "--exclude", "total"], ["clean"]),
        (["--from-inputs", "raw", "--to-outputs", "cleaned", "-n", "clean,count"], ["clean"]),
    ],
)
def test_flags_choose_the_nodes(demo, flags, expected):
    assert demo.ran(*flags) == expected


def test_a_node_without_a_name_is_chosen_by_how_it_prints(demo):
    demo.edit(REGISTRY, ', name="total"', "")
    ran = demo.ran("--nodes", "clean,total([cleaned,params:model]) -> [amount]")
    assert [name.partition("__")[0] for name in ran] == ["clean", "total"]


def test_a_namespace_and_its_child_run_each_node_once(demo):
    inner = 'Pipeline(side, namespace="a.b", inputs="raw", outputs="counted")'
    demo.edit(REGISTRY, "main + side", inner)
    assert demo.ran("--namespaces", "a,a.b") == ["a.b.count"]


def test_params_change_one_key_and_a_misspelt_one_stops_the_run(demo):
    demo.edit("src/demo/nodes.py", 'model["scale"]', 'model["scale"] + model["rate"]')
    demo("run", "--params", "model.scale=10,own=1")
    assert demo.data("report") == {"total": 30.1}
    assert "Did you mean 'alpha'?" in demo("run", "--params", "alhpa=1", status=1).stderr
    assert "Did you mean 'model.rate'?" in demo("run", "--params", "model.raet=1", status=1).stderr


def test_the_flag_wins_over_the_variable_and_over_a_run_file(demo):
    demo.write(
        {
            "conf/prod/parameters.yml": "model: {scale: 100}",
            "conf/test/parameters.yml": "model: {scale: 0}",
            "run.yml": """
                run:
                  env: test
                  pipelines: [main]
                  runner-params: {max_workers: 1}
                  runner: ThreadRunner
            """,
        }
    )
    demo("run", env={"KEELWAY_ENV": "test"})
    assert demo.data("report") == {"total": 0}
    assert demo.ran("-c", "run.yml", "-e", "prod", env={"KEDRO_ENV": "test"}) == [
        "clean",
        "report",
        "total",
    ]
    assert demo.data("report") == {"total": 300}


def test_load_versions_and_another_config_source(demo):
    demo.edit(CATALOG, "data/raw.json", "data/feed.json, versioned: true")
    demo.write({"data/feed.json/v1/feed.json": "[1]", "data/feed.json/v2/feed.json": "[2]"})
    (demo.root / "conf").rename(demo.root / "elsewhere")
    demo("run", "--conf-source", "elsewhere", "--load-versions", "raw:v1")
    assert demo.data("report") == {"total": 2}


def test_deprecated_flags_work_and_warn(demo):
    result = demo("run", "--pipeline", "side", "--async")
    assert demo.data("counted") == 3
    assert "--pipeline is deprecated" in result.stderr
    assert "--async is deprecated" in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "  type: json.JSONDataset",
            "  type: text.TxtDataset",
            "yml:5: Catalog entry 'report': There is no dataset type 'text.TxtDataset'. "
            "Did you mean 'text.TextDataset'?",
        ),
        (
            "  filepath:",
            "  filepth:",
            "yml:6: Catalog entry 'report': JSONDataset has no setting 'filepth'. "
            "Did you mean 'filepath'?",
        ),
    ],
)
def test_a_misspelt_entry_stops_the_run_before_any_node(demo, old, new, message):
    demo.edit(CATALOG, old, new)
    assert demo("run", status=1).output == f"Error: conf/base/catalog.{message}\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--pipelines", "mian"], "Did you mean 'main'?"),
        (["--tags", "smus"], "Did you mean 'sums'?"),
        (["--runner", "TreadRunner"], "Did you mean 'ThreadRunner'?"),
        (["--runner-params", "workers=2"], "takes is_async"),
    ],
)
def test_a_misspelt_flag_value_gets_one_line(demo, flags, message):
    output = demo("run", *flags, status=1).output
    assert message in output
    assert output.count("\n") == 1


def test_an_output_that_would_be_discarded_is_a_warning_or_an_error(demo):
    demo.edit(CATALOG, "report:", "report2:")
    hint = "Did you mean 'report' by the unused catalog entry 'report2' (conf/base/catalog.yml:4)?"
    demo.write({"src/demo/settings.py": 'DISCARDED_OUTPUTS = "error"'})
    assert hint in demo("run", status=1).stderr
    assert not (demo.root / "data/cleaned.json").exists()
    assert not demo("run", "--to-nodes", "total").stderr
    demo.write({"src/demo/settings.py": ""})
    assert hint in demo("run").stderr


def test_a_misspelt_entry_for_an_intermediate_is_pointed_out(demo):
    demo.edit(CATALOG, "cleaned:", "claened:")
    assert (
        "'cleaned' is kept only in memory. Did you mean it by the unused catalog entry 'claened'"
        in demo("run").stderr
    )


@pytest.mark.parametrize("runner", ["SequentialRunner", "ThreadRunner", "ParallelRunner"])
def test_a_failing_node_shows_the_users_frames_only(demo, runner):
    demo.write({"fail_total": ""})
    errors = demo("run", "--runner", runner, status=1).stderr
    assert "nodes.py" in errors
    assert "ValueError: total went wrong\nError: Node total failed." in errors
    assert f"keelway{os.sep}runner" not in errors


def test_only_the_named_pipeline_is_imported_and_a_broken_one_fails_the_run(demo):
    demo.write(
        {
            REGISTRY: """
                from keelway import find_pipelines

                def register_pipelines():
                    found = find_pipelines(raise_errors=True)
                    return found | {"__default__": sum(found.values())}
                """,
            "src/demo/pipelines/good/__init__.py": """
                from keelway import Pipeline, node

                def create_pipeline():
                    return Pipeline([node(len, "raw", "counted", name="count")])
                """,
            "src/demo/pipelines/broken/__init__.py": "import not_installed",
        }
    )
    assert demo.ran("--pipelines", "good") == ["count"]
    errors = demo("run", status=1).stderr
    assert "No module named 'not_installed'" in errors
    assert "demo.pipelines.broken cannot be imported" in errors


def test_credentials_that_the_run_does_not_use_may_be_missing(demo):
    demo.append(CATALOG, "a: {type: json.JSONDataset, filepath: 's3://b/a', credentials: lake}\n")
    demo.append(CATALOG, "b: {type: json.JSONDataset, filepath: 's3://b/b', credentials: none}\n")
    demo.write({"conf/base/credentials.yml": "lake:\n  secret: ${oc.env:NOT_SET_HERE}"})
    assert len(demo.ran()) == 4
    assert "credentials: lake" in demo("catalog", "resolve-patterns").stdout


def test_typed_parameters_are_checked_before_any_node(demo):
    demo.edit(
        "src/demo/nodes.py",
        "def total(numbers, model):",
        "@dataclass\nclass Model:\n    scale: int\n    rate: float\n\n"
        "def total(numbers, model: Model):",
    )
    demo.edit("src/demo/nodes.py", 'model["scale"]', "model.scale")
    demo.edit("src/demo/nodes.py", "import os\n", "import os\nfrom dataclasses import dataclass\n")
    assert "does not fit Model" in demo("run", "--params", "model=3", status=1).stderr
    assert not (demo.root / "data/cleaned.json").exists()
    demo("run")
    assert demo.data("report") == {"total": 6}


def test_an_environment_keeps_a_validator_unless_it_changes_the_type(demo):
    demo.append(CATALOG, "  validator: demo.checks.refuse\n")
    demo.write({"src/demo/checks.py": "def refuse(data): return False"})
    demo.write({"conf/local/catalog.yml": "report: {type: json.JSONDataset, filepath: r.json}"})
    assert "the validator returned False" in demo("run", status=1).stderr
    demo.write({"conf/local/catalog.yml": "report: {type: yaml.YAMLDataset, filepath: r.yml}"})
    assert "drops its validator (conf/base/catalog.yml:7)" in demo("run").stderr


def test_keep_going_finishes_what_a_failure_does_not_touch(demo):
    demo.write({"fail_clean": ""})
    assert demo.ran(status=1) == ["clean"]
    result = demo("run", "--keep-going", status=1)
    assert demo.data("counted") == 3
    assert "1 failed, 1 finished, 2 not run" in result.stderr


def test_retries_are_opt_in_by_tag_or_node(demo):
    demo.edit(
        "src/demo/nodes.py",
        "raise ValueError",
        'os.unlink(f"fail_{name}")\n        raise ValueError',
    )
    demo.write(
        {
            "fail_total": "",
            "fail_report": "",
            "conf/base/retries.yml": "tags:\n  sums: {attempts: 2, delay: 0}",
        }
    )
    errors = demo("run", status=1).stderr
    assert "Node total failed (ValueError: total went wrong). Try 2 of 2" in errors
    assert "Error: Node report failed" in errors
    demo.write({"conf/base/retries.yml": "nodes:\n  total: {attempts: 2, dealy: 1}"})
    assert (
        "retries.yml:2: A retry has no setting 'dealy'. Did you mean 'delay'?"
        in demo("run", status=1).stderr
    )


def test_a_dry_run_gives_reasons_checks_inputs_and_writes_nothing(demo):
    (demo.root / "src/demo/__pycache__").unlink()
    demo.write({"data/cleaned.json": "[1]", "data/counted.json": "1"})
    before = sorted(demo.root.rglob("*"))
    assert demo("run", "--dry-run", "--only-missing-outputs").stdout.splitlines() == [
        "total   a later node needs its output in memory",
        "report  its output 'report' is missing",
        "2 would run, 2 would be skipped.",
    ]
    assert sorted(demo.root.rglob("*")) == before
    (demo.root / "data/raw.json").unlink()
    assert "There is no data for 'raw'" in demo("run", "--dry-run", status=1).stderr
