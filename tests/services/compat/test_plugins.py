"""Kedro's main plugins, as PyPI has them, on Keelway's engine with real Kedro installed too."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import urllib.request

import pytest

from keelway.kedro_names import ALIAS_FOLDER
from tests.services.compat import shop
from tests.services.compat.engines import keelway_beside_kedro
from tests.services.programs import free_port, program, server

# Imported by every Python process, workers included, that has its folder on PYTHONPATH.
WATCHER = """
    import os, re, sys

    def watch(event, args):
        # Viz asks PyPI for its newest version.
        if event == "socket.getaddrinfo" and args[0] not in ("127.0.0.1", "localhost", None):
            raise OSError("these tests stay on this machine")
        file = getattr(args[0], "co_filename", "") if event == "exec" else ""
        if "shim/kedro/" in file or re.search("site-packages/kedro(_telemetry)?/", file):
            with open(os.path.join(os.path.dirname(__file__), "loaded.txt"), "a") as log:
                print(file, file=log)

    sys.addaudithook(watch)
    """


@pytest.fixture
def watched(tmp_path, write_files):
    """Variables for a command. The test fails if any of its processes loads real Kedro."""
    folder = write_files(tmp_path / "watcher", {"sitecustomize.py": WATCHER})
    path = keelway_beside_kedro().environment()["PYTHONPATH"]
    yield {"PYTHONPATH": f"{path}:{folder}", "HOME": tmp_path, "no_proxy": "*", "NO_PROXY": "*"}
    loaded = (folder / "loaded.txt").read_text().splitlines()
    assert loaded
    assert [file for file in loaded if "/compat/shim/" not in file] == []


@pytest.fixture
def make_shop(tmp_path, write_files):
    def make(*, hooks_of=(), files=None):
        root = write_files(write_files(tmp_path / "shop", shop.FILES), files or {})
        off = tuple({"kedro-viz", "kedro-mlflow", "kedro-boot", "kedro-dagster"} - set(hooks_of))
        with open(root / "src/shop/settings.py", "a") as settings:
            settings.write(f"\nDISABLE_HOOKS_FOR_PLUGINS = {off}\n")
        return root

    return make


def test_kedro_datasets_load_and_save_in_spawned_workers(make_shop, watched):
    catalog = """
        orders: {type: kedro_datasets.pandas.CSVDataset, filepath: data/orders.csv}
        clean: {type: pandas.FeatherDataset, filepath: data/clean.feather, versioned: true}
        totals: {type: kedro_datasets.yaml.YAMLDataset, filepath: data/totals.yml}
        """
    root = make_shop(files={"conf/base/catalog.yml": catalog})

    env = watched | {"KEDRO_MP_CONTEXT": "spawn"}
    keelway_beside_kedro().command("run", "-r", "ParallelRunner", cwd=root, env=env)

    assert (root / "data/totals.yml").read_text() == "Cairo: 120.6\nRiyadh: 80.0\nlabel: plain\n"
    assert len(list(root.glob("data/clean.feather/*/clean.feather"))) == 1


def test_kedro_airflow_groups_the_nodes_that_share_memory(make_shop, watched):
    root = make_shop()

    line = ["airflow", "create", "--group-by", "memory", "--pipelines", "sales"]
    keelway_beside_kedro().command(*line, cwd=root, env=watched)

    dag = (root / "airflow_dags/shop_sales_dag.py").read_text()
    compile(dag, "dag", "exec")
    assert "['large', 'add_up']" in dag.replace('"', "'")
    assert dag.count(" >> ") == 1


def test_kedro_mlflow_records_a_run_with_its_parameters_and_artifacts(make_shop, watched):
    files = {
        "conf/local/mlflow.yml": "server: {mlflow_tracking_uri: 'sqlite:///mlflow.db'}",
        "conf/local/catalog.yml": """
            totals:
              type: kedro_mlflow.io.artifacts.MlflowArtifactDataset
              dataset: {type: json.JSONDataset, filepath: data/totals.json}
            """,
    }
    root = make_shop(hooks_of=["kedro-mlflow"], files=files)

    keelway_beside_kedro().command("run", "--params=least=50", cwd=root, env=watched)

    store = sqlite3.connect(root / "mlflow.db")
    assert store.execute("select status from runs").fetchall() == [("FINISHED",)]
    assert ("least", "50") in store.execute("select key, value from params").fetchall()
    store.close()
    (artifact,) = root.glob("mlruns/**/totals.json")
    assert json.loads(artifact.read_text())["Riyadh"] == 80


def test_kedro_viz_records_a_run_and_shows_the_graph_in_a_browser(make_shop, watched, tmp_path):
    root, engine = make_shop(hooks_of=["kedro-viz"]), keelway_beside_kedro()
    # Viz refuses the ports from 49152 on.
    port = next(port for port in iter(free_port, None) if port < 49152)
    engine.command("run", cwd=root, env=watched)
    line = ["setsid", engine.python, "-m", "keelway", "viz", "run", "--no-browser", "--port", port]

    with server(line, port, tmp_path / "log", cwd=root, env=engine.environment(watched)) as viz:
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/run-status") as response:
                assert json.load(response)["pipeline"]["status"] == "success"
            page = rendered(f"http://127.0.0.1:{port}/", tmp_path)
        finally:
            os.killpg(viz.pid, signal.SIGTERM)  # The server is a child of the command.

    assert "pipeline-node--task" in page
    assert "add_up" in page


def test_kedro_viz_builds_a_static_site(make_shop, watched):
    chart = "totals: {type: plotly.PlotlyDataset, filepath: a.json, plotly_args: {type: bar}}"
    root = make_shop(files={"conf/local/catalog.yml": chart})

    keelway_beside_kedro().command("viz", "build", cwd=root, env=watched)

    graph = json.loads((root / "build/api/main").read_text())
    tasks = {node["name"] for node in graph["nodes"] if node["type"] == "task"}
    assert tasks == {"tidy", "large", "add_up", "write"}
    # By which it picks an icon.
    assert "plotly.plotly_dataset.PlotlyDataset" in [
        it.get("dataset_type") for it in graph["nodes"]
    ]


BOOT = """
from kedro_boot.app.booter import boot_project
from kedro_boot.framework.compiler.specs import CompilationSpec

