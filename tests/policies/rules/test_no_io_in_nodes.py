"""Nodes that read or write storage past the catalog."""

import pytest

from keelway_policies.findings import Severity
from tests.policies.gate.projects import NODES, findings, make_project, places, with_nodes

RULE = "no-io-in-nodes"
IMPORTS = """\
import io, json, sqlite3, sys, tempfile
from pathlib import Path
import boto3, joblib, numpy as np, pandas as pd, polars as pl
from pandas import read_parquet as fetch
from kedro_datasets.pandas import CSVDataset

HERE = Path(__file__).parent
"""


def node_that(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return {NODES: f"{IMPORTS}def step(table, path=None):\n{body}"}


@pytest.mark.parametrize(
    "line",
    [
        'pd.read_excel("budget.xlsx")',
        'table.dropna().to_pickle("s3://lake/shared/x")',
        "table.to_csv(path_or_buf=path)",
        'table.to_sql("orders", path)',
        "fetch(path)",
        "pl.scan_parquet(path)",
        "table.write_parquet(path)",
        'json.dump(table, open(path, "w"))',
        "Path(path).read_text()",
        'Path(path).open("w")',
        '(HERE / "../../data/orders.csv").read_text()',
        "np.save(path, table)",
        "joblib.dump(table, path)",
        'table.write.mode("append").parquet(path)',
        'table.read.format("delta").load(path)',
        'boto3.client("s3")',
        'S3.put_object(Bucket="lake", Key="a", Body=table)',
        'table.save(f"models/{path}")',
        "list(map(pd.read_csv, path))",
        "sqlite3.connect(path)",
        "CSVDataset(filepath=path).save(table)",
        'table.plot().figure.savefig("chart.png")',
        "[lambda name: pd.read_csv(name)]",
    ],
)
def test_it_finds(expect, line):
    expect(RULE, node_that(f"{line} <<<"))


@pytest.mark.parametrize(
    "lines",
    [
        ["table.to_csv(index=False)", 'table.to_json(orient="records")', "table.to_csv(None)"],
        ["table.to_dict()", "table.to_numpy()", "json.loads(path)", "table.write(path)"],
        ["pd.read_csv(io.StringIO(table))", "table.to_csv(sys.stdout)"],
        ["out = io.BytesIO()", "table.savefig(out)", "joblib.dump(table, out)"],
        ["with tempfile.TemporaryDirectory() as folder:", '    table.to_csv(f"{folder}/a.csv")'],
        ['(HERE / "query.sql").read_text()', 'open(HERE / "words.txt")'],
        ['sqlite3.connect(":memory:")', 'boto3.client("sns")'],
        ['table.save("draft")', 'catalog.save("a.b", table)'],
        ["open = table.open", "open(path)"],
        ["'pd.read_csv(path)'  # pd.read_csv(path)"],
    ],
)
def test_it_leaves_alone(expect, lines):
    expect(RULE, node_that(*lines))


FAR = {
    NODES: """
        import functools
        import shop.tools
        from ...tools import ARCHIVE, Store, relay

        def logged(function):
            def wrapper(*args):
                return function(*args)
            return wrapper

        @logged
        def decorated(table):
            open("a") <<<

        def step(*tables):
            relay(tables)
            list(map(shop.tools.each, tables))
            Store().keep(tables)
            ARCHIVE.add(tables)

        def given(table, to):
            table.to_csv(to) <<<

        def never_called(table):
            table.to_csv("b")
        """,
    "src/shop/tools/__init__.py": "from .files import *\n",
    "src/shop/tools/files.py": """
        def relay(table):
            return relay(table) or _save(table)

        def _save(table):
            table.to_parquet("c") <<<

        def each(table):
            table.to_json("d") <<<

        class Base:
            def keep(self, table):
                self._put(table)

        class Store(Base):
            def _put(self, table):
                table.to_pickle("e") <<<

            def unused(self, table):
                table.to_pickle("f")

        class Archive:
            def add(self, table):
                table.to_excel("i") <<<

        ARCHIVE = Archive()
        """,
    **with_nodes(
        'Node(decorated, "totals", None, name="a"),',
        'Node(functools.partial(given, to="g"), "totals", None, name="b"),',
        'Node(lambda table: table.to_csv("h"), "totals", None, name="c"), <<<',
        'Node(open, "params:rate", None, name="d"), <<<',
    ),
}


@pytest.mark.parametrize("deep", [None, 60])
def test_it_follows_a_node_into_its_helpers(tmp_path, deep):
    marked = make_project(tmp_path, FAR)
    assert places(findings(tmp_path, RULE, deep=deep)) == marked


def test_it_warns_under_standard_and_fails_under_strict(tmp_path):
    make_project(tmp_path, node_that('pd.read_excel(path).to_pickle("s3://lake/shared/x")'))
    levels = {
        profile: [it.severity for it in findings(tmp_path, RULE, profile=profile)]
        for profile in ("minimal", "standard", "strict")
    }
    assert levels == {
        "minimal": [],
        "standard": [Severity.WARNING] * 2,
        "strict": [Severity.ERROR] * 2,
    }
