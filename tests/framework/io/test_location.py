import os

import pytest

from keelway.io import Location


@pytest.mark.parametrize(
    ("spelling", "plain"),
    [
        ("S3A://Lake//raw/./x/../a.csv", "s3://lake/raw/a.csv"),
        ("simplecache::s3://lake/a/", "s3://lake/a"),
        ("zip://a.csv::gcs://lake/all.zip", "gs://lake/all.zip"),
        ("wasbs://c1@acct.blob.core.windows.net/x", "abfs://c1@acct.dfs.core.windows.net/x"),
        ("sftp://me:made-up@Host:22/a", "sftp://host/a"),
        ("https://example.com:443/a?key=made-up", "https://example.com/a"),
        ("file:///srv/data/a", "/srv/data/a"),
        ("../data/a", "/srv/data/a"),
        ("sqlite:///shop.db?timeout=3", "/srv/project/shop.db"),
        ("postgres+psycopg://me@x.org:made/up?@DB:5432/shop?sslmode=on", "postgresql://db/shop"),
        ("postgresql://db:6543/shop?dbname=other", "postgresql://db:6543/other"),
        ("postgresql://db/shop?host=far&port=1", "postgresql://far:1/shop"),
        ("postgresql://[::1]:5432/shop", "postgresql://[::1]/shop"),
        ("jdbc:sqlserver://db:1433;databaseName=Shop;encrypt=true", "mssql://db/shop"),
        ("mssql:///?odbc_connect=Server%3Dtcp%3Adb%2C1433%3BDatabase%3Dshop", "mssql://db/shop"),
        ("snowflake://me:made-up@acct/SHOP/raw?warehouse=W", "snowflake://acct/shop/raw"),
    ],
)
def test_every_spelling_of_a_place_is_one_location(spelling, plain):
    location = Location.parse(spelling, "/srv/project")
    assert str(location) == plain
    assert {location} == {Location.parse(plain)}


@pytest.mark.parametrize(
    ("url", "arguments", "plain"),
    [
        ("postgresql://db/shop", {}, "postgresql://db/shop/public/orders"),
        ("postgresql://db/shop", {"schema": "raw"}, "postgresql://db/shop/raw/orders"),
        ("mysql+pymysql://db/shop", {"schema": "other"}, "mysql://db/other/orders"),
        ("mssql://db/shop", {"schema": "other.dbo"}, "mssql://db/other/dbo/orders"),
        ("mysql://db/shop", {"options": {"host": "far", "timeout": 3}}, "mysql://far/shop/orders"),
        ("sqlite:////srv/shop.db", {}, "/srv/shop.db/orders"),
    ],
)
def test_a_table_lies_in_the_database_that_is_really_opened(url, arguments, plain):
    assert str(Location.in_database(url, table="orders", **arguments)) == plain


@pytest.mark.parametrize(
    ("outer", "inner", "expected"),
    [
        ("s3://lake/acme", "s3a://lake/acme", True),
        ("s3://lake/acme", "s3://lake/acme/a.csv", True),
        (".", "data/a.csv", True),
        ("s3://lake/acme", "s3://lake/acme-2", False),
        ("s3://lake/acme", "s3://lake/Acme", False),
        ("s3://lake", "gs://lake/a", False),
        ("wasbs://c1@acct/x", "wasbs://c2@acct/x", False),
    ],
)
def test_a_place_contains_whole_parts_only(outer, inner, expected):
    outer, inner = Location.parse(outer), Location.parse(inner)
    assert outer.contains(inner) == (outer in [inner, *inner.parents()]) == expected


def test_links_are_followed_only_when_asked(tmp_path):
    os.symlink(tmp_path / "real", tmp_path / "link")
    link, real = (Location.parse(tmp_path / name / "a") for name in ("link", "real"))
    assert link != real
    assert link.resolved() == real.resolved()
