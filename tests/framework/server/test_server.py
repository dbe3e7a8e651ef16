import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from keelway.errors import KeelwayError
from keelway.server import create_http_server
from tests.framework.server.served import bearer, command, ended, hold, make_project, submit, until


@pytest.fixture
def fresh(write_files, tmp_path):
    return make_project(write_files, tmp_path)


@pytest.fixture(scope="module")
def project(write_files, tmp_path_factory):
    return make_project(write_files, tmp_path_factory.mktemp("open"))


@pytest.fixture(scope="module")
def client(project):
    with TestClient(create_http_server(project, workers=2, no_auth=True)) as started:
        yield started


@pytest.fixture(scope="module")
def shared(write_files, tmp_path_factory):
    """A server with one worker and two tenants: its folder, its client and their headers."""
    project = make_project(write_files, tmp_path_factory.mktemp("tenants"), "${tenant:root}")
    app = create_http_server(project, tenants=project / "tenants.yml", workers=1, queue_size=3)

    @app.get("/added")
    def added():
        return "hello"

    with TestClient(app) as client:
        yield project, client, bearer(project, "acme"), bearer(project, "beta")


def test_health_and_run_answer_with_kedros_bodies(client):
    assert client.get("/health").json() == {"status": "healthy", "kedro_version": "1.7.0"}

    success = client.post("/run", json={}).json()
    failure = client.post("/run", json={"params": {"parts": 0}})

    assert (list(success), success["status"]) == (["status", "run_id", "duration_ms"], "success")
    assert (failure.status_code, failure.json()["status"]) == (200, "failure")
    assert failure.json()["error"] == {"type": "ZeroDivisionError", "message": "division by zero"}


def test_a_snapshot_has_kedros_body_and_follows_parameters(client):
    snapshot = client.get("/snapshot", params={"params": "name=x"}).json()

    assert list(snapshot) == ["status", "metadata", "pipelines", "datasets", "parameters"]
    assert snapshot["pipelines"][0]["nodes"][0]["func_name"] == "work"
    assert snapshot["datasets"]["result"]["filepath"] == "data/x.json"
    assert list(client.get("/snapshot", params={"params": "x"}).json()) == ["status", "error"]


def test_runs_share_neither_parameters_nor_module_state(client, project):
    names = [f"n{number}" for number in range(8)]

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: client.post("/run", json={"params": {"name": n}}), names))

    assert len({answer.json()["run_id"] for answer in answers}) == len(names)
    for name in names:
        assert json.loads((project / f"data/{name}.json").read_text())["seen"] == [name]


def test_the_server_outlives_a_crashed_run_and_a_killed_parent(client, project):
    crashed = client.post("/run", json={"params": {"crash": True}}).json()
    assert "killed by signal 9" in crashed["error"]["message"]
    assert client.post("/run", json={}).json()["status"] == "success"

    os.kill(json.loads((project / "data/result.json").read_text())["parent"], signal.SIGKILL)

    until(lambda: client.post("/run", json={}).json()["status"] == "success")


def test_logs_and_status_show_the_failure_and_no_secret(client, project):
    url = submit(client, parts=0, password="hunter22")

    state = ended(client, url)
    log = client.get(f"{url}/logs")

    assert (state["status"], state["request"]["params"]["password"]) == ("failed", "***")
    assert "working with ***" in log.text
    assert "pipeline_registry.py" in log.text
    assert "hunter22" not in log.text
    assert client.get(f"{url}/logs", params={"offset": log.headers["Next-Offset"]}).text == ""


def test_cancelling_stops_a_run_and_fires_its_error_hook(client, project, tmp_path):
    url = hold(client, tmp_path / "gate")

    assert client.post(f"{url}/cancel").status_code == 202

    assert ended(client, url)["status"] == "cancelled"
    assert "Terminated" in (project / "error_hook").read_text()
    assert client.post(f"{url}/cancel").status_code == 409


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"params": {"kind": "pickle.PickleDataset"}}, "would choose a class"),
        ({"runner": "os.system"}, "RUNNER_MODULE_ALLOWLIST"),
        ({"runner": "Task"}, "Task"),
        ({"pipeline_names": ["absent"]}, "absent"),
    ],
)
def test_a_request_cannot_choose_a_class(client, body, message):
    assert message in client.post("/run", json=body).json()["error"]["message"]


@pytest.mark.parametrize("params", ["kind=pickle.PickleDataset", "name='${globals:x,y}'"])
def test_a_snapshot_cannot_choose_a_class_or_reach_a_resolver(client, params):
    assert client.get("/snapshot", params={"params": params}).json()["status"] == "failure"


