"""`keelway server start` itself, on a socket."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.framework.server.test_server import bearer, ended, hold, make_project, submit, until
from tests.services.programs import free_port, server


@pytest.fixture
def project(write_files, tmp_path):
    return make_project(write_files, tmp_path, "${tenant:root}")


@pytest.fixture
def client():
    with httpx.Client(
        base_url=f"http://127.0.0.1:{free_port()}", timeout=300, trust_env=False
    ) as made:
        yield made


def serving(project, client, *options):
    port = client.base_url.port
    command = [sys.executable, "-m", "keelway", "server", "start", "--tenants", "tenants.yml"]
    return server([*command, "--port", port, *options], port, project / "log", cwd=project)


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_500_requests_from_two_tenants_all_write_their_own_output(project, client):
    headers = {tenant: bearer(project, tenant) for tenant in ("acme", "beta")}
    requests = [(tenant, number) for number in range(1, 251) for tenant in headers]

    def parts(tenant, number):
        return number if tenant == "acme" else -number

    def ask(request):
        tenant, number = request
        body = {"params": {"name": f"n{number}", "parts": parts(*request)}}
        return client.post("/run", json=body, headers=headers[tenant]).json()

    with serving(project, client, "--workers", 8), ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, requests))
        acmes_run = f"/runs/{answers[0]['run_id']}"
        assert client.get(acmes_run, headers=headers["acme"]).status_code == 200
        assert client.get(acmes_run, headers=headers["beta"]).status_code == 404
        assert client.get(acmes_run).status_code == 401

    assert [answer for answer in answers if answer["status"] != "success"] == []
    assert len({answer["run_id"] for answer in answers}) == 500
    for tenant, number in requests:
        written = json.loads((project / f"data/{tenant}/n{number}.json").read_text())
        assert (written["seen"], written["share"]) == ([f"n{number}"], 1 / parts(tenant, number))


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(project, client):
    token = bearer(project, "acme")["Authorization"]
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance,ignored_auth"

    with serving(project, client):
        result = subprocess.run(
            [
                *(
                    sys.executable,
                    "-m",
                    "schemathesis.cli",
                    "run",
                    f"{client.base_url}/openapi.json",
                ),
                *("--header", f"Authorization: {token}", "--checks", checks),
                *("--max-examples", "25", "--seed", "1", "--suppress-health-check", "all"),
                *("--phases", "coverage,fuzzing", "--request-timeout", "120"),
            ],
            cwd=project,
            env=os.environ | {"NO_PROXY": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=900,
        )

    assert result.returncode == 0, result.stdout + result.stderr
    assert "Tested: 9" in result.stdout


def test_a_killed_server_takes_its_runs_along_and_the_next_goes_on(project, client):
    acme = bearer(project, "acme")
    with serving(project, client, "--workers", 1) as process:
        going = hold(client, project / "gate", acme)
        waiting = submit(client, acme, name="later")
        process.kill()
    until(lambda: not is_alive((project / "gate.pid").read_text()))

    with serving(project, client):
        assert ended(client, going, acme)["status"] == "interrupted"
        assert ended(client, waiting, acme)["status"] == "succeeded"


def test_on_sigterm_a_client_that_waits_hears_that_its_run_was_interrupted(project, client):
    acme, body = bearer(project, "acme"), {"params": {"gate": str(project / "gate")}}

    with ThreadPoolExecutor(1) as pool, serving(project, client):
        answer = pool.submit(client.post, "/run", json=body, headers=acme)
        until((project / "gate.pid").exists)

    assert answer.result().json()["error"]["type"] == "Interrupted"


def test_with_reload_a_run_sees_an_edit(project, client):
    acme, registry = bearer(project, "acme"), next(project.glob("src/*/pipeline_registry.py"))

    with serving(project, client, "--reload"):
        client.post("/run", json={}, headers=acme)
        registry.write_text(registry.read_text().replace("1 / parameters", "100 / parameters"))
        client.post("/run", json={}, headers=acme)

    assert json.loads((project / "data/acme/result.json").read_text())["share"] == 50
