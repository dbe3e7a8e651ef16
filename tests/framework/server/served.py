"""A project to serve, and the steps that tests take with its server."""

import itertools
import time

import pytest
from click.testing import CliRunner

from keelway.cli.main import cli

REGISTRY = """
    import os, pathlib, time
    from keelway import Pipeline, node

    seen = []

    def work(parameters):
        seen.append(parameters.get("name"))
        print("working with", parameters.get("password"))
        if "gate" in parameters:
            pathlib.Path(parameters["gate"] + ".new").write_text(str(os.getpid()))
            os.rename(parameters["gate"] + ".new", parameters["gate"] + ".pid")
            while not os.path.exists(parameters["gate"]):
                time.sleep(0.01)
        if "cell" in parameters:
            raise ValueError(f"not a number: {parameters['cell']}")
        if "crash" in parameters:
            os.kill(os.getpid(), 9)
        return {"seen": seen, "share": 1 / parameters["parts"], "parent": os.getppid()}

    def register_pipelines():
        return {"__default__": Pipeline([node(work, "parameters", "result", name="work")])}
"""
SETTINGS = """
    import pathlib
    from keelway import hook_impl

    class Witness:
        @hook_impl
        def on_pipeline_error(self, error):
            pathlib.Path(__file__).parents[2].joinpath("error_hook").write_text(repr(error))

    HOOKS = (Witness(),)
"""
CATALOG = """
    result:
      type: ${runtime_params:kind,json.JSONDataset}
      filepath: ROOT/${runtime_params:name,result}.json
"""
numbers = itertools.count()


def make_project(write_files, folder, root="data"):
    package = f"served{next(numbers)}"
    files = {
        "pyproject.toml": f"[tool.keelway]\npackage_name = '{package}'",
        f"src/{package}/__init__.py": "",
        f"src/{package}/settings.py": SETTINGS,
        f"src/{package}/pipeline_registry.py": REGISTRY,
        "conf/base/catalog.yml": CATALOG.replace("ROOT", root),
        "conf/base/parameters.yml": "parts: 2",
        "tenants.yml": "acme: {storage: [data/acme]}\nbeta: {storage: [data/beta]}",
    }
    return write_files(folder, files)


def command(project, *args, status=0):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project)
        result = CliRunner().invoke(cli, ["server", *args], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output.strip()


def bearer(project, tenant=None):
    options = ["--tenant", tenant, "--tenants", "tenants.yml"] if tenant else []
    return {"Authorization": f"Bearer {command(project, 'token', 'create', *options)}"}


def until(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def submit(client, headers=None, **params):
    answer = client.post("/runs", json={"params": params}, headers=headers)
    assert answer.status_code == 202, answer.text
    return answer.headers["Location"]


def ended(client, url, headers=None):
    until(lambda: client.get(url, headers=headers).json()["ended_at"])
    return client.get(url, headers=headers).json()


def hold(client, gate, headers=None):
    """Start a run that goes on until the file `gate` exists."""
    url = submit(client, headers, gate=str(gate))
    until(gate.with_suffix(".pid").exists)
    return url
