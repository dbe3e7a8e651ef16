import json
import subprocess
import sys

import pytest

from keelway import DataCatalog, Node, Pipeline
from keelway.errors import KeelwayError
from keelway_plugins.hooks.mlflow import MLflow
from tests.framework.tenancy.projects import run_here
from tests.plugins.hooks.reported_project import (
    RUN,
    SHOP,
    check_report_of_failure,
    check_report_of_success,
    collecting,
    hooks_file,
)

RUNNERS = [
    ("SequentialRunner", ""),
    ("ThreadRunner", ""),
    ("ParallelRunner", "fork"),
    ("ParallelRunner", "spawn"),
]


@pytest.fixture
def shop(tmp_path, write_files):
    return lambda hooks: write_files(tmp_path, SHOP | {"conf/base/hooks.yml": hooks})


@pytest.mark.parametrize(("runner", "start_method"), RUNNERS)
def test_every_runner_reports_success_and_failure(keelway, shop, runner, start_method):
    run = *RUN, "--runner", runner
    env = {"KEELWAY_MP_CONTEXT": start_method}
    with collecting() as collector:
        project = shop(hooks_file(collector.url))
        keelway(*run, cwd=project, env=env)
        check_report_of_success(collector, project)
        collector.received.clear()
        keelway(*run, "--params", "model.fail=true", cwd=project, env=env, status=1)
        check_report_of_failure(collector)


@pytest.mark.parametrize("status", [500, None])
def test_a_service_that_fails_or_hangs_does_not_fail_the_run(keelway, shop, status):
    with collecting(status) as collector:
        project = shop(hooks_file(collector.url, wait=0.3))
        result = keelway(*RUN, cwd=project)
    assert "the run contract's address" in result.output
    assert len((project / "events.jsonl").read_text().splitlines()) == 2
    assert list(project.glob("store/scores.json/*/scores.json"))


def test_events_name_the_image_the_commit_and_the_config(keelway, shop):
    project = shop("run_contract:")

    def git(*arguments):
        identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
        return subprocess.check_output(["git", *identity, *arguments], cwd=project, text=True)

    def started():
        env = {"KEELWAY_IMAGE_DIGEST": "registry.example/shop@sha256:abc"}
        lines = keelway(*RUN, cwd=project, env=env).stdout.splitlines()
        return json.loads(next(line for line in lines if "run_started" in line))

    git("init", "-q")
    git("add", "conf")
    git("commit", "-qm", "Start")
    first = started()
    assert first["image_digest"] == "sha256:abc"
    assert first["git_commit"] == git("rev-parse", "HEAD").strip()
    assert first["conf_source"] == str(project / "conf")
    (project / "conf/base/parameters.yml").write_text("model: {depth: 4, fail: false}")
    second = started()
    assert second["conf_hash"] != first["conf_hash"]
    assert second["git_commit"] == first["git_commit"] + "-dirty"


def test_a_refused_run_raises_an_alert_at_an_address_from_the_environment(keelway, shop):
    project = shop("alerts: {url_env: WEBHOOK, token_env: WEBHOOK_TOKEN, wait: 120}")
    (project / "conf/base/catalog.yml").write_text(
        "orders: {type: json.JSONDataset, filepath: elsewhere.json}"
    )
    with collecting(403) as collector:
        env = {"WEBHOOK": f"{collector.url}/made-up-path", "WEBHOOK_TOKEN": "made-up-token"}
        result = keelway(*RUN, cwd=project, env=env, status=1)
    ((_, headers, body),) = collector.received
    assert headers["Authorization"] == "Bearer made-up-token"
    assert json.loads(body)["error"] == {"node": None, "type": "TenantError"}
    assert "it answered 403" in result.output
    assert "made-up" not in result.output


def test_json_logs_are_json_to_the_last_line_and_name_the_run(keelway, shop):
    env = {"KEELWAY_LOG_FORMAT": "json", "KEELWAY_MP_CONTEXT": "spawn"}
    arguments = "--runner", "ParallelRunner", "--params", "model.fail=true"
    result = keelway(*RUN, *arguments, cwd=shop("metrics:"), env=env, status=1)
    lines = [json.loads(line) for line in result.output.splitlines()]
    measured = {line["node"]: line for line in lines if "peak_memory_bytes" in line}
    assert (measured["score"]["run_id"], measured["score"]["tenant"]) == ("nightly", "acme")
    assert any(line["level"] == "ERROR" and "ArithmeticError" in str(line) for line in lines)
    if sys.platform == "linux":
        assert measured["score"]["peak_memory_bytes"] < measured["add_up"]["peak_memory_bytes"]


@pytest.mark.parametrize(
    ("hooks", "message"),
    [
        ("alerts: {url: chat.example/hook}", "must start with http"),
        ("alerts: {url_env: 'https://chat.example/hook'}", "variable's name, not its value"),
        ("metrics: {wait: soon}", "'wait' must be"),
        ("secrets: {credentials: {db: {valut: a}}}", "Did you mean 'vault'"),
    ],
)
def test_a_wrong_option_stops_the_run_at_its_line(shop, hooks, message):
    with pytest.raises(KeelwayError, match=rf"hooks\.yml:1: .*{message}"):
        run_here(shop(hooks))


def test_a_hook_that_fails_after_the_nodes_makes_the_run_a_failed_one(shop, write_files):
    settings = """
        from keelway import hook_impl

        class Publish:
            @hook_impl
            def after_pipeline_run(self):
                raise LookupError

        HOOKS = (Publish(),)
        """
    project = write_files(shop("run_contract: {path: events}"), {"src/shop/settings.py": settings})
    with pytest.raises(LookupError):
        run_here(project)
    ended = json.loads((project / "events").read_text().splitlines()[-1])
    assert (ended["status"], ended["error"]["type"]) == ("failed", "LookupError")


def test_an_events_file_that_cannot_be_written_does_not_fail_the_run(shop, caplog):
    project = shop("run_contract: {path: conf}")
    run_here(project)
    assert "The RunContract hook could not report" in caplog.text
    assert list(project.glob("store/scores.json/*/scores.json"))


def test_a_misspelt_mlflow_metric_stops_before_the_run(tmp_path):
    hook = MLflow(tracking_uri=tmp_path.as_uri(), metrics=["scroes"])
    with pytest.raises(KeelwayError, match="Did you mean 'scores'"):
        hook.refuse_misspelt_metrics(Pipeline([Node(len, "a", "scores")]), DataCatalog())
