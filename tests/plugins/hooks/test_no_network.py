"""A run is watched through Python's audit events, in every process that it starts."""

import os

import pytest

from tests.plugins.hooks.reported_project import RUN, SHOP, collecting

WATCH = """
    import os, sys

    def watch(event, arguments):
        is_lookup = event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
        is_traffic = event in ("socket.connect", "socket.sendto", "socket.bind")
        if is_lookup or (is_traffic and isinstance(arguments[1], tuple)):
            with open(os.environ["NETWORK_LOG"], "a") as log:
                print(event, file=log)
            raise OSError("the network is watched")

    sys.addaudithook(watch)
    """
ALL_WITHOUT_ADDRESSES = "{run_contract, metrics, alerts, openlineage, mlflow, secrets}"


@pytest.fixture
def network_use(tmp_path, write_files, keelway):
    def run(hooks, *arguments):
        files = {"watch/sitecustomize.py": WATCH, "network.log": "", "conf/base/hooks.yml": hooks}
        project = write_files(tmp_path, SHOP | files)
        env = {
            "PYTHONPATH": os.pathsep.join([str(project / "watch"), os.getenv("PYTHONPATH", "")]),
            "NETWORK_LOG": project / "network.log",
            "KEELWAY_MP_CONTEXT": "spawn",
            "MLFLOW_TRACKING_URI": "",
        }
        keelway(*RUN, *arguments, cwd=project, env=env)
        return (project / "network.log").read_text().split()

    return run


def test_a_default_run_opens_no_network_connection(network_use):
    assert network_use("") == []


def test_hooks_without_addresses_open_none_either(network_use):
    assert network_use(ALL_WITHOUT_ADDRESSES, "--runner", "ParallelRunner") == []


def test_the_watch_sees_a_hook_that_has_an_address(network_use):
    with collecting() as collector:
        assert network_use(f"run_contract: {{url: '{collector.url}', wait: 120}}")
