import json
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from keelway.cli.main import cli
from tests.framework.tenancy.many import SHOP
from tests.framework.tenancy.projects import run_here

TENANTS = """
    a: {storage: [data/a], labels: {ring: canary, plan: gold}, params: {model: {name: new}}}
    b: {storage: [data/b], labels: {ring: canary}, late_after: 26h}
    c: {storage: [data/c]}
"""


@pytest.fixture
def shop(write_files, tmp_path, monkeypatch, keelway):
    """Three tenants with an order each. `ask` is a command in this process, `run` the program."""
    orders = {f"data/{name}/orders.json": str(number) for number, name in enumerate("abc", 1)}
    write_files(tmp_path, SHOP | orders | {"tenants.yml": TENANTS})
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEELWAY_TENANTS", str(tmp_path / "tenants.yml"))

    def ask(*args, status=0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "path", list(sys.path))
            result = CliRunner().invoke(cli, args, catch_exceptions=False)
        for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
            del sys.modules[name]
        assert result.exit_code == status, result.output
        return result.output

    return SimpleNamespace(
        path=tmp_path,
        ask=ask,
        run=lambda *args, status=0: keelway(*args, cwd=tmp_path, status=status).output,
        run_here=lambda tenant, *pipeline, **params: run_here(
            tmp_path, *pipeline, tenant=tenant, run_id=None, **params
        ),
        write=lambda files: write_files(tmp_path, files),
        bills=lambda name: [
            json.loads(path.read_text())
            for path in sorted(tmp_path.glob(f"data/{name}/bill.json/*/bill.json"))
        ],
    )
