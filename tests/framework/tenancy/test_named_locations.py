"""Places that an entry or a hook names beside its data. Nothing here opens a connection."""

import pytest

from keelway.io import DataCatalog
from keelway.tenancy import TenantError, tenant_in_force
from tests.framework.tenancy.crossings import BILLING
from tests.framework.tenancy.projects import run_here

TENANTS = """
    acme: {storage: [store/acme, "mysql://db.example.com/acme"]}
    globex: {storage: [store/globex, "s3://globex"]}
    """
OWN = {"con": "mysql://db.example.com/acme"}
QUERY = {"type": "pandas.SQLQueryDataset", "credentials": OWN}
TABLE = {"type": "pandas.SQLTableDataset", "table_name": "orders", "credentials": OWN}
JDBC = {"type": "spark.SparkDataset", "filepath": "store/acme/x", "file_format": "jdbc"}


@pytest.fixture
def project(tmp_path, write_files, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"tenants.yml": TENANTS, "store/acme/orders.json": "[1, 1]"}
    return write_files(tmp_path, BILLING | files)


def check(entry):
    tenant_in_force("acme", "tenants.yml").check(DataCatalog.from_config({"a": entry}), ["a"])


@pytest.mark.parametrize(
    "entry",
    [
        QUERY | {"filepath": "store/globex/query.sql"},
        QUERY | {"filepath": "s3a://globex/query.sql"},
        TABLE | {"load_args": {"schema": "other"}},
        TABLE | {"save_args": {"schema": "other"}},
        TABLE | {"credentials": OWN | {"connect_args": {"host": "far.example.com"}}},
        JDBC | {"load_args": {"url": "jdbc:mysql://db.example.com/other"}},
        JDBC | {"load_args": {"url": f"jdbc:{OWN['con']}", "dbtable": "other.orders"}},
        JDBC | {"save_args": {"checkpointLocation": "store/globex/x"}},
    ],
)
def test_an_entry_that_names_anothers_place_is_refused(project, entry):
    with pytest.raises(TenantError, match="Tenant 'acme' may not read dataset 'a'"):
        check(entry)


@pytest.mark.parametrize(
    "entry",
    [
        QUERY | {"filepath": "queries/orders.sql"},
        TABLE | {"load_args": {"schema": "acme"}},
        TABLE | {"credentials": OWN | {"connect_args": {"timeout": 30}}},
        TABLE | {"metadata": {"see": "s3://globex/notes"}},
        JDBC | {"load_args": {"url": "jdbc:mysql://db.example.com:3306/acme", "dbtable": "a"}},
    ],
)
def test_an_entry_that_stays_in_its_own_places_passes(project, entry):
    assert check(entry) is None


@pytest.mark.parametrize(
    "hooks",
    [
        "run_contract: {path: store/globex/runs.jsonl}",
        "mlflow: {tracking_uri: 'file:store/globex'}",
    ],
)
def test_a_hook_that_names_anothers_place_is_refused_before_it_writes(project, hooks):
    (project / "conf/base/hooks.yml").write_text(hooks)
    with pytest.raises(TenantError, match="may not use the hook"):
        run_here(project)
    assert not (project / "store/globex").exists()


def test_a_hook_may_write_in_the_project(project):
    (project / "conf/base/hooks.yml").write_text("run_contract: {path: logs/runs.jsonl}")
    run_here(project)
    assert "run_ended" in (project / "logs/runs.jsonl").read_text()
