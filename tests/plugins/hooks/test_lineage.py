import pytest

from keelway import DataCatalog
from keelway.io.traits import Traits
from keelway.session import Session
from keelway_plugins.hooks.lineage_names import lineage_names
from tests.framework.tenancy.projects import project_files
from tests.plugins.hooks.reported_project import collecting

CHAIN = """
    from keelway import Node, Pipeline

    def register_pipelines():
        nodes = [Node(list, "a", "b", name="first"), Node(list, "b", "c", name="second")]
        return {"__default__": Pipeline(nodes)}
"""


def names(entry, is_written=False):
    dataset = DataCatalog.from_config({"it": entry})["it"]
    return [" ".join(name) for name in lineage_names(Traits(dataset), is_written=is_written)]


def table(con, **arguments):
    entry = {"type": "pandas.SQLTableDataset", "table_name": "orders", "credentials": {"con": con}}
    return entry | arguments


@pytest.mark.parametrize(
    ("con", "name"),
    [
        ("postgresql+psycopg://me:pw@db/shop", "postgres://db:5432 shop.public.orders"),
        ("postgresql://db:6432/shop", "postgres://db:6432 shop.public.orders"),
        ("mysql+pymysql://db/shop", "mysql://db:3306 shop.orders"),
        ("mssql+pyodbc://db/shop", "mssql://db:1433 shop.dbo.orders"),
        ("snowflake://me@org-main/shop/sales", "snowflake://org-main SHOP.SALES.ORDERS"),
        ("bigquery://company/shop", "bigquery company.shop.orders"),
        (
            "redshift://main.abc1.eu-west-1.redshift.amazonaws.com/shop",
            "redshift://main.eu-west-1:5439 shop.public.orders",
        ),
        ("sqlite:////srv/shop.db", "file /srv/shop.db/orders"),
    ],
)
def test_a_table_is_named_as_the_naming_rules_say(con, name):
    assert names(table(con)) == [name]


def test_tables_of_two_schemas_are_two_datasets():
    schemas = {"load_args": {"schema": "sales"}, "save_args": {"schema": "staging"}}
    entry = table("postgresql://db/shop", **schemas)

    assert names(entry) == ["postgres://db:5432 shop.sales.orders"]
    assert names(entry, is_written=True) == ["postgres://db:5432 shop.staging.orders"]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("s3a://lake/raw/a", "s3://lake raw/a"),
        ("gcs://lake/raw/a", "gs://lake raw/a"),
        ("abfss://lake@main.dfs.core.windows.net/a", "abfss://lake@main.dfs.core.windows.net a"),
        ("az://lake/a", "abfss://lake@other.dfs.core.windows.net a"),
    ],
)
def test_an_object_is_named_as_the_naming_rules_say(path, name):
    entry = {"type": "spark.SparkDataset", "filepath": path}

    assert names(entry | {"credentials": {"account_name": "other"}}) == [name]


def test_the_tasks_of_one_run_are_jobs_of_their_own_with_one_parent(write_files, tmp_path):
    catalog = '"{name}": {type: json.JSONDataset, filepath: "{name}.json"}'
    with collecting() as collector:
        hooks = f"openlineage: {{url: '{collector.url}', wait: 120}}"
        files = {"a.json": "[1]", "conf/base/hooks.yml": hooks}
        write_files(tmp_path, project_files("tasks", CHAIN, catalog=catalog) | files)
        for run_id, nodes in [
            ("mon", ["first"]),
            ("mon", ["second"]),
            ("tue", ["first"]),
            ("x", []),
        ]:
            with Session.create(tmp_path, run_id=run_id) as session:
                session.run(node_names=nodes)

    *tasks, whole = collector.events("/api/v1/lineage")[1::2]
    jobs = [event["job"]["name"].removeprefix("tasks.__default__") for event in tasks]
    assert jobs == [".first", ".second", ".first"]
    first, second, next_day = (event["run"]["facets"]["parent"] for event in tasks)
    assert first["run"] == second["run"] != next_day["run"]
    assert first["job"]["name"] == whole["job"]["name"]
    assert "parent" not in whole["run"]["facets"]