spec = CompilationSpec(parameters=["least"], outputs=["totals"])
session = boot_project(".", {"tags": ["money"]}, [spec])
for least in (100, 50):
    print("cities", *session.run(parameters={"least": least}, itertime_params={"name": least}))
"""


def test_kedro_boot_leaves_a_run_alone_and_serves_many_from_one_session(make_shop, watched):
    entry = "totals: {type: json.JSONDataset, filepath: 'data/${itertime_params:name,all}.json'}"
    root, engine = make_shop(hooks_of=["kedro-boot"]), keelway_beside_kedro()

    engine.command("run", cwd=root, env=watched)
    engine.command("boot", "run", "--params", "day=monday", cwd=root, env=watched)
    (root / "conf/local/catalog.yml").write_text(entry)
    drop_hooks(root)
    aliased = watched | {"PYTHONPATH": f"{ALIAS_FOLDER}:{watched['PYTHONPATH']}"}
    output = engine.script("-c", BOOT, cwd=root, env=aliased).stdout

    assert sorted(os.listdir(root / "data/reports"))[1:3] == ["latest", "monday"]
    assert "cities label Cairo\n" in output
    assert json.loads((root / "data/50.json").read_text())["Riyadh"] == 80


DAGSTER = """
import dagster
from kedro_dagster import KedroProjectTranslator

location = KedroProjectTranslator(env="local").to_dagster()
definitions = dagster.Definitions(
    assets=list(location.named_assets.values()),
    jobs=list(location.named_jobs.values()),
    resources=location.named_resources | {"io_manager": dagster.mem_io_manager},
)
assert definitions.resolve_job_def("local__sales").execute_in_process().success
"""


def test_kedro_dagster_runs_a_pipeline_as_a_job(make_shop, watched):
    files = {
        "conf/local/dagster.yml": "jobs: {sales: {pipeline: {pipeline_name: sales}}}",
        "conf/local/catalog.yml": "totals: {type: json.JSONDataset, filepath: data/totals.json}",
    }
    root = make_shop(files=files)
    # Dagster's config cannot hold a dataclass.
    nodes = root / "src/shop/pipelines/sales/__init__.py"
    plain = nodes.read_text().replace(
        "rounding: Rounding):", "rounding):\n    rounding = Rounding(**rounding)"
    )
    nodes.write_text(plain)
    drop_hooks(root)
    env = watched | {"PYTHONPATH": f"{ALIAS_FOLDER}:{watched['PYTHONPATH']}"}

    keelway_beside_kedro().script(
        "-c", DAGSTER, cwd=root, env=env | {"DAGSTER_DISABLE_TELEMETRY": 1}
    )

    assert json.loads((root / "data/totals.json").read_text())["Riyadh"] == 80


def test_the_report_finds_every_tested_plugin_served(make_shop):
    output = keelway_beside_kedro().command("compat", "report", cwd=make_shop()).stdout

    served = re.findall(r"kedro-(\w+) \S+: served", output)
    assert served == ["airflow", "boot", "dagster", "datasets", "mlflow", "viz"]


def drop_hooks(root):
    """The shop's hooks read `run_result`. kedro-dagster passes none, and kedro-boot its session."""
    with open(root / "src/shop/settings.py", "a") as settings:
        settings.write("HOOKS = ()")


def rendered(url, tmp_path):
    browser = [
        program("chromium"),
        "--headless",
        "--no-sandbox",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        f"--user-data-dir={tmp_path / 'browser'}",
        "--virtual-time-budget=20000",
        "--dump-dom",
    ]
    return subprocess.run([*browser, url], capture_output=True, text=True, timeout=300).stdout
