import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import pytest
from distributed import Client

from tests.framework.running.forking import Forking
from tests.framework.running.key_model import KeyModel
from tests.framework.running.model import Model
from tests.services.programs import free_port, server
from tests.services.tenants.minio_server import REGION, running_minio

REGISTRY = """
    import os, pathlib, threading, time
    from keelway import Pipeline, node

    ROOT = pathlib.Path(__file__).parents[2]

    def note(*words):
        with open(ROOT / "events", "a") as file:
            print(*words, file=file)

    def kill_dask_worker_once():
        if not (ROOT / "killed").exists():
            (ROOT / "killed").touch()
            os.kill(os.getppid(), 9)
            time.sleep(60)

    def wait_for(name):
        while not (ROOT / name).exists():
            time.sleep(0.02)

    class Traced:
        def __init__(self, value):
            self.value = value

        def __setstate__(self, state):
            vars(self).update(state)
            note("unpickled-in", os.getpid())

    {nodes}
"""
SETTINGS = """
    import os
    from keelway import hook_impl
    from .pipeline_registry import note

    class Witness:
        @hook_impl
        def before_pipeline_run(self):
            note("driver", os.getpid())

        @hook_impl
        def after_node_run(self, node):
            note("ran", node.name)

        @hook_impl
        def on_node_error(self, node, error):
            note("failed", node.name, type(error).__name__)

    HOOKS = (Witness(),)
"""
CATALOG = """
    "{name}_out": {type: json.JSONDataset, filepath: "data/{name}.json"}
"""
ON_MINIO = {
    "tenants.yml": f"""
        acme:
          region: {REGION}
          storage: [s3://acme]
          role_arn: arn:aws:iam::123456789012:role/acme
    """,
    # `departures` is left in memory, and so is lost with the worker that holds it.
    "conf/base/catalog.yml": """
        flights:
          type: pandas.CSVDataset
          filepath: ${tenant:root}/flights.csv
          validator: flights.schemas.Flights
        airlines:
          type: pandas.CSVDataset
          filepath: ${tenant:root}/airlines.csv
        carrier_totals:
          type: pandas.ParquetDataset
          filepath: ${tenant:root}/${runtime_params:folder}/totals.parquet
        carrier_delays:
          type: pandas.CSVDataset
          filepath: ${tenant:root}/${runtime_params:folder}/report.csv
        delay_chart:
          type: matplotlib.MatplotlibDataset
          filepath: ${tenant:root}/${runtime_params:folder}/chart.png
    """,
    "src/flights/settings.py": """
        import os, pathlib, time
        import boto3, botocore
        from keelway import hook_impl

        ROOT = pathlib.Path(__file__).parents[2]

        class Trouble:
            @hook_impl
            def before_node_run(self, node):
                try:
                    boto3.client("s3").list_objects_v2(Bucket="other")
                    answer = "allowed"
                except botocore.exceptions.ClientError as error:
                    answer = error.response["Error"]["Code"]
                with open(ROOT / "events", "a") as file:
                    print("other-bucket", answer, file=file)
                if node.name == "total_by_carrier" and (ROOT / "kill").exists():
                    (ROOT / "kill").unlink()
                    os.kill(os.getppid(), 9)
                    time.sleep(60)

        HOOKS = (Trouble(),)
    """,
}


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as store:
        for bucket in ("acme", "other"):
            store.s3.create_bucket(Bucket=bucket)
        yield store


