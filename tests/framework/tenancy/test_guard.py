import pickle
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keelway.tenancy import Tenant, TenantError

ACME = Tenant(
    "acme",
    storage=(
        *("s3://data/acme", "gs://acme", "abfs://acme@lake.example/x"),
        *("postgresql://db/acme", "mssql://db/acme", "snowflake://account/acme"),
    ),
    read_only=("s3://reference", "s3://data/acme/frozen", "https://files.example/public"),
    allow_unknown_locations=("api_*",),
)


@pytest.mark.parametrize(
    "location",
    [
        "gs://acme",
        "s3://data/acme/a..b/orders.csv",
        "S3://data/acme//orders.csv",
        "s3a://data/acme/orders.csv",
        "gcs://acme/orders.csv",
        "abfss://acme@lake.example/x/orders.csv",
        "simplecache::s3://data/acme/orders.csv",
        "zip://orders.csv::s3://data/acme/all.zip",
        "postgresql+psycopg://user:made-up@db/acme",
        "postgresql://db/acme?sslmode=require",
        "postgres://DB:5432/acme",
        "mssql+pyodbc://db/acme?driver=ODBC+Driver+18&TrustServerCertificate=yes",
        "snowflake://me:made-up@account/acme/raw?warehouse=W&role=R",
    ],
)
def test_every_spelling_of_the_tenants_own_storage_is_allowed(location):
    assert ACME.guard().check("orders", location, write=True) is None


@pytest.mark.parametrize("write", [False, True])
@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("s3://data/globex/orders.csv", "outside"),
        ("s3://data/acme-2/orders.csv", "outside"),
        ("s3://data/acme*/orders.csv", "outside"),
        ("s3://data/ACME/orders.csv", "outside"),
        ("s3://data", "outside"),
        ("s3n://data/globex/orders.csv", "outside"),
        ("gs://data/acme/orders.csv", "outside"),
        ("s3://data@globex/acme/orders.csv", "outside"),
        ("abfs://globex@lake.example/x/orders.csv", "outside"),
        ("https://files.example.other.example/public/a", "outside"),
        ("https://other.example?@files.example/public/a", "outside"),
        ("postgresql://db/acme?dbname=globex", "outside"),
        ("simplecache::s3://data/globex/orders.csv", "outside"),
        ("data/acme/orders.csv", "outside"),
        ("s3://data/acme/../globex/orders.csv", "'..'"),
        ("s3://data/acme/{..,a}/globex/orders.csv", "'..'"),
        ("https://files.example/public/%2e%2e/private", "'..'"),
        ("s3://data/acme/x::s3://data/globex/orders.csv", "chained"),
        ("simplecache://data/globex/a.csv::s3://data/acme/a.csv", "chained"),
        ("reference://::s3://data/acme/index.json", "chained"),
    ],
)
def test_a_location_outside_is_refused_by_tenant_dataset_and_place(location, cause, write):
    with pytest.raises(TenantError) as refusal:
        ACME.guard().check("orders", location, write=write)
    assert all(part in str(refusal.value) for part in ("'acme'", "'orders'", location, cause))


@pytest.mark.parametrize("location", ["s3://reference/rates.csv", "s3://data/acme/frozen/a.csv"])
def test_read_only_storage_is_read_and_not_written(location):
    ACME.guard().check("rates", location, write=False)
    with pytest.raises(TenantError, match="read-only"):
        ACME.guard().check("rates", location, write=True)


def test_a_folder_that_holds_read_only_storage_is_not_written():
    with pytest.raises(TenantError, match="holds 's3://data/acme/frozen'"):
        ACME.guard().check("everything", "s3://data/acme", write=True)


def test_an_unknown_location_is_refused_unless_the_tenants_entry_lists_the_dataset():
    guard = pickle.loads(pickle.dumps(ACME.guard()))
    guard.check("api_weather", None, write=True)
    with pytest.raises(TenantError, match=r"'orders'.*allow_unknown_locations"):
        guard.check("orders", None, write=False)


def test_a_refusal_does_not_show_a_password():
    with pytest.raises(TenantError) as refusal:
        ACME.guard().check("orders", "postgresql://user:made-up-word@db/globex", write=False)
    assert "made-up-word" not in str(refusal.value)


@pytest.fixture
def disk(tmp_path):
    for folder in ("acme/deep/er", "acme/versions", "acme-2", "globex/inner"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "acme/out").symlink_to(tmp_path / "globex/inner")
    (tmp_path / "acme/in").symlink_to(tmp_path / "acme/deep/er")
    (tmp_path / "acme/deep/er/loop").symlink_to(tmp_path / "acme/deep")
    (tmp_path / "acme/dangling.csv").symlink_to(tmp_path / "globex/new.csv")
    (tmp_path / "acme/versions/2030").symlink_to(tmp_path / "globex")
    (tmp_path / "mount").symlink_to(tmp_path / "acme")
    return Tenant("acme", (str(tmp_path / "mount"),)).guard()


@pytest.mark.parametrize(
    "path", ["{}/acme/a.csv", "{}/mount/in/a.csv", "file://{}/acme/deep", "sqlite:///{}/acme/a.db"]
)
def test_links_that_stay_inside_are_followed(disk, tmp_path, path):
    assert disk.check("orders", path.format(tmp_path), write=False) is None


@pytest.mark.parametrize(
    "path",
    [
        "{}/acme/../globex/a.csv",
        "{}/acme-2/a.csv",
        "{}/acme/out/a.csv",
        "{}/acme/out/../a.csv",
        "{}/acme/in/../../globex/a.csv",
        "{}/acme/dangling.csv",
        "{}/acme/versions",
        "{}/acme/o*",
        "local://{}/globex/a.csv",
        "sqlite:///{}/globex/a.db",
    ],
)
def test_a_local_path_is_judged_by_where_it_leads(disk, tmp_path, path):
    with pytest.raises(TenantError, match="outside"):
        disk.check("orders", path.format(tmp_path), write=False)


@given(st.lists(st.sampled_from(["acme", "acme-2", "globex", "..", ".", "", "a"]), max_size=6))
def test_an_allowed_key_always_lies_under_the_prefix(parts):
    key = "/".join(parts)
    try:
        ACME.guard().check("orders", f"s3://data/{key}", write=False)
    except TenantError:
        assert parts[:1] != ["acme"] or ".." in parts
    else:
        assert PurePosixPath(key.lstrip("/")).parts[0] == "acme"
        assert ".." not in parts


@pytest.mark.parametrize("location", ["postgresql://db/globex", "sqlite:////srv/globex.db"])
def test_a_refusal_for_a_database_does_not_advise_a_folder(location):
    with pytest.raises(TenantError, match="outside") as refusal:
        ACME.guard().check("orders", location, write=False)
    assert "${tenant:root}" not in str(refusal.value)
