import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from keelway.server import create_http_server
from tests.framework.server.served import bearer, ended, hold, make_project, submit, until

BETA = "beta: {storage: [data/beta]}\n"
CELL = "someone@customer.example"


@pytest.fixture(scope="module")
def served(write_files, tmp_path_factory):
    project = make_project(write_files, tmp_path_factory.mktemp("served"), "${tenant:root}")
    with TestClient(
        create_http_server(project, tenants=project / "tenants.yml", workers=2)
    ) as client:
        yield project, client


@pytest.fixture
def tenant(served, request):
    """Writes the tenants file with a new tenant `t11`, and gives its headers."""
    project, _ = served

    def enter(more="", storage=request.node.name):
        entry = f"t11: {{storage: ['data/{storage}'], {more}}}"
        (project / "tenants.yml").write_text(BETA + entry)
        return bearer(project, "t11")

    return enter


def test_a_token_ends_with_its_tenant_and_a_new_one_of_that_name_starts_clean(served, tenant):
    (project, client), old = served, tenant()
    url = submit(client, old)
    ended(client, url, old)

    (project / "tenants.yml").write_text(BETA)
    answers = client.get("/runs", headers=old), client.post("/run", json={}, headers=old)
    assert [(it.status_code, "beta" in it.text) for it in answers] == [(401, False)] * 2

    new = tenant(storage="another-customer")
    assert client.post("/run", json={}, headers=old).status_code == 401
    assert client.get("/runs", headers=new).json() == {"runs": []}
    assert client.get(f"{url}/logs", headers=new).status_code == 404


def test_a_run_that_waited_does_not_work_on_the_next_customers_data(served, tenant, tmp_path):
    (project, client), old = served, tenant("max_runs: 1")
    hold(client, tmp_path / "gate", old)
    waiting = submit(client, old)

    tenant(storage="next-customer")
    (tmp_path / "gate").touch()

    log = project / f".keelway/server/logs/{waiting.rpartition('/')[2]}.log"
    until(lambda: log.exists() and "does not allow" in log.read_text())
    assert not (project / "data/next-customer").exists()


def test_a_fault_in_the_file_names_no_other_tenant_to_a_caller(served, tenant, caplog):
    (project, client), headers = served, tenant(storage="shared/t11")
    path = project / "tenants.yml"
    path.write_text(path.read_text().replace("data/beta", "data/shared"))

    url = submit(client, headers)
    texts = [str(ended(client, url, headers)), client.get(f"{url}/logs", headers=headers).text]
    texts.append(client.get("/snapshot", headers=headers).text)
    path.write_text("beta: {}")
    broken = client.get("/runs", headers=headers)

    assert all("log says why" in text and "beta" not in text for text in [*texts, broken.text])
    assert broken.status_code == 503
    assert "the storage of 'beta'" in caplog.text


def test_max_runs_leaves_a_worker_for_the_others(served, tenant, tmp_path):
    (project, client), busy = served, tenant("max_runs: 1")
    beta = bearer(project, "beta")
    hold(client, tmp_path / "gate", busy)
    second = submit(client, busy, name="second")

    assert ended(client, submit(client, beta), beta)["status"] == "succeeded"
    assert client.get(second, headers=busy).json()["status"] == "queued"
    (tmp_path / "gate").touch()
    assert ended(client, second, busy)["status"] == "succeeded"


def test_after_offboarding_a_quoted_cell_is_in_no_file(served, tenant, keelway):
    (project, client), headers, beta = served, tenant(), bearer(served[0], "beta")
    assert CELL in ended(client, submit(client, headers, cell=CELL), headers)["error"]["message"]
    kept = submit(client, beta)
    ended(client, kept, beta)
    (project / "tenants.yml").write_text(BETA)
    (project / "error_hook").unlink()
    shutil.rmtree(project / ".keelway/tenants/t11")

    def holders():
        # In another process, since closing a file here would drop the server's SQLite locks.
        command = ["grep", "-rlF", CELL, "."]
        return subprocess.run(command, cwd=project, capture_output=True, text=True).stdout

    assert "server.db-wal" in holders()
    assert ".log" in holders()
    keelway("tenant", "offboard", "t11", "--confirm", "t11", "--tenants=tenants.yml", cwd=project)

    assert holders() == ""
    assert client.get(f"{kept}/logs", headers=beta).text
    assert ended(client, submit(client, beta), beta)["status"] == "succeeded"


def test_tokens_of_the_last_release_stay_with_tenants_that_are_still_there(
    write_files, tmp_path, released_source
):
    project = make_project(write_files, tmp_path, "${tenant:root}")
    script = (
        "import pathlib; from keelway.server.database import Database\n"
        "from keelway.server.ledger import Ledger; from keelway.server.tokens import Tokens\n"
        "database = Database(pathlib.Path('.keelway')); ledger = Ledger(database)\n"
        "ledger.end(ledger.add('beta', {}), 'succeeded', None)\n"
        "print(Tokens(database).create('acme'), Tokens(database).create('beta'))"
    )
    env = os.environ | {"PYTHONPATH": str(released_source / "framework")}
    made = subprocess.check_output([sys.executable, "-c", script], cwd=project, env=env, text=True)
    acme, beta = ({"Authorization": f"Bearer {token}"} for token in made.split())
    with closing(sqlite3.connect(project / ".keelway/server/server.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
    (project / "tenants.yml").write_text(BETA)

    with TestClient(create_http_server(project, tenants=project / "tenants.yml")) as client:
        assert len(client.get("/runs", headers=beta).json()["runs"]) == 1
        (project / "tenants.yml").write_text(BETA + "acme: {storage: [data/new]}")
        assert client.get("/runs", headers=acme).status_code == 401