@pytest.fixture(scope="module")
def address(tmp_path_factory, minio):
    """A scheduler and two workers, whose nannies replace them when they are killed."""
    folder, port = tmp_path_factory.mktemp("dask"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(
            server([*dask, "scheduler", "--port", port, *local], port, folder / "scheduler.log")
        )
        workers = [*dask, "worker", address, "--nworkers", 2, "--nthreads", 1, *local]
        stack.enter_context(
            server(workers, port, folder / "workers.log", cwd=folder, env=minio.environment)
        )
        yield address


@pytest.fixture
def cluster(address):
    with Client(address, set_as_default=False, timeout=120) as client:
        client.wait_for_workers(2, timeout=180)
        yield client


@pytest.fixture
def on_dask(cluster, address):
    return ["--runner", "DaskRunner", "--runner-params", f"address={address}"]


@pytest.fixture
def project(tmp_path, write_files):
    def write(nodes, catalog=CATALOG):
        files = {
            "pyproject.toml": "[tool.keelway]\npackage_name = 'spread'",
            "src/spread/__init__.py": "",
            "src/spread/settings.py": SETTINGS,
            "src/spread/pipeline_registry.py": REGISTRY.format(nodes=nodes.replace("\n    ", "\n")),
            "conf/base/catalog.yml": catalog,
        }
        return write_files(tmp_path, files)

    return write


def events(folder, kind):
    lines = (folder / "events").read_text().splitlines() if (folder / "events").exists() else []
    return [line.partition(" ")[2] for line in lines if line.startswith(f"{kind} ")]


def until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_flights_on_minio_gives_the_local_report_also_when_a_worker_is_killed(
    keelway, flights, write_files, minio, on_dask, local_report
):
    for name in ("flights", "airlines"):
        minio.write("acme", f"{name}.csv", (flights / f"data/01_raw/{name}.csv").read_text())
    write_files(flights, ON_MINIO)
    run = ["run", *on_dask, "--tenants", "tenants.yml", "--tenant", "acme"]

    keelway(*run, "--params", "folder=calm", cwd=flights, env=minio.environment)
    (flights / "kill").touch()
    keelway(*run, "--params", "folder=killed", cwd=flights, env=minio.environment)

    assert not (flights / "kill").exists()
    for folder in ("calm", "killed"):
        assert minio.read("acme", f"{folder}/report.csv").encode() == local_report
    assert set(events(flights, "other-bucket")) == {"AccessDenied"}

    minio.write(
        "acme", "flights.csv", minio.read("acme", "flights.csv").replace(",EWR,", ",XXX,", 1)
    )
    output = keelway(
        *run, "--params", "folder=bad", cwd=flights, env=minio.environment, status=1
    ).output
    assert "XXX" in output
    assert "select_departures" in output


def test_memory_data_moves_between_workers_and_never_through_the_driver(keelway, project, on_dask):
    folder = project("""
        def side(mine, other):
            def read(item):
                note("worker", os.getppid())
                (ROOT / mine).touch()
                wait_for(other)
                return item.value
            return node(read, mine, f"{mine}_out", name=mine)

        def register_pipelines():
            OUTPUTS = ["left", "right", "large"]
            make = node(lambda: (Traced(1), Traced(2), bytes(100_000)), None, OUTPUTS, name="make")
            return {"__default__": Pipeline([make, side("left", "right"), side("right", "left")])}
    """)

    keelway("run", *on_dask, cwd=folder)

    assert [json.loads((folder / f"data/{n}.json").read_text()) for n in ("left", "right")] == [
        1,
        2,
    ]
    assert len(set(events(folder, "worker"))) == 2
    assert len(set(events(folder, "unpickled-in"))) == 2
    assert not set(events(folder, "driver")) & set(events(folder, "unpickled-in"))
    assert sorted(events(folder, "ran")) == ["left", "make", "right"]


def test_a_failure_names_its_node_and_resume_and_stale_only_see_edited_code(
    keelway, project, on_dask, cluster
):
    nodes = """
        def first(): return 6
        def second(number): return number // 0

        def register_pipelines():
            return {"__default__": Pipeline([
                node(first, None, "a_out", name="first"),
                node(second, "a_out", "b_out", name="second"),
            ])}
    """
    folder = project(nodes)

    output = keelway("run", *on_dask, cwd=folder, status=1).output
    assert "Node second failed" in output
    assert "return number // 0" in output
    assert events(folder, "failed") == ["second ZeroDivisionError"]

    project(nodes.replace("// 0", "// 2 + 0"))
    keelway("run", "--resume", cwd=folder)
    assert json.loads((folder / "data/b.json").read_text()) == 3
    assert events(folder, "ran") == ["first", "second"]

    keelway("run", "--stale-only", *on_dask, cwd=folder)
    (folder / "events").unlink()
    project(nodes.replace("// 0", "// 3"))
    keelway("run", "--stale-only", *on_dask, cwd=folder)
    assert json.loads((folder / "data/b.json").read_text()) == 2
    assert events(folder, "ran") == ["second"]
    until(lambda: not cluster.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))


