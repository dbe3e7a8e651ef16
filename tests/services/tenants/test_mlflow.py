import os

import pytest

from keelway.session.run.runners import build_runner
from tests.framework.tenancy.projects import run_here
from tests.plugins.hooks.reported_project import RUN, SHOP, collecting

RUNNERS = ["SequentialRunner", "ThreadRunner", "ParallelRunner", "DaskRunner"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    from mlflow import MlflowClient

    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        client = MlflowClient(f"sqlite:///{folder}/runs.db")
        client.search_experiments()
    return client


def recorded(store, experiment):
    (run,) = store.search_runs([store.get_experiment_by_name(experiment).experiment_id])
    return run


def shop(write_files, folder, options):
    return write_files(folder, SHOP | {"conf/base/hooks.yml": f"mlflow: {{{options}}}"})


@pytest.mark.parametrize("runner", RUNNERS)
def test_used_parameters_and_named_metrics_reach_mlflow(
    write_files, tmp_path, store, runner, monkeypatch
):
    project = shop(write_files, tmp_path, f"experiment: {runner}, metrics: [scores], wait: 200")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.tracking_uri)
    monkeypatch.setenv("KEELWAY_MP_CONTEXT", "spawn")
    run_here(project, runner=build_runner(runner, {}))
    run = recorded(store, runner)
    assert (run.info.status, run.info.run_name) == ("FINISHED", "nightly")
    assert run.data.params == {"model.depth": "3", "model.fail": "False", "model.api_key": "***"}
    assert run.data.metrics == {"scores.total": 3, "scores.fit.r2": 0.75}
    assert run.data.tags["keelway.tenant"] == "acme"


def test_a_failed_run_does_not_take_an_earlier_runs_metrics(write_files, tmp_path, store):
    project = shop(
        write_files, tmp_path, f"tracking_uri: '{store.tracking_uri}', metrics: scores, wait: 200"
    )
    write_files(project, {"store/scores.json/2020-01-01T00.00.00.000Z/scores.json": '{"r2": 1}'})
    with pytest.raises(ArithmeticError):
        run_here(project, model={"fail": True})
    run = recorded(store, "shop/acme")
    assert (run.info.status, run.data.metrics) == ("FAILED", {})


def test_a_server_that_hangs_does_not_hold_the_run(keelway, write_files, tmp_path):
    with collecting(None) as server:
        project = shop(write_files, tmp_path, f"tracking_uri: '{server.url}', wait: 1")
        assert "MLflow did not answer within 1 s" in keelway(*RUN, cwd=project).output
