"""A real kube-apiserver. It validates, admits and authorises, but no pod runs."""

import json
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.services.programs import free_port, program, server

TOKEN = "made-up-admin-token"


class Cluster(NamedTuple):
    url: str
    folder: Path

    @property
    def authority(self):
        return self.folder / "certs/apiserver.crt"

    def kubectl(self, *args, input=None, succeeds=True):
        """What it printed: its answer after a success, and its complaint after a failure."""
        command = [program("kubectl", tool="kubernetes"), "--server", self.url, "--token", TOKEN]
        command += ["--kubeconfig", self.folder / "config", "--cache-dir", self.folder / "cache"]
        command += ["--certificate-authority", self.authority, *args]
        text = input and json.dumps(input)
        result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=120)
        assert succeeds in (None, result.returncode == 0), result.stdout + result.stderr
        return result.stderr if result.returncode else result.stdout

    def get(self, *args):
        return json.loads(self.kubectl("get", *args, "--output", "json"))

    def apply(self, folder):
        return self.kubectl("apply", "--recursive", "--filename", folder, "--warnings-as-errors")


@contextmanager
def running_kubernetes(folder):
    clients, peers, port = (free_port() for _ in range(3))
    store, peer = (f"http://127.0.0.1:{it}" for it in (clients, peers))
    cluster = Cluster(f"https://127.0.0.1:{port}", folder)
    subprocess.run([program("openssl"), "genrsa", "-out", folder / "sa.key", "2048"], check=True)
    (folder / "tokens.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
    (folder / "config").touch()
    etcd = f"""--data-dir etcd --unsafe-no-fsync --listen-client-urls {store}
        --advertise-client-urls {store} --listen-peer-urls {peer}
        --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"""
    api = f"""--etcd-servers {store} --bind-address 127.0.0.1 --advertise-address 127.0.0.1
        --secure-port {port} --endpoint-reconciler-type none --cert-dir certs
        --token-auth-file tokens.csv --authorization-mode RBAC --service-account-key-file sa.key
        --service-account-signing-key-file sa.key --service-account-issuer {cluster.url}
        --service-cluster-ip-range 10.96.0.0/24"""

    def start(name, flags, port):
        command = [program(name, tool="kubernetes"), *flags.split()]
        return server(command, port, folder / f"{name}.log", cwd=folder)

    with start("etcd", etcd, clients), start("kube-apiserver", api, port) as process:
        deadline = time.monotonic() + 180
        while cluster.kubectl("get", "--raw", "/readyz", succeeds=None) != "ok":
            assert time.monotonic() < deadline, (folder / "kube-apiserver.log").read_text()
            time.sleep(0.5)
        yield cluster
        # It would take seconds to drain.
        process.kill()