def test_lost_memory_data_is_made_again_by_a_node_that_had_saved_a_version(
    keelway, project, on_dask
):
    nodes = """
        def double(number):
            kill_dask_worker_once()
            return len(number) // 10_000

        def register_pipelines():
            return {"__default__": Pipeline([
                node(lambda: (bytes(80_000), 5), None, ["number", "kept"], name="make"),
                node(double, "number", "b_out", name="double"),
            ])}
    """
    versioned = "    kept: {type: json.JSONDataset, filepath: data/kept.json, versioned: true}\n"
    folder = project(nodes, CATALOG + versioned)

    keelway("run", *on_dask, cwd=folder)

    assert (folder / "killed").exists()
    assert json.loads((folder / "data/b.json").read_text()) == 8
    assert len(os.listdir(folder / "data/kept.json")) == 1


def test_bad_rows_are_set_aside_once_for_readers_on_two_workers(keelway, project, on_dask):
    nodes = """
        from pydantic import BaseModel, PositiveInt

        class Row(BaseModel):
            n: PositiveInt

        def register_pipelines():
            return {"__default__": Pipeline([
                node(len, "rows", "a_out", name="a"),
                node(len, "rows", "b_out", name="b"),
            ])}
    """
    entries = """
    bad: {type: json.JSONDataset, filepath: data/bad.json, versioned: true}
    rows:
      type: MemoryDataset
      data: [{n: 1}, {n: -1}]
      validator: {class: spread.pipeline_registry.Row, quarantine: bad}
    """
    folder = project(nodes, CATALOG + entries)

    keelway("run", *on_dask, cwd=folder)

    assert [json.loads((folder / f"data/{n}.json").read_text()) for n in "ab"] == [1, 1]
    [saved] = (folder / "data/bad.json").glob("*/bad.json")
    assert [row["n"] for row in json.loads(saved.read_text())] == [-1]


def test_a_node_that_appends_is_not_repeated_when_its_worker_dies(keelway, project, on_dask):
    nodes = """
        from keelway.io import AbstractDataset

        class Appending(AbstractDataset):
            def load(self): ...
            def _describe(self): return {}
            def save(self, data):
                note("row", data)
                kill_dask_worker_once()

        def register_pipelines():
            return {"__default__": Pipeline([node(lambda: 1, None, "rows", name="append")])}
    """
    folder = project(nodes, "rows: {type: spread.pipeline_registry.Appending}")

    output = keelway("run", *on_dask, cwd=folder, status=1).output

    assert "node append, which is not safe to repeat: 'rows'" in output
    assert events(folder, "row") == ["1"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_node_stops_when_its_driver_does(project, on_dask, stop):
    folder = project("""
        def linger():
            note("started", 1)
            wait_for("never")

        def register_pipelines():
            return {"__default__": Pipeline([node(linger, None, "a_out", name="linger")])}
    """)

    with subprocess.Popen([sys.executable, "-m", "keelway", "run", *on_dask], cwd=folder) as driver:
        try:
            until(lambda: events(folder, "started"))
        finally:
            driver.send_signal(stop)

    until(lambda: events(folder, "failed") == ["linger Terminated"])


def test_without_an_address_a_cluster_starts_here_and_a_crash_names_its_node(keelway, project):
    folder = project("""
        def register_pipelines():
            return {"__default__": Pipeline([
                node(lambda: 1, None, "a_out", name="sound"),
                node(lambda _: os.kill(os.getpid(), 9), "a_out", "b_out", name="crash"),
            ])}
    """)

    output = keelway("run", "--runner", "DaskRunner", cwd=folder, status=1).output

    assert json.loads((folder / "data/a.json").read_text()) == 1
    assert "killed by signal 9 while it ran node crash" in output
    assert events(folder, "failed") == ["crash RunError"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("KEELWAY_TEST_DASK_SEEDS", "2"))))
def test_whatever_happens_the_outputs_are_a_clean_runs_or_it_says_why(seed, tmp_path, on_dask):
    with closing(Forking(tmp_path)) as forking:
        Model(seed, tmp_path / "project", forking, [on_dask]).live(events=4)


@pytest.mark.parametrize("seed", range(int(os.environ.get("KEELWAY_TEST_DASK_SEEDS", "1"))))
def test_whatever_happens_to_keys_the_outputs_are_a_clean_runs(seed, tmp_path, on_dask):
    with closing(Forking(tmp_path)) as forking:
        KeyModel(seed, tmp_path / "project", forking, [on_dask]).live(events=3)
