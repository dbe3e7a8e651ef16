import hashlib
import secrets
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import boto3
import pytest
from moto.server import ThreadedMotoServer

from keelway.errors import KeelwayError
from keelway_plugins.hooks.secrets import Secrets
from tests.framework.tenancy.projects import project_files
from tests.plugins.hooks.reported_project import collecting, hooks_file
from tests.services.tenants.vault_server import TOKEN, post, running_vault

# Nothing in its shape or in its key's name marks it as a secret.
PHRASE = f"horse{secrets.token_hex(8)}"
PROJECT = project_files(
    "ledger",
    """
    import hashlib
    import logging

    from keelway import Node, Pipeline
    from keelway.io import AbstractDataset

    class Careless(AbstractDataset):
        def __init__(self, credentials, fail):
            self._phrase, self._fail = credentials["phrase"], fail

        def load(self):
            logging.getLogger("ledger").warning("Connecting with %s", self._phrase)
            if self._fail == "load":
                raise ConnectionError(f"{self._phrase} was not accepted")
            return self._phrase

        def save(self, data): ...

        def _describe(self):
            return {"phrase": self._phrase}

    def digest(phrase, fail):
        if fail == "node":
            raise ValueError(f"cannot use {phrase}")
        return hashlib.sha256(phrase.encode()).hexdigest()

    def register_pipelines():
        return {
            "__default__": Pipeline([Node(digest, ["ledger", "params:fail"], "proof")]),
            "other": Pipeline([Node(len, "unused", "size")]),
        }
    """,
    catalog="""
        ledger:
          type: ledger.pipeline_registry.Careless
          credentials: bank
          fail: ${runtime_params:fail,never}
        unused: {type: ledger.pipeline_registry.Careless, credentials: missing, fail: never}
        proof: {type: text.TextDataset, filepath: proof.txt}
        """,
    parameters="fail: never",
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    with running_vault(tmp_path_factory.mktemp("vault"), {"phrase": PHRASE}) as client:
        yield client


@pytest.fixture
def vault(root):
    return {"VAULT_ADDR": str(root.base_url), "VAULT_TOKEN": TOKEN}


@pytest.fixture
def ledger(tmp_path, write_files):
    def write(bank="{vault: secret/data/bank}", more=""):
        hooks = f"""{more}
        secrets: {{credentials: {{bank: {bank}, missing: {{vault: secret/missing}}}}}}
        """
        return write_files(tmp_path, PROJECT | {"conf/base/hooks.yml": hooks})

    return write


def has_proof(project):
    return (project / "proof.txt").read_text() == hashlib.sha256(PHRASE.encode()).hexdigest()


@pytest.mark.parametrize(
    ("runner", "fail", "log_format"),
    [
        ("SequentialRunner", "never", "json"),
        ("SequentialRunner", "load", ""),
        ("ThreadRunner", "node", "json"),
        ("ParallelRunner", "load", "json"),
        ("DaskRunner", "node", ""),
    ],
)
def test_a_secret_reaches_its_dataset_and_no_output(
    keelway, ledger, vault, runner, fail, log_format
):
    env = vault | {"KEELWAY_MP_CONTEXT": "spawn", "KEELWAY_LOG_FORMAT": log_format}
    with collecting() as collector:
        project = ledger(more=hooks_file(collector.url))
        arguments = "--runner", runner, "--params", f"fail={fail}"
        result = keelway("run", *arguments, cwd=project, env=env, status=int(fail != "never"))
    assert "Connecting with ***" in result.output
    if fail == "never":
        assert has_proof(project)
    else:
        assert {"load": "*** was not accepted", "node": "cannot use ***"}[fail] in result.output
    stored = [path.read_bytes() for path in project.rglob("*") if path.is_file()]
    sent = [body for *_, body in collector.received]
    assert sent
    assert any(content.startswith(b"SQLite") for content in stored)
    for content in [result.output.encode(), *stored, *sent]:
        assert PHRASE.encode() not in content
        assert TOKEN.encode() not in content


def test_a_secret_that_cannot_be_had_stops_only_the_run_that_needs_it(keelway, ledger, vault):
    output = keelway("run", "--pipelines", "other", cwd=ledger(), env=vault, status=1).output
    assert "Credentials 'missing' cannot be fetched: Vault answered 404" in output
    wrong = vault | {"VAULT_TOKEN": "made-up-and-wrong"}
    assert "Vault answered 403" in keelway("run", cwd=ledger(), env=wrong, status=1).output


def test_secrets_manager_gives_objects_and_plain_texts(keelway, ledger):
    aws = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    aws.start()
    try:
        url = f"http://127.0.0.1:{aws.get_host_and_port()[1]}"
        session = boto3.Session("made-up", "made-up", region_name="eu-west-1")
        manager = session.client("secretsmanager", endpoint_url=url)
        manager.create_secret(Name="object", SecretString=f'{{"phrase": "{PHRASE}"}}')
        arn = manager.create_secret(Name="plain", SecretString=PHRASE)["ARN"]
        env = {"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b"}
        for bank in ["{aws: object, region: eu-west-1}", f"{{aws: '{arn}', as: phrase}}"]:
            project = ledger(bank)
            assert PHRASE not in keelway("run", cwd=project, env=env).output
            assert has_proof(project)
            (project / "proof.txt").unlink()
        output = keelway("run", cwd=ledger(f"{{aws: '{arn}'}}"), env=env, status=1).output
        assert "is not a JSON object" in output
        assert PHRASE not in output
    finally:
        aws.stop()


def credentials(address, **options):
    context = SimpleNamespace(credentials={})
    blocks = {name: {"vault": "secret/data/bank"} for name in ("first", "second", "third")}
    Secrets(blocks, str(address), **options).after_context_created(context)
    return context.credentials


def test_an_approle_logs_in_once_and_again_when_its_token_has_ended(root, monkeypatch):
    post(root, "sys/auth/jobs", type="approle")
    post(root, "auth/jobs/role/ledger", role_id="ledger", policies="reader", secret_id_num_uses=2)
    secret_id = post(root, "auth/jobs/role/ledger/secret-id")["data"]["secret_id"]
    monkeypatch.setenv("VAULT_SECRET_ID", secret_id)
    options = {"vault_role_id": "ledger", "vault_auth_path": "jobs"}
    blocks = credentials(root.base_url, **options)

    assert blocks["first"] == blocks["second"] == {"phrase": PHRASE}
    post(root, "sys/leases/revoke-prefix/auth/jobs")
    assert blocks["third"] == {"phrase": PHRASE}

    with pytest.raises(KeelwayError, match="refused the login at auth/jobs: invalid") as error:
        credentials(root.base_url, **options)["first"]
    assert secret_id not in str(error.value)


def test_the_token_of_vault_login_is_used_and_a_standby_is_followed(root, tmp_path, monkeypatch):
    class Standby(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(307)
            self.send_header("Location", str(root.base_url.join(self.path)))
            self.end_headers()

    monkeypatch.delenv("VAULT_TOKEN", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(KeelwayError, match="Run `vault login`"):
        credentials(root.base_url)["first"]
    (tmp_path / ".vault-token").write_text(TOKEN)

    with HTTPServer(("127.0.0.1", 0), Standby) as standby:
        threading.Thread(target=standby.handle_request, daemon=True).start()
        assert credentials(f"http://127.0.0.1:{standby.server_port}")["first"] == {"phrase": PHRASE}
