import json
import os
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest

from tests.services.programs import program

IMAGE = "registry.example.com/data/flights@sha256:" + "ab" * 32
BUILD_POD = """
import datetime, json, runpy, sys, types
from kubernetes.client import ApiClient

dag = runpy.run_path(sys.argv[1])["dag"]
task = dag.get_task("name_carriers")
# The hook would look for a cluster.
task.hook = types.SimpleNamespace(is_in_cluster=False, get_namespace=lambda: None)
moment = datetime.datetime(2026, 3, 1, 5, tzinfo=datetime.timezone.utc)
run = types.SimpleNamespace(dag_id=dag.dag_id, run_id="nightly", run_after=moment)
ti = types.SimpleNamespace(dag_id=dag.dag_id, task_id=task.task_id, map_index=-1, try_number=1)
pod = task.build_pod_request_obj({"dag_run": run, "dag": dag, "ti": ti, "run_id": "nightly"})
print(json.dumps(ApiClient().sanitize_for_serialization(pod)))
"""
DATE_OPTIONS = """
import json, runpy, sys, types, pendulum
from airflow.serialization.encoders import coerce_to_core_timetable

module = runpy.run_path(sys.argv[1])
timetable = coerce_to_core_timetable(module["dag"].timetable)
start, end = timetable.infer_manual_data_interval(run_after=pendulum.datetime(2013, 4, 2))
run = types.SimpleNamespace(logical_date=start, data_interval_start=start, data_interval_end=end)
print(json.dumps(module["date_options"](run)))
"""


@pytest.fixture
def in_airflow(flights, tmp_path):
    programs = Path(program("airflow", tool="airflow")).parent
    env = os.environ | {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__DAGS_FOLDER": str(flights / "deploy/airflow"),
        "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "600",
    }

    def run(name, *args):
        result = subprocess.run(
            [programs / name, *args], env=env, capture_output=True, text=True, timeout=900
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def test_a_dag_writes_the_local_report_under_one_run_id_and_version_despite_a_retry(
    keelway, flights, write_files, in_airflow, local_report
):
    write_files(
        flights,
        {
            "conf/base/deploy.yml": """
                schedule: 0 5 * * *
                retries: 1
                retry_delay: 0
                date_params: {day: ds}
            """,
            "conf/local/catalog.yml": """
                departures:
                  type: pandas.ParquetDataset
                  filepath: data/departures.parquet
                  versioned: true
                carrier_totals:
                  type: pandas.ParquetDataset
                  filepath: data/totals.parquet
                  versioned: true
            """,
            "src/flights/settings.py": """
                from pathlib import Path
                from keelway import hook_impl

                class FailsOnceAfterSaving:
                    @hook_impl
                    def before_pipeline_run(self, run_params):
                        with open("runs.txt", "a") as file:
                            print(run_params["run_id"], run_params["runtime_params"], file=file)

                    @hook_impl
                    def after_dataset_saved(self):
                        if not Path("failed").exists():
                            Path("failed").touch()
                            raise OSError("flaky")

                HOOKS = (FailsOnceAfterSaving(),)
            """,
        },
    )
    note = "{{ 1 + 1 }} $(touch injected)"
    keelway("deploy", "airflow", "--group-by", "node", f"--params=note='{note}'", cwd=flights)

    in_airflow("airflow", "db", "migrate")
    in_airflow("airflow", "dags", "test", "flights", "2013-03-01T05:00:00Z")

    assert (flights / "data/08_reporting/carrier_delays.csv").read_bytes() == local_report
    attempts = (flights / "runs.txt").read_text().splitlines()
    assert len(attempts) == 5
    assert len(set(attempts)) == 1
    assert attempts[0].startswith("flights.manual__")
    assert note in attempts[0]
    assert "'day': '2013-03-01'" in attempts[0]
    (version,) = os.listdir(flights / "data/departures.parquet")
    assert os.listdir(flights / "data/totals.parquet") == [version]


def test_a_monthly_run_gets_its_month_in_its_own_time_zone(keelway, flights, in_airflow):
    (flights / "src/flights/pipeline_registry.py").write_text(
        "from keelway import Node, Pipeline\n"
        "def register_pipelines():\n"
        "    return {'__default__': Pipeline([Node(len, 'days', 'sizes', each='days')])}"
    )
    (flights / "conf/base/deploy.yml").write_text(
        "schedule: '@monthly'\ntimezone: Europe/Berlin\ninterval_partitions: true\n"
        "date_params: {day: ds, window.until: data_interval_end}"
    )
    keelway("deploy", "airflow", cwd=flights)

    printed = in_airflow("python", "-c", DATE_OPTIONS, flights / "deploy/airflow/flights.py")

    assert json.loads(printed.splitlines()[-1]) == [
        "--params=day=2013-03-01",
        "--params=window.until=2013-04-01T00:00:00+02:00",
        "--partitions=2013-03-01..2013-03-31",
    ]


def test_the_pod_operator_builds_a_valid_pod_from_the_dag(keelway, flights, in_airflow):
    options = ["--run-in", "pods", "--image", IMAGE, "--volume", "data=flights"]
    keelway("deploy", "airflow", *options, cwd=flights)

    printed = in_airflow("python", "-c", BUILD_POD, flights / "deploy/airflow/flights.py")

    pod = json.loads(printed.splitlines()[-1])
    kubernetes_validate.validate(pod, kubernetes_validate.utils.latest_version(), strict=True)
    (container,) = pod["spec"]["containers"]
    assert container["image"] == IMAGE
    assert container["args"] == [
        *("keelway", "run", "--nodes=name_carriers"),
        *("--run-id=flights.nightly", "--save-version=2026-03-01T05.00.00.000Z"),
        "--resume-if-failed",
    ]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert (pod["metadata"]["namespace"], pod["spec"]["serviceAccountName"]) == ("flights",) * 2
    assert pod["metadata"]["labels"]["app.kubernetes.io/name"] == "flights"