@pytest.mark.parametrize("runner", ["ThreadRunner", "kedro.runner.ParallelRunner"])
def test_a_request_may_name_one_of_the_frameworks_runners(client, runner):
    assert client.post("/run", json={"runner": runner}).json()["status"] == "success"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"params": {"a": [{"b": "${oc.env:HOME}"}]}}', 422),
        ('{"env": "prod"}', 422),
        ('{"tags": ["\\ud800"]}', 422),
        ('{"params": {"a": NaN}}', 422),
        ('{"params": {"a": ' + "[" * 40 + "]" * 40 + "}}", 422),
        ("[" * 100_000, 400),
        ('{"params": {"a": "' + "x" * 2**20 + '"}}', 413),
    ],
    ids=["resolver", "env", "surrogate", "nan", "deep", "deeper", "large"],
)
def test_a_bad_body_is_refused(client, body, status):
    answer = client.post("/runs", content=body, headers={"Content-Type": "application/json"})

    assert answer.status_code == status


@pytest.mark.parametrize(
    ("peer", "name", "status"),
    [
        ("127.0.0.1", "localhost", 200),
        ("192.0.2.1", "localhost", 403),
        ("127.0.0.1", "a.example", 403),
    ],
)
def test_without_tokens_only_this_machine_is_served(client, peer, name, status):
    other = TestClient(client.app, f"http://{name}:8000", client=(peer, 5000))

    assert other.get("/runs").status_code == status


def test_no_auth_is_refused_beyond_loopback(fresh):
    assert "loopback only" in command(fresh, "start", "--no-auth", "--host", "192.0.2.1", status=1)


@pytest.mark.parametrize("path", ["/runs", "/snapshot", "/added"])
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer kw_guess"}])
def test_a_request_without_a_valid_token_is_refused(shared, path, headers):
    assert shared[1].get(path, headers=headers).status_code == 401


def test_a_tenant_sees_and_writes_only_its_own(shared):
    project, client, acme, beta = shared
    url = submit(client, acme, name="mine")
    stray = submit(client, acme, name="../beta/theirs")

    assert ended(client, url, acme)["status"] == "succeeded"
    assert (project / "data/acme/mine.json").exists()
    assert "would lead out of" in ended(client, stray, acme)["error"]["message"]
    assert client.get(url, headers=beta).status_code == 404
    assert client.get(f"{url}/logs", headers=beta).status_code == 404
    assert client.post(f"{url}/cancel", headers=beta).status_code == 404
    assert "acme" not in client.get("/runs", headers=beta).text
    assert (
        "acme" not in client.get("/snapshot", headers=beta).json()["datasets"]["result"]["filepath"]
    )
    assert client.get("/runs", headers=bearer(project)).status_code == 403
    page = {"before": stray.rpartition("/")[2], "limit": 1}
    (earlier,) = client.get("/runs", params=page, headers=acme).json()["runs"]
    assert url.endswith(earlier["run_id"])


def test_a_full_queue_refuses_only_its_own_tenant_and_the_other_goes_first(shared, tmp_path):
    _, client, acme, beta = shared
    hold(client, tmp_path / "gate", acme)
    first, _, withdrawn = (submit(client, acme) for _ in range(3))

    refused = client.post("/runs", json={}, headers=acme)
    latecomer = submit(client, beta)
    cancelled = client.post(f"{withdrawn}/cancel", headers=acme).json()
    (tmp_path / "gate").touch()

    assert refused.status_code == 429
    assert int(refused.headers["Retry-After"]) >= 1
    assert (cancelled["status"], cancelled["started_at"]) == ("cancelled", None)
    assert ended(client, latecomer, beta)["started_at"] < ended(client, first, acme)["started_at"]


def test_a_token_is_stored_hashed_and_revoking_the_last_leaves_the_server_shut(fresh):
    headers = bearer(fresh)
    _, token_id, secret = headers["Authorization"].split("_")

    with TestClient(create_http_server(fresh)) as client:
        assert client.get("/runs", headers=headers).status_code == 200
        command(fresh, "token", "revoke", token_id)
        assert client.get("/runs", headers=headers).status_code == 401
        assert client.get("/runs").status_code == 401

    assert "revoked" in command(fresh, "token", "list")
    stored = b"".join(path.read_bytes() for path in fresh.glob(".keelway/server/server.db*"))
    assert token_id.encode() in stored
    assert secret.encode() not in stored


