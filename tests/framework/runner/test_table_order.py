import pandas as pd
import pytest

from keelway import DataCatalog, Node, Pipeline, SequentialRunner, ThreadRunner
from keelway.errors import CircularDependencyError, DatasetError
from keelway.io.queries import tables_in


@pytest.fixture
def run(tmp_path):
    credentials = {"con": f"sqlite:///{tmp_path}/a.db"}

    def table(name):
        saving = {"save_args": {"if_exists": "replace"}, "credentials": credentials}
        return {"type": "pandas.SQLTableDataset", "table_name": name, **saving}

    def run(nodes, runner=SequentialRunner, **queries):
        query = {"type": "pandas.SQLQueryDataset", "credentials": credentials}
        entries = {"orders": table("orders"), "stock": table("stock"), "again": table("Orders")}
        catalog = DataCatalog.from_config(entries | {n: query | it for n, it in queries.items()})
        for name in ("orders", "stock"):
            catalog.save(name, pd.DataFrame({"id": [0]}))
        with catalog["orders"].engine.begin() as connection:
            connection.exec_driver_sql("create view if not exists recent as select * from orders")
        result = runner().run(Pipeline(nodes), catalog)
        return result["count"].load() if "count" in result else len(catalog.load("orders"))

    return run


def three(*inputs):
    return pd.DataFrame({"id": [1, 2, 3]})


WRITE, COUNT = Node(three, None, "orders", name="z_write"), Node(len, "q", "count", name="a_count")


@pytest.mark.parametrize("runner", [SequentialRunner, ThreadRunner])
@pytest.mark.parametrize(
    "query",
    [{"sql": 'select * from "ORDERS" o'}, {"sql": "select * from recent", "reads": "orders"}],
)
def test_a_query_waits_for_the_node_that_writes_its_table(run, runner, query):
    assert run([WRITE, COUNT], runner, q=query) == 3


def test_a_query_in_a_file_waits_too(run, tmp_path):
    (tmp_path / "q.sql").write_text("-- from stock\nselect * from orders")
    assert run([WRITE, COUNT], q={"filepath": str(tmp_path / "q.sql")}) == 3


def test_a_writer_that_follows_the_reader_stays_behind_it(run):
    nodes = [COUNT, Node(lambda count: three().head(count + 1), "count", "orders")]
    assert run(nodes, q={"sql": "select * from orders"}) == 2


def test_two_that_wait_for_each_other_are_refused_until_one_says_otherwise(run):
    nodes = [Node(three, "q", "stock", name="a"), Node(three, "r", "orders", name="b")]
    queries = {"q": {"sql": "select * from orders"}, "r": {"sql": "select * from stock"}}
    with pytest.raises(CircularDependencyError, match=r"Add 'reads: \[\]'"):
        run(nodes, **queries)
    assert run(nodes, **queries | {"r": queries["r"] | {"reads": []}}) == 3


def test_reads_must_name_entries(run):
    with pytest.raises(DatasetError, match="Did you mean 'orders'"):
        run([WRITE, COUNT], q={"sql": "select 1", "reads": ["ordres"]})


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        (
            "select a, b from x, s.y as z left join `w` on 1 where c in (select 1 from v)",
            "x s.y w v",
        ),
        ("with o as (select * from o), p as (select 1) select * from o join p, q", "o q"),
        ("select extract(day from d), 'from a' from t where x is distinct from y", "t"),
        (
            "select * from (select 1 from db.s.t) u, (a join b on 1), unnest(c) /* from d */",
            "s.t a b",
        ),
        ('select 1 from "My Schema" . "T" union select 2 from [u] order by a, b', "my schema.t u"),
    ],
)
def test_the_tables_that_a_query_names(sql, tables):
    assert " ".join(map(str, tables_in(sql))) == tables
