"""A month with 30 tenants, half on local folders and half on MinIO, with history in PostgreSQL."""

import csv
import json
import re
import time
from types import SimpleNamespace

import pytest

from tests.framework.tenancy.many import SHOP
from tests.services.postgresql_server import execute, running_postgresql
from tests.services.tenants.minio_server import REGION

NAMES = [f"t{number:02}" for number in range(1, 31)]
ON_S3 = NAMES[1::2]
CANARIES, FAILING, LEAVING = ["t01", "t02"], ["t05", "t10", "t12"], "t12"
MARKER = "someone@customer.example"
BUCKET = "month"


def entry(name, model):
    found = {"storage": [f"data/{name}"], "late_after": "26h"}
    if name in ON_S3:
        found |= {"storage": [f"s3://{BUCKET}/{name}"], "region": REGION}
    if name in ("t02", LEAVING):
        found |= {"role_arn": f"arn:aws:iam::123456789012:role/{name}"}
        found |= {"read_only": [f"s3://{BUCKET}/{name}/frozen"]}
    if name in CANARIES:
        found |= {"labels": {"ring": "canary"}, "params": {"model": model}}
    return found


@pytest.fixture
def month(minio, keelway, write_files, tmp_path):
    s3 = minio.s3
    s3.create_bucket(Bucket=BUCKET, ObjectLockEnabledForBucket=True)  # It has versioning too.
    write_files(tmp_path, SHOP)

    def order(name, value):
        if name in ON_S3:
            minio.write(BUCKET, f"{name}/orders.json", json.dumps(value))
        else:
            write_files(tmp_path, {f"data/{name}/orders.json": json.dumps(value)})

    def stored(prefix=""):
        """The bytes of every local file of data, and of every version of every object."""
        files = (it for it in tmp_path.glob("data/**/*") if it.is_file())
        found = {(str(it.relative_to(tmp_path / "data")), ""): it.read_bytes() for it in files}
        for page in s3.get_paginator("list_object_versions").paginate(Bucket=BUCKET, Prefix=prefix):
            for it in page.get("Versions", ()):
                body = s3.get_object(Bucket=BUCKET, Key=it["Key"], VersionId=it["VersionId"])
                found[it["Key"], it["VersionId"]] = body["Body"].read()
            found |= {(it["Key"], it["VersionId"]): b"" for it in page.get("DeleteMarkers", ())}
        return {key: content for key, content in found.items() if key[0].startswith(prefix)}

    with running_postgresql() as postgresql:
        env = minio.environment | {"KEELWAY_TENANTS": "tenants.yml"}
        env["KEELWAY_HISTORY"] = url = postgresql.new_database()
        yield SimpleNamespace(
            order=order,
            stored=stored,
            sql=lambda statement: execute(url, statement),
            run=lambda line, status=0: (
                keelway(*line.split(), cwd=tmp_path, env=env, status=status).stdout
            ),
            enter=lambda **model: (tmp_path / "tenants.yml").write_text(
                json.dumps({name: entry(name, model) for name in NAMES})
            ),
        )


