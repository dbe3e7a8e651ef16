import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from keelway.errors import KeelwayError
from keelway.tenancy import TenantError
from tests.framework.tenancy.crossings import BILLING, HOOK_THAT_SWAPS, entries
from tests.framework.tenancy.projects import project_files, run_here
from tests.services.tenants.minio_server import MACHINE

MEETING = project_files(
    "meeting",
    """
    import pathlib
    import time

    import boto3

    from keelway import Node, Pipeline

    def bill(orders, rate, name):
        pathlib.Path(f"{name}.here").touch()
        deadline = time.monotonic() + 200
        while len(list(pathlib.Path().glob("*.here"))) < 2:
            assert time.monotonic() < deadline, "the other tenant's run never came"
            time.sleep(0.05)
        return sum(orders) * rate, {"a": orders, "b": orders}

    def count(parts):
        return sum(len(load()) for load in parts.values())

    def peek(orders):
        s3 = boto3.client("s3")
        s3.get_object(Bucket="acme-data", Key="prod/orders.json")
        s3.get_object(Bucket="globex-data", Key="prod/orders.json")

    def register_pipelines():
        return {
            "__default__": Pipeline([
                Node(bill, ["orders", "rate", "params:name"], ["bill", "parts"]),
                Node(count, "parts", "count"),
            ]),
            "peek": Pipeline([Node(peek, "orders", None)]),
        }
    """,
    catalog="""
        orders: {type: json.JSONDataset, filepath: "${tenant:root}/orders.json"}
        rate: {type: json.JSONDataset, filepath: s3://reference/rate.json}
        bill: {type: json.JSONDataset, filepath: "${tenant:root}/bill.json", versioned: true}
        count: {type: json.JSONDataset, filepath: "s3://pooled/${tenant:name}/count.json"}
        parts:
          type: partitions.PartitionedDataset
          path: ${tenant:root}/meeting
          dataset: json.JSONDataset
        """,
    parameters="name: ${tenant:name}",
)


@pytest.fixture
def run(keelway, tenants, minio, tmp_path):
    def as_tenant(*arguments, tenant="acme", status=1, **env):
        return keelway(
            "run", "--tenant", tenant, *arguments, cwd=tmp_path, env=env, status=status
        ).output

    yield as_tenant
    assert minio.read("globex-data", "prod/orders.json") == "[2, 2]"


def test_two_tenants_run_one_project_at_the_same_time(run, minio, write_files, tmp_path):
    write_files(tmp_path, MEETING)
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(run, "--runner", runner, tenant=tenant, status=0)
            for tenant, runner in [("acme", "SequentialRunner"), ("globex", "ParallelRunner")]
        ]
    for finished, tenant, bill in zip(runs, ["acme", "globex"], [20, 40], strict=True):
        finished.result()
        bucket = f"{tenant}-data"
        (saved,) = minio.s3.list_objects_v2(Bucket=bucket, Prefix="prod/bill.json/")["Contents"]
        assert json.loads(minio.read(bucket, saved["Key"])) == bill
        assert json.loads(minio.read("pooled", f"{tenant}/count.json")) == 4


@pytest.mark.parametrize(
    ("runner", "start_method"),
    [
        ("SequentialRunner", ""),
        ("ParallelRunner", "fork"),
        ("ParallelRunner", "forkserver"),
        ("DaskRunner", ""),
    ],
)
def test_the_server_denies_a_node_that_calls_boto3(
    run, write_files, tmp_path, runner, start_method
):
    write_files(tmp_path, MEETING)
    output = run("--pipelines", "peek", "--runner", runner, KEELWAY_MP_CONTEXT=start_method)
    assert "AccessDenied" in output
    assert 'Bucket="globex-data"' in output


CROSSINGS = entries("s3://globex-data/prod", "../../globex-data/prod") | {
    "alias": "globex.target: {type: json.JSONDataset, filepath: s3a://globex-data/prod/a.json}",
    "read-only": "globex.target: {type: json.JSONDataset, filepath: s3://reference/rate.json}",
    "own keys": "globex.target: {type: json.JSONDataset, filepath: s3://acme-data/prod/a.json, "
    f"credentials: {{key: {MACHINE[0]}, secret: {MACHINE[1]}}}}}",
    "other region": "globex.target: {type: json.JSONDataset, filepath: s3://acme-data/prod/a.json, "
    "credentials: {client_kwargs: {region_name: us-east-2}}}",
}


@pytest.mark.parametrize("kind", CROSSINGS)
@pytest.mark.usefixtures("run")
def test_a_crossing_is_refused_before_any_node_runs(write_files, tmp_path, kind):
    write_files(tmp_path, BILLING | {"conf/base/catalog_more.yml": CROSSINGS[kind]})
    with pytest.raises(TenantError, match=r"'acme' may not write dataset 'globex\.target' at"):
        run_here(tmp_path, "write", name="../../globex-data/prod")
    assert not (tmp_path / "a-node-ran").exists()


@pytest.mark.usefixtures("run")
def test_locations_that_appear_later_are_refused_at_the_save(write_files, tmp_path):
    write_files(tmp_path, BILLING)
    with pytest.raises(KeelwayError, match="globex-data") as refusal:
        run_here(tmp_path, "split", name="../../../globex-data/prod/orders")
    assert "Denied" not in str(refusal.value)
    write_files(tmp_path, {"src/billing/settings.py": HOOK_THAT_SWAPS % "s3://globex-data/prod"})
    with pytest.raises(TenantError, match="may not write dataset 'total'"):
        run_here(tmp_path)


def test_a_bucket_in_another_region_is_refused(tenants, write_files, tmp_path):
    write_files(tmp_path, BILLING)
    tenants.write_text("acme: {region: us-east-2, storage: [s3://acme-data/prod]}")
    with pytest.raises(TenantError, match=r"orders\.json': bucket 'acme-data' is in eu-central-1"):
        run_here(tmp_path)


def test_config_comes_from_the_tenants_bucket(tenants, minio, write_files, tmp_path):
    write_files(tmp_path, BILLING)
    minio.write(
        "conf",
        "acme/base/catalog.yml",
        "orders: {type: json.JSONDataset, filepath: '${tenant:root}/orders.json'}\n"
        "total: {type: json.JSONDataset, filepath: '${tenant:root}/${tenant:region}.json'}",
    )
    source = "acme:\n  conf_source: s3://conf/acme\n"
    tenants.write_text(tenants.read_text().replace("acme:\n", source, 1))
    run_here(tmp_path)
    assert json.loads(minio.read("acme-data", "prod/eu-central-1.json")) == 2
