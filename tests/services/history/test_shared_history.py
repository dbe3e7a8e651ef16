"""History in a real PostgreSQL."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial

import pytest

from keelway.errors import SessionError
from keelway.history import connection
from keelway.history.database import HistoryError
from keelway.history.opening import open_store
from keelway.history.records import Scope, Step
from keelway.session.run import resumption
from tests.framework.running.forking import Forking
from tests.framework.running.history_contract import (
    CATALOG,
    RETRY,
    HistoryContract,
    listed,
    with_history,
    with_tenants,
)
from tests.framework.running.projects import Demo
from tests.services.postgresql_server import PASSWORD, execute, running_postgresql
from tests.services.programs import free_port
from tests.services.tenants.minio_server import running_minio

NODES = "src/demo/nodes.py"
UNTIL_RELEASED = "range(6000):", "iter(lambda: os.path.exists(f'wait_{name}'), False):"


@pytest.fixture(scope="module")
def server():
    with running_postgresql() as it:
        yield it


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as it:
        it.s3.create_bucket(Bucket="data")
        yield it


@pytest.fixture
def address(server, monkeypatch):
    monkeypatch.setenv("KEELWAY_HISTORY", url := server.new_database())
    return url


@pytest.fixture(scope="module")
def forking(tmp_path_factory):
    runs = Forking(tmp_path_factory.mktemp("forked"), also="keelway.history.postgresql")
    yield runs
    runs.close()


@pytest.fixture
def demo(tmp_path, forking, address, write_files):
    return Demo(tmp_path / "demo", with_history(forking, address), write_files)


class TestPostgreSQL(HistoryContract):
    pass


def test_a_killed_run_is_retried_in_an_empty_folder_on_another_host(demo, minio, address, tmp_path):
    entries = """
        _file: &file {type: json.JSONDataset, versioned: true}
        raw: {type: json.JSONDataset, filepath: "s3://data/raw.json"}
        cleaned: {<<: *file, filepath: "s3://data/${runtime_params:to}/cleaned.json"}
        report: {<<: *file, filepath: "s3://data/${runtime_params:to}/report.json"}
        counted:
          type: text.TextDataset
          filepath: s3://data/${runtime_params:to}/counted.txt
          save_args: {mode: a}
        """
    demo.write({CATALOG: entries})
    demo.edit(NODES, "len(raw)", "str(len(raw))")
    minio.write("data", "raw.json", "[1, -5, 2]")
    shutil.rmtree(demo.root / "data")
    fresh = shutil.copytree(demo.root, tmp_path / "elsewhere/app")
    aws, flags = minio.environment, (*RETRY, "--params", "to=retried")

    def outputs(prefix):
        keys = [it["Key"] for it in minio.s3.list_objects(Bucket="data", Prefix=prefix)["Contents"]]
        return [(key.rpartition("/")[2], minio.read("data", key)) for key in keys]

    demo("run", "--params", "to=clean", env=aws)
    demo.write({"die_report": ""})
    demo("run", *flags, env=aws, status=-9)
    # Its process cannot be asked from here, and its heartbeat lapses in 4 seconds.
    elsewhere = "host = 'pod-7', process = 'x 1', heartbeat = extract(epoch FROM now()) - 16"
    execute(address, f"UPDATE keelway.attempts SET {elsewhere} WHERE run_id = 'job-1'")
    output = demo("run", *flags, cwd=fresh, env=aws | {"HOSTNAME": "pod-8"}).output
    assert "alive on pod-7" in output
    assert re.findall(r"Running (\S+)", output) == ["total", "report"]
    assert outputs("retried") == outputs("clean")
    run = listed(demo)[0]
    assert [it["status"] for it in run["attempts"]] == ["killed", "succeeded"]
    assert run["datasets"]["loaded"]["raw"] == {"rows": 3, "bytes": 10}
    assert not list(tmp_path.rglob("history.db"))

    demo("run", "--run-id", "bad", "--params", "to=retried,model.scale=0", cwd=fresh, env=aws)
    assert "Cannot take back counted" in demo("runs", "rollback", "bad", env=aws).output
    reports = [json.loads(text) for name, text in outputs("retried") if name == "report.json"]
    assert [it["total"] for it in reports] == [6, 0, 6]


def test_a_large_input_that_came_with_the_code_is_the_same_in_another_folder(demo, tmp_path):
    demo.write({"data/raw.json": "[1, 2]" + " " * (17 << 20), "fail_report": ""})
    demo("run", *RETRY, status=1)
    (demo.root / "fail_report").unlink()
    copy = shutil.copytree(demo.root, tmp_path / "copy")
    assert demo.ran(*RETRY, cwd=copy) == ["report", "total"]


def test_a_retry_never_starts_beside_an_attempt_that_is_alive(demo, monkeypatch):
    monkeypatch.setattr(resumption, "LAPSE_SECONDS", 0)
    demo.write({"wait_total": ""})
    alive = demo.start(*RETRY)
    try:
        with own_store(demo) as store:
            [attempt] = store.attempts_of("job-1")
            with pytest.raises(SessionError, match="still going"):
                resumption.unfinished_attempt(store, "job-1", attempt.details.selection)
    finally:
        alive.kill()
        alive.communicate()


def test_fifty_runs_that_start_at_once_on_an_empty_database_are_all_recorded(
    demo, forking, address
):
    assert listed(demo) == []
    assert execute(address, "SELECT 1 FROM pg_namespace WHERE nspname = 'keelway'") == []
    start = partial(forking.start, cwd=demo.root, env={"KEELWAY_HISTORY": address})
    for log in [start("run", "--pipelines", "side") for _ in range(50)]:
        forking.result(log, 0)
    assert [it["status"] for it in listed(demo, "--limit", 99)] == ["succeeded"] * 50


def test_projects_and_environments_do_not_see_each_others_runs(demo, tmp_path):
    demo.write({"conf/prod/parameters.yml": "alpha: 2", "fail_report": ""})
    assert "--env prod" in demo("run", "--env", "prod", "--run-id", "x", status=1).output
    (demo.root / "fail_report").unlink()
    assert listed(demo, "--env", "local") == []
    assert "environment" in demo("run", "--resume", "x", status=1).output
    assert demo.ran("--resume", "x", "--env", "prod") == ["report", "total"]
    assert demo.ran("--stale-only") == ["clean", "count", "report", "total"]
    assert len(listed(demo, env={"KEELWAY_ENV": "prod"})) == 1
    with open_store(tmp_path, Scope("other"), writes=False) as store:
        assert store.recent_runs() == []


def test_a_command_without_an_environment_does_not_pass_over_those_of_production(demo):
    tenants = with_tenants(demo, "new", "acme")
    demo.write({"conf/prod/parameters.yml": "alpha: 2", "fail_report": ""})
    demo("run", "--tenant", "acme", "--env", "prod", env=tenants, status=1)
    for line in "tenant status", "runs report", "run --all-tenants --resume":
        assert "Give --env prod" in demo(*line.split(), env=tenants, status=1).output
    assert "1 failing" in demo("tenant", "status", "-e", "prod", env=tenants, status=1).output


def test_another_machine_resumes_the_tenants_whose_turn_never_came(demo, tmp_path):
    tenants = with_tenants(demo, "acme", "globex")
    demo.edit(NODES, *UNTIL_RELEASED)
    demo.write({"wait_report": ""})
    command = [sys.executable, "-m", "keelway", "run", "--all-tenants", "--jobs", "1"]
    with subprocess.Popen(command, cwd=demo.root, env=os.environ | tenants) as process:
        while not (tmp_path / "acme/cleaned.json").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.terminate()
    (demo.root / "wait_report").unlink()
    shutil.rmtree(demo.root / ".keelway")
    assert "2 succeeded" in demo("run", "--all-tenants", "--resume", env=tenants).output
    assert (tmp_path / "globex/report.json").exists()


def test_a_crash_of_the_server_during_a_run_loses_nothing(demo, server):
    demo.edit(NODES, *UNTIL_RELEASED)
    demo.write({"wait_total": ""})
    process = demo.start()
    server.stop()
    try:
        (demo.root / "wait_total").unlink()
        waiting = next(line for line in process.stdout if "Waiting for the run history" in line)
    finally:
        server.start()
    assert PASSWORD not in waiting + process.communicate()[0]
    assert process.returncode == 0
    run = json.loads(demo("runs", "show", "--json").output)
    assert [[it["status"] for it in node["tries"]] for node in run["nodes"]] == [["finished"]] * 4
    assert run["status"] == "succeeded"


@pytest.mark.parametrize("waits", [True, False])
def test_a_write_whose_answer_is_lost_is_kept_once(demo, server, address, monkeypatch, waits):
    def carry(source, target, marked):
        with suppress(OSError), source, target:
            while data := source.recv(1 << 16):
                if marked and b"INSERT 0 1" in data and lose.is_set():
                    lose.clear()
                    target.shutdown(socket.SHUT_RDWR)
                    return
                target.sendall(data)

    def relay():
        for _ in range(2):
            client, upstream = (
                door.accept()[0],
                socket.create_connection(("127.0.0.1", server.port)),
            )
            for ends in (client, upstream, False), (upstream, client, True):
                threading.Thread(target=carry, args=ends, daemon=True).start()

    demo("run", "--run-id", "x", "--pipelines", "side")
    lose = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as door:
        threading.Thread(target=relay, daemon=True).start()
        monkeypatch.setenv(
            "KEELWAY_HISTORY", address.replace(f":{server.port}/", f":{door.getsockname()[1]}/")
        )
        with own_store(demo, writes=True) as store:
            step = Step(store.attempts_of("x")[0].id, "more", "", "finished")
            lose.set()
            with store.batch(waits=waits):
                store.add_steps([step])
            assert [step.name for step in store.steps_of("x")] == ["count", "more"]
            assert not lose.is_set()


def test_a_long_outage_is_an_error(demo, server, address, monkeypatch):
    monkeypatch.setattr(connection, "OUTAGE_SECONDS", 0.3)
    name = address.rpartition("/")[2]
    with own_store(demo, writes=True) as store:
        execute(server.url, f"DROP DATABASE {name} WITH (FORCE)")
        with pytest.raises(HistoryError, match="has been away"):
            store.recent_runs()


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("postgresql://ada:s3cr3t-w0rd@127.0.0.1:{closed}/db", "cannot be reached"),
        ("postgres://ada:s3cr3t-w0rd@127.0.0.1:{port}/postgres", "authentication failed"),
        (
            "postgresql://ada@127.0.0.1:{port}/postgres?password=s3cr3t-w0rd",
            "authentication failed",
        ),
        ("postgresql://ada:s3cr3t@w0rd@127.0.0.1:{port}/postgres", "%40"),
        ("postgresql://ada:s3cr3t/w0rd@127.0.0.1:{port}/postgres", "%2F"),
        ("postgresql://ada:s3cr3t%w0rd@127.0.0.1:{port}/postgres", "%25"),
        ("mysql://ada:s3cr3t-w0rd@127.0.0.1:{port}/postgres", "must look like"),
    ],
)
def test_a_database_that_cannot_be_reached_stops_the_run_first(demo, server, template, cause):
    variables = {"KEELWAY_HISTORY": template.format(port=server.port, closed=free_port())}
    output = demo("run", env=variables, status=1).output
    assert cause in output
    assert not re.search("s3cr3t|w0rd|Traceback", output)
    assert os.listdir(demo.root / "data") == ["raw.json"]


def test_a_newer_format_is_left_alone(demo, address):
    demo("run")
    execute(address, "UPDATE keelway.format SET version = 3")
    assert "A newer Keelway" in demo("run", status=1).output


def test_an_erased_tenant_is_in_no_table_or_its_files(demo, server, address, tmp_path):
    tenants = with_tenants(demo, "acme", "acme2")
    demo.edit(NODES, "{name} went wrong", "{os.environ['CELL']}")
    demo.write({"fail_report": ""})
    for name in "acme", "acme2":
        demo("run", "--tenant", name, env=tenants | {"CELL": f"{name}@customer.example"}, status=1)

    def stored():
        execute(address, "CHECKPOINT")
        [(number,)] = execute(
            address, "SELECT oid FROM pg_database WHERE datname = current_database()"
        )
        return b"".join(it.read_bytes() for it in (server.folder / f"data/base/{number}").iterdir())

    assert b"acme@customer" in stored()
    with open_store(tmp_path, Scope("demo", "acme"), writes=True) as store:
        assert store.rows_of_tenant()["attempts"] == 1
        store.erase_tenant()
        assert store.rows_of_tenant() == {}
    assert not re.search(rb"acme@customer|acme/", stored())
    assert "acme2@customer" in listed(demo, "--tenant", "acme2", env=tenants)[0]["error"]


def own_store(demo, *, writes=False):
    return open_store(demo.root / ".keelway", Scope("demo"), writes=writes)
