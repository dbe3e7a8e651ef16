"""A company's own authority, which is in the system's store and in no list of public ones."""

import ssl
import threading

import pytest
import trustme

from keelway.errors import DatasetError
from keelway.session import Session
from keelway_plugins.datasets.api import APIDataset
from keelway_plugins.hooks.secret_stores import SecretError
from keelway_plugins.hooks.vault import Vault
from keelway_policies.fleet.errors import FleetError
from keelway_policies.fleet.forges.api import Api
from tests.plugins.hooks.reported_project import SHOP, Collector, hooks_file


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def service(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with Collector(200) as collector:
        collector.socket = context.wrap_socket(collector.socket, server_side=True)
        collector.url = collector.url.replace("http", "https")
        threading.Thread(target=collector.serve_forever, args=[0.01], daemon=True).start()
        yield collector
        collector.shutdown()


@pytest.fixture
def in_system_store(authority, monkeypatch, tmp_path):
    """A test may not change the real store, so it answers OpenSSL's call for that store."""
    authority.cert_pem.write_to_path(store := tmp_path / "store.pem")
    paths = ssl.get_default_verify_paths()._replace(cafile=str(store))
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.setattr(
        ssl.SSLContext, "set_default_verify_paths", lambda it: it.load_verify_locations(store)
    )


def test_each_reporting_hook_trusts_it(service, in_system_store, write_files, tmp_path):
    files = {name.replace("shop", "trusting"): text for name, text in SHOP.items()}
    files["pyproject.toml"] = files["pyproject.toml"].replace("shop", "trusting")
    write_files(tmp_path, files | {"conf/base/hooks.yml": hooks_file(service.url)})

    with Session.create(tmp_path, tenant="acme", tenants=tmp_path / "tenants.yml") as session:
        session.run()

    assert {path for path, *_ in service.received} == {"/contract", "/v1/traces", "/api/v1/lineage"}


def test_forges_vault_and_apis_trust_it(service, in_system_store, monkeypatch):
    monkeypatch.setenv("VAULT_TOKEN", "made-up-token")

    Api(service.url, {}).write("POST", "/forge", {})
    APIDataset(url=f"{service.url}/api").load()
    with pytest.raises(SecretError, match="does not answer as Vault does"):
        Vault(service.url, None, None, None, None).read("a")

    assert [path for path, *_ in service.received] == ["/forge", "/api", "/v1/a"]


def test_an_authority_that_is_in_no_store_is_refused(service):
    with pytest.raises(FleetError, match="Add its authority to the system's store"):
        Api(service.url, {}).get("/forge")
    with pytest.raises(DatasetError, match="CERTIFICATE_VERIFY_FAILED"):
        APIDataset(url=service.url).load()

    assert service.received == []
