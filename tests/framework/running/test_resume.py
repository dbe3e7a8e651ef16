import re
import shlex

import pytest

CATALOG = "conf/base/catalog.yml"


def fail_at(demo, node, *flags, how="fail"):
    demo.write({f"{how}_{node}": ""})
    result = demo("run", *flags, status=1 if how == "fail" else -9)
    (demo.root / f"{how}_{node}").unlink()
    return result


def test_the_printed_command_goes_on_with_the_same_arguments(demo):
    demo.write({"conf/prod/parameters.yml": "model: {scale: 1}"})
    failed = fail_at(
        demo, "report", "--env", "prod", "--params", "model.scale=7", "--pipelines", "main"
    )
    command = shlex.split(re.search("keelway run (--resume .*)", failed.stderr)[1])
    assert demo("run", *command, "--dry-run").stdout.splitlines()[:2] == [
        "total   a later node needs its output in memory",
        "report  it failed",
    ]
    assert demo.ran(*command) == ["report", "total"]
    assert demo.data("report") == {"total": 21}
    assert "nothing to resume" in demo("run", *command).stderr


def test_a_killed_run_keeps_its_load_and_save_versions(demo):
    demo.edit(CATALOG, "data/raw.json", "data/feed.json, versioned: true")
    for name in ("cleaned", "counted"):
        demo.edit(CATALOG, f"{name}.json", f"{name}.json, versioned: true")
    demo.write({"data/feed.json/v1/feed.json": "[1]"})
    fail_at(demo, "count", how="die")
    demo.write({"data/feed.json/v2/feed.json": "[5, 5]"})
    assert "killed" in demo("runs", "list").stdout
    assert demo.ran("--resume") == ["count", "report", "total"]
    [cleaned], [counted] = (
        list(demo.root.glob(f"data/{name}.json/*/*")) for name in ("cleaned", "counted")
    )
    assert cleaned.parent.name == counted.parent.name
    assert (counted.read_text(), demo.data("report")) == ("1", {"total": 2})


@pytest.mark.parametrize(
    ("change", "flags", "ran", "total"),
    [
        (("src/demo/nodes.py", "x > 0", "x > 1"), [], ["clean", "report", "total"], 4),
        (("conf/base/parameters.yml", "2", "3"), [], ["report", "total"], 9),
        (("data/raw.json", "-5", "5"), [], ["clean", "count", "report", "total"], 16),
        (("conf/base/parameters.yml", "alpha: 1", "alpha: 2"), [], ["report", "total"], 6),
        (("data/raw.json", "1", "1"), ["--params", "model.scale=5"], ["report", "total"], 15),
    ],
    ids=["code", "parameter", "input", "unused parameter", "flag"],
)
def test_what_a_change_in_between_reaches_runs_again(demo, change, flags, ran, total):
    fail_at(demo, "report")
    demo.edit(*change)
    assert demo.ran("--resume", *flags) == ran
    assert demo.data("report") == {"total": total}


def test_an_output_that_another_run_overwrote_is_made_again(demo):
    demo.write({"other.json": "[7]"})
    demo.edit(CATALOG, "data/raw.json", "'${runtime_params:raw,data/raw.json}'")
    fail_at(demo, "report", "--run-id", "first")
    demo("run", "--nodes", "clean", "--params", "raw=other.json")
    assert demo.ran("--resume", "first") == ["clean", "report", "total"]
    assert demo.data("report") == {"total": 6}


def test_what_only_missing_outputs_left_out_stays_out(demo):
    demo.write({"data/cleaned.json": "[10]"})
    fail_at(demo, "report", "--only-missing-outputs")
    assert demo.ran("--resume") == ["report", "total"]
    assert demo.data("report") == {"total": 20}


def test_a_secret_parameter_must_be_given_again(demo):
    fail_at(demo, "report", "--params", "password=Ferry-77")
    assert "Give it again with --params" in demo("run", "--resume", status=1).stderr
    assert demo.ran("--resume", "--params", "password=Ferry-77") == ["report", "total"]


def test_a_run_that_is_still_going_and_other_flags_are_refused(demo):
    demo.write({"wait_total": ""})
    process = demo.start()
    try:
        assert "is still going" in demo("run", "--resume", status=1).stderr
    finally:
        process.kill()
        process.communicate()
    assert (
        "repeats the run's own flags" in demo("run", "--resume", "--tags", "sums", status=2).stderr
    )


def test_a_resumed_run_keeps_its_parameters_as_they_were_typed(demo):
    entry = "report: {type: json.JSONDataset, filepath: 'v${runtime_params:version}.json'}"
    demo.write({"conf/local/catalog.yml": entry})
    fail_at(demo, "report", "--params", "version=1.10")
    demo("run", "--resume")
    assert [path.name for path in demo.root.glob("v*.json")] == ["v1.10.json"]
