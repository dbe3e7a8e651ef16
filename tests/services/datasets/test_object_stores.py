"""Appends and versions on MinIO, Azurite and the GCS emulator."""

import sys
from pathlib import Path
from uuid import uuid4

import pytest

from keelway.errors import DatasetError
from keelway_plugins.datasets.storage.remote import RemoteStorage
from tests.plugins.datasets.append_contract import APPEND, CSV, ConcurrentAppendContract, rows
from tests.plugins.datasets.places import Place
from tests.services.programs import free_port, program, server
from tests.services.tenants.minio_server import REGION, ROOT, running_minio

VERSION = "2026-01-01T00.00.00.000Z"


def bucket(url, credentials):
    place = Place(url, credentials)
    place.fs.mkdir(url.partition("://")[2])
    return place


def folder_in(place):
    return Place(f"{place.root}/{uuid4().hex}", **place.access)


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as it:
        access = {"endpoint_url": it.url, "key": ROOT[0], "secret": ROOT[1]}
        yield bucket("s3://logs", access | {"client_kwargs": {"region_name": REGION}})


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("azurite")
    command = [program("node", tool="azurite"), program("azurite-blob", tool="azurite")]
    command += ["--blobHost", "127.0.0.1", "--blobPort", port, "--inMemoryPersistence"]
    command += ["--disableTelemetry", "--skipApiVersionCheck"]
    connection = "DefaultEndpointsProtocol=http;AccountName=acct;AccountKey=a2V5;"
    connection += f"BlobEndpoint=http://127.0.0.1:{port}/acct;"
    with server(command, port, folder / "log", env={"AZURITE_ACCOUNTS": "acct:a2V5"}, cwd=folder):
        yield bucket("abfs://logs", {"connection_string": connection})


@pytest.fixture(scope="module")
def gcs(tmp_path_factory):
    """The bucket `plain` ignores conditions, as the emulator does, and `strict` heeds them."""
    port, folder = free_port(), tmp_path_factory.mktemp("gcs")
    access = {"token": "anon", "endpoint_url": f"http://127.0.0.1:{port}", "project": "p"}
    command = [sys.executable, Path(__file__).with_name("strict_gcs.py"), port]
    with pytest.MonkeyPatch.context() as patch, server(command, port, folder / "log", cwd=folder):
        # Without these, gcsfs calls Google.
        patch.setenv("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")
        patch.setenv("NO_GCE_CHECK", "true")
        yield {name: bucket(f"gs://{name}", access) for name in ("plain", "strict")}


class ObjectStoreContract(ConcurrentAppendContract):
    def test_of_two_savers_of_one_version_the_store_lets_one_through(self, store, monkeypatch):
        first, second = (
            store.dataset("text.TextDataset", "a", None, VERSION, versioned=True) for _ in range(2)
        )
        # Each has looked before the other has saved.
        with monkeypatch.context() as patch:
            patch.setattr(RemoteStorage, "_kind", lambda *_: None)
            first.save("first")
            with pytest.raises(DatasetError):
                second.save("second")
        assert second.load() == "first"


class TestMinio(ObjectStoreContract):
    @pytest.fixture
    def store(self, minio):
        return folder_in(minio)

    def test_a_save_ends_the_upload_that_a_killed_one_left_open(self, store):
        bucket, folder, _ = store.fs.split_path(store.root)
        for name in ("a", "a-2"):
            store.fs.call_s3("create_multipart_upload", Bucket=bucket, Key=f"{folder}/{name}")

        store.dataset("text.TextDataset", "a").save("x" * (6 << 20))

        left = store.fs.call_s3("list_multipart_uploads", Bucket=bucket)["Uploads"]
        assert [it["Key"] for it in left if folder in it["Key"]] == [f"{folder}/a-2"]
        assert len(store.read("a")) == 6 << 20


class TestAzurite(ObjectStoreContract):
    @pytest.fixture
    def store(self, azurite):
        return folder_in(azurite)

    def test_a_blob_that_adlfs_appended_to_is_continued(self, store):
        with store.fs.open(f"{store.root}/a.csv", "ab") as file:
            file.write(b"x\n1\n")
        store.dataset(CSV, "a.csv", save_args=APPEND).save(rows(x=2))
        assert store.read("a.csv") == b"x\n1\n2\n"


class TestGoogle(ObjectStoreContract):
    @pytest.fixture
    def store(self, gcs):
        return folder_in(gcs["strict"])

    def test_a_store_that_ignores_conditions_is_not_appended_to(self, gcs):
        store = folder_in(gcs["plain"])
        store.write("a.csv", b"x\n1\n")
        with pytest.raises(DatasetError, match="ignores the conditions"):
            store.dataset(CSV, "a.csv", save_args=APPEND).save(rows(x=2))
        assert (store.files(), store.read("a.csv")) == (["a.csv"], b"x\n1\n")