def test_a_new_server_makes_a_token_and_shows_it_once(fresh, capsys):
    with TestClient(create_http_server(fresh)) as client:
        headers = {"Authorization": f"Bearer {capsys.readouterr().out.split()[-1]}"}
        assert client.get("/runs").status_code == client.post("/run", json={}).status_code == 401
        assert client.get("/runs", headers=headers).status_code == 200
    with TestClient(create_http_server(fresh)) as client:
        assert client.get("/runs", headers=headers).status_code == 200
    assert "kw_" not in capsys.readouterr().out


def test_no_auth_is_refused_with_tenants(fresh):
    with_tenants = command(fresh, "start", "--no-auth", "--tenants", "tenants.yml", status=1)
    assert "tells tenants apart" in with_tenants


def test_a_request_that_a_proxy_passes_on_needs_a_token(client):
    assert client.get("/runs", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403


def test_a_value_in_a_request_stays_inside_its_path(client, project):
    answer = client.post("/run", json={"params": {"name": "../planted"}}).json()
    assert "would lead out of the fixed part" in answer["error"]["message"]
    assert not (project / "planted.json").exists()


def test_a_run_is_stopped_at_the_time_limit(fresh):
    with TestClient(create_http_server(fresh, time_limit=0.3, no_auth=True)) as client:
        assert ended(client, submit(client, gate=str(fresh / "never")))["status"] == "timed_out"


def test_after_a_restart_queued_runs_go_on_and_interrupted_ones_say_so(fresh):
    with TestClient(create_http_server(fresh, workers=1, no_auth=True)) as client:
        going = hold(client, fresh / "gate")
        waiting = submit(client, name="later")

    with TestClient(create_http_server(fresh, workers=1, no_auth=True)) as client:
        assert ended(client, going)["status"] == "interrupted"
        assert ended(client, waiting)["status"] == "succeeded"
    assert (fresh / "data/later.json").exists()


def test_a_second_server_on_the_same_state_is_refused(client, project):
    with (
        pytest.raises(KeelwayError, match="Another server"),
        TestClient(create_http_server(project)),
    ):
        pass


def test_a_sound_project_is_ready(client, shared):
    assert client.get("/ready").json() == shared[1].get("/ready").json() == {"status": "ready"}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("src/*/pipeline_registry.py", "import absent"),
        ("conf/base/catalog.yml", "result: [absent"),
        ("conf/base/catalog.yml", "result: {type: absent.Dataset}"),
    ],
)
def test_a_broken_project_is_healthy_but_not_ready(fresh, caplog, file, text):
    next(fresh.glob(file)).write_text(text)

    with TestClient(create_http_server(fresh)) as client:
        assert client.get("/health").status_code == 200
        answer = client.get("/ready")

    assert (answer.status_code, answer.json()) == (503, {"status": "broken"})
    assert "not ready" in caplog.text


def test_runs_that_share_an_intermediate_wait_and_others_do_not(write_files, tmp_path):
    fresh = make_project(write_files, tmp_path, "${tenant:root}")
    [registry] = fresh.glob("src/*/pipeline_registry.py")
    steps = """node(lambda it: [it["day"]], "parameters", "between", name="a"),
        node(lambda _, it: work(it), ["between", "parameters"], "paused", name="b"),
        node(lambda day, _: day, ["between", "paused"], "result", name="c")"""
    one = 'node(work, "parameters", "result", name="work")'
    registry.write_text(registry.read_text().replace(one, steps))
    with (fresh / "conf/base/catalog.yml").open("a") as catalog:
        catalog.write(
            "between: {type: json.JSONDataset, filepath: 'data/acme/by_${runtime_params:by,1}'}"
        )
    gate = tmp_path / "gate"

    app = create_http_server(fresh, workers=3, tenants=fresh / "tenants.yml")
    with TestClient(app, headers=bearer(fresh, "acme")) as client:
        monday = submit(client, day="Monday", name="monday", gate=str(gate))
        until(gate.with_suffix(".pid").exists)
        tuesday = submit(client, day="Tuesday", name="tuesday")
        until(lambda: "Waiting for run" in client.get(f"{tuesday}/logs").text)
        assert ended(client, submit(client, day="Any", by=2))["status"] == "succeeded"
        gate.touch()
        assert {ended(client, run)["status"] for run in (monday, tuesday)} == {"succeeded"}

    for day in ("Monday", "Tuesday"):
        assert json.loads((fresh / f"data/acme/{day.lower()}.json").read_text()) == [day]
