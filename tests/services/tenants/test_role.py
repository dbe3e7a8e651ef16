import os
import time
from pathlib import Path

import boto3
import pytest
import s3fs
from botocore.exceptions import ClientError
from click.testing import CliRunner

from keelway.cli.main import cli
from keelway.tenancy import TenantError, tenant_in_force
from keelway_plugins.aws import role
from tests.services.tenants.minio_server import MACHINE, REGION


@pytest.fixture
def acme(tenants, monkeypatch):
    monkeypatch.setattr(boto3, "DEFAULT_SESSION", None)
    return tenant_in_force("acme")


def test_the_server_allows_the_tenants_prefixes_and_nothing_else(acme):
    with acme.credentials():
        s3 = boto3.client("s3")
        s3.put_object(Bucket="pooled", Key="acme/new.txt", Body=b"new")
        assert s3.get_object(Bucket="reference", Key="rate.json")["Body"].read() == b"10"
        assert s3.list_objects_v2(Bucket="pooled", Prefix="acme/")["KeyCount"] >= 2
        for call, arguments in [
            (s3.get_object, {"Bucket": "globex-data", "Key": "prod/orders.json"}),
            (s3.get_object, {"Bucket": "pooled", "Key": "acme-2/own.txt"}),
            (s3.put_object, {"Bucket": "pooled", "Key": "globex/own.txt"}),
            (s3.put_object, {"Bucket": "pooled", "Key": "acme/frozen/a.txt"}),
            (s3.put_object, {"Bucket": "acme-data", "Key": "dev/a.txt"}),
            (s3.delete_object, {"Bucket": "reference", "Key": "rate.json"}),
            (s3.list_objects_v2, {"Bucket": "pooled"}),
            (s3.list_objects_v2, {"Bucket": "pooled", "Prefix": "acme"}),
        ]:
            with pytest.raises(ClientError, match="AccessDenied"):
                call(**arguments)


def test_cached_clients_lose_the_wider_credentials_and_get_them_back(acme):
    made_at_import = boto3.client("s3")

    def readers():
        other = {"Bucket": "pooled", "Key": "globex/own.txt"}
        yield lambda: made_at_import.get_object(**other)["Body"].read()
        yield lambda: boto3.client("s3").get_object(**other)["Body"].read()
        yield lambda: s3fs.S3FileSystem().cat_file("pooled/globex/own.txt")

    s3fs.S3FileSystem.clear_instance_cache()
    before = dict(os.environ)
    assert [read() for read in readers()] == [b"globex"] * 3
    with acme.credentials():
        profile = Path(os.environ["AWS_CONFIG_FILE"])
        assert MACHINE[1] not in os.environ.values()
        for read in readers():
            with pytest.raises((ClientError, PermissionError)):
                read()
    assert [read() for read in readers()] == [b"globex"] * 3
    assert dict(os.environ) == before
    assert not profile.parent.exists()


def test_a_client_made_early_gets_renewed_credentials(acme, monkeypatch):
    # boto3 asks again only in the last 15 minutes.
    monkeypatch.setattr(role, "LIFETIME_SECONDS", 900)
    monkeypatch.setattr(role, "RENEWAL_SECONDS", 0.3)
    with acme.credentials():
        session = boto3.Session()
        s3 = session.client("s3")
        first = session.get_credentials().access_key
        deadline = time.monotonic() + 120
        while session.get_credentials().access_key == first:
            assert time.monotonic() < deadline
        assert s3.get_object(Bucket="pooled", Key="acme/own.txt")["Body"].read() == b"acme"
        with pytest.raises(ClientError, match="AccessDenied"):
            s3.get_object(Bucket="pooled", Key="globex/own.txt")


def test_a_profile_gives_its_endpoint_and_not_its_keys(acme, minio, tmp_path, monkeypatch):
    (tmp_path / "config").write_text(
        f"[profile machine]\nendpoint_url = {minio.url}\ns3 =\n  addressing_style = path\n"
        f"aws_access_key_id = {MACHINE[0]}\naws_secret_access_key = {MACHINE[1]}\n"
    )
    for name in ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "machine")
    assert boto3.Session().client("sts").meta.endpoint_url == minio.url
    with acme.credentials():
        s3 = boto3.client("s3")
        assert (s3.meta.endpoint_url, s3.meta.config.s3["addressing_style"]) == (minio.url, "path")
        with pytest.raises(ClientError, match="AccessDenied"):
            s3.get_object(Bucket="pooled", Key="globex/own.txt")


def test_two_tenants_with_roles_cannot_share_a_process(acme):
    with acme.credentials(), acme.credentials():
        other = tenant_in_force("globex").credentials()
        with pytest.raises(TenantError, match="process of its own"), other:
            pass


def verify(*names):
    return CliRunner().invoke(cli, ["tenant", "verify", *names])


def test_verify_finds_a_wrong_region_and_a_missing_bucket(tenants):
    assert verify().output == "No faults in 2 of 2 tenants.\n"
    with tenants.open("a") as file:
        file.write("initech: {region: us-east-2, storage: [s3://pooled/initech]}\n")
        file.write(f"hooli: {{region: {REGION}, storage: [s3://no-such-bucket]}}\n")
    result = verify()
    assert result.exit_code == 1
    assert f"'initech': bucket 'pooled' is in {REGION}, but the tenant's" in result.output
    assert "'hooli': there is no bucket 'no-such-bucket'" in result.output


def test_verify_names_a_role_that_cannot_be_assumed(tenants, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-and-wrong")
    result = verify("acme")
    assert result.exit_code == 1
    assert "'acme' cannot assume arn:aws:iam::123456789012:role/acme" in result.output