def test_a_month_with_thirty_tenants(month, minio, tmp_path):
    def having(status, output):
        return re.findall(rf"(?m)^(t\d\d) +{status}", output)

    def totals(name):
        bills = sorted(month.stored(f"{name}/bill").items())
        return [json.loads(content)["total"] for _, content in bills if content]

    def days_pass(days):
        moved = (f"{it} = {it} - {days * 86400}" for it in ("started", "ended", "heartbeat"))
        month.sql(f"UPDATE keelway.attempts SET {', '.join(moved)}")

    def rows():
        tables = month.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'keelway'")
        return [
            str(row) for (table,) in tables for row in month.sql(f"SELECT * FROM keelway.{table}")
        ]

    # The first night.
    month.enter()
    for name in NAMES:
        month.order(name, 1)
    assert having("succeeded", month.run("run --all-tenants --jobs 3")) == NAMES
    days_pass(10)

    # The canaries get a new model. It is wrong, and is taken back.
    month.enter(rate=1000)
    assert having("succeeded", month.run("run --tenant label:ring=canary")) == CANARIES
    assert (totals("t02"), totals("t04")) == ([2, 1000], [2])
    status = month.run("tenant status", status=1)
    assert (having("ok", status), len(having("late", status))) == (CANARIES, 28)
    bad = json.loads(month.run("runs list --tenant t02 --json"))["runs"][0]["run_id"]
    month.run(f"runs rollback {bad} --tenant t02")
    assert totals("t02") == [2, 1000, 2]
    month.enter()
    days_pass(19)

    # Three tenants send orders that are no numbers.
    for name in FAILING:
        month.order(name, MARKER if name == LEAVING else "none")
    output = month.run("run --all-tenants --jobs 3", status=1)
    assert having(r"failed .* price +ValueError", output) == FAILING
    status = month.run("tenant status", status=1)
    assert (having("failing, late", status), len(having("ok", status))) == (FAILING, 27)
    for name in FAILING:
        month.order(name, 5)
    assert having("succeeded", month.run("run --all-tenants --resume")) == FAILING
    assert totals(LEAVING) == [2, 10]

    since = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 30 * 86400))
    report = month.run(f"runs report --since {since} --by tenant --format csv").splitlines()
    runs = {it["tenant"]: int(it["runs"]) for it in csv.DictReader(report)}
    assert (runs["t01"], runs["t03"], runs[LEAVING]) == (3, 2, 2)

    # Pruning takes old object versions too, and says so where the bucket keeps one.
    key, version = min(month.stored("t02/bill"))
    hold = {"Key": key, "VersionId": version, "LegalHold": {"Status": "ON"}}
    minio.s3.put_object_legal_hold(Bucket=BUCKET, **hold)
    pruned = month.run("catalog prune --keep 1 --tenant t02 --tenant t04")
    assert re.search(r"(?s)removed: 2.*hidden: 1.*keeps the data.*t04:.*removed: 1", pruned)
    assert (len(totals("t02")), len(totals("t04"))) == (2, 1)

    # One of them leaves.
    minio.write(BUCKET, f"{LEAVING}/frozen/terms.txt", "kept")
    minio.write(BUCKET, f"{LEAVING}-2/look-alike.txt", "kept")
    for key in (f"{LEAVING}/half.csv", "t14/half.csv"):
        upload = minio.s3.create_multipart_upload(Bucket=BUCKET, Key=key)["UploadId"]
        minio.s3.upload_part(Bucket=BUCKET, Key=key, UploadId=upload, PartNumber=1, Body=b"half")
    minio.s3.create_bucket(Bucket="unrelated")
    minio.s3.create_multipart_upload(Bucket="unrelated", Key=f"{LEAVING}/theirs.csv")

    def holders():
        files = (it for it in tmp_path.rglob("*") if it.is_file())
        return {
            "file": any(MARKER.encode() in it.read_bytes() for it in files),
            "object version": any(MARKER.encode() in it for it in month.stored().values()),
            "table": any(MARKER in row for row in rows()),
        }

    before, rows_before = month.stored(), rows()
    assert all(holders().values())
    month.run(f"tenant offboard {LEAVING} --purge --confirm {LEAVING}")

    assert not any(holders().values())
    own = re.compile(f"{LEAVING}/(?!frozen)").match
    assert month.stored() == {key: it for key, it in before.items() if not own(key[0])}
    assert sorted(rows()) == sorted(row for row in rows_before if f"'{LEAVING}/" not in row)
    uploads = minio.s3.list_multipart_uploads(Bucket=BUCKET)["Uploads"]
    # MinIO lists those of every bucket.
    assert sorted(it["Key"] for it in uploads) == [f"{LEAVING}/theirs.csv", "t14/half.csv"]
    [receipt] = tmp_path.glob(f".keelway/receipts/{LEAVING}/*.json")
    gone = {it["what"] for it in json.loads(receipt.read_text())["gone"]}
    assert gone >= {"rows of history", "objects and their versions", "open uploads"}
    assert len(having("ok", month.run("tenant status", status=1))) == 29
