import pytest
import s3fs

from tests.services.tenants.minio_server import REGION, running_minio


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("minio")) as store:
        for bucket in ("acme-data", "globex-data", "pooled", "reference", "conf"):
            store.s3.create_bucket(Bucket=bucket)
        store.write("reference", "rate.json", "10")
        for number, tenant in enumerate(["acme", "globex"], 1):
            store.write(f"{tenant}-data", "prod/orders.json", str([number, number]))
            store.write("pooled", f"{tenant}/own.txt", tenant)
        store.write("pooled", "acme-2/own.txt", "acme-2")
        yield store


@pytest.fixture
def tenants(minio, tmp_path, monkeypatch):
    """The tenants file, in force on a machine whose own credentials reach every bucket."""
    path = tmp_path / "tenants.yml"
    path.write_text(
        "".join(
            f"{name}:\n"
            f"  region: {REGION}\n"
            f"  storage: [s3://{name}-data/prod, s3://pooled/{name}]\n"
            f"  read_only: [s3://reference, s3://pooled/{name}/frozen]\n"
            f"  role_arn: arn:aws:iam::123456789012:role/{name}\n"
            for name in ("acme", "globex")
        )
    )
    for name, value in {**minio.environment, "KEELWAY_TENANTS": str(path)}.items():
        monkeypatch.setenv(name, value)
    yield path
    s3fs.S3FileSystem.clear_instance_cache()
