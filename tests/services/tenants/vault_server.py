"""A real Vault, in its development mode."""

import time
from contextlib import contextmanager

import httpx

from tests.services.programs import free_port, program, server

TOKEN = "made-up-vault-token"


@contextmanager
def running_vault(home, bank):
    """Gives a client with the root token. `bank` is stored as secret/data/bank."""
    port = free_port()
    command = [program("vault", tool="vault"), "server", "-dev", "-dev-no-store-token"]
    command += [f"-dev-listen-address=127.0.0.1:{port}", f"-dev-root-token-id={TOKEN}"]
    access = {"base_url": f"http://127.0.0.1:{port}", "headers": {"X-Vault-Token": TOKEN}}
    with (
        server(command, port, home / "log", env={"CHECKPOINT_DISABLE": "1", "HOME": str(home)}),
        httpx.Client(**access, timeout=60) as root,
    ):
        # Vault listens before it has unsealed and mounted its store.
        deadline = time.monotonic() + 180
        while not root.post("/v1/secret/data/bank", json={"data": bank}).is_success:
            assert time.monotonic() < deadline
            time.sleep(0.2)
        reader = {"policy": 'path "secret/data/*" { capabilities = ["read"] }'}
        root.put("/v1/sys/policies/acl/reader", json=reader).raise_for_status()
        yield root


def post(root, path, **body):
    answer = root.post(f"/v1/{path}", json=body)
    assert answer.is_success, answer.text
    return answer.content and answer.json()
