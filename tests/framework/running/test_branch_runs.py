"""`changed:` and `--defer`: trying a change on another environment's data."""

import json
import os
import sqlite3
import subprocess

import pytest

from keelway.errors import RunError
from keelway.io import DataCatalog
from keelway.pipeline import Node, Pipeline
from keelway.session.run.deferral import Deferral

NODES, CATALOG = "src/demo/nodes.py", "conf/base/catalog.yml"
REGISTRY = "src/demo/pipeline_registry.py"
PROD = """
    raw: {type: json.JSONDataset, filepath: prod/raw.json}
    cleaned: {type: json.JSONDataset, filepath: prod/cleaned.json, versioned: true}
    counted: {type: json.JSONDataset, filepath: prod/counted.json}
    report: {type: json.JSONDataset, filepath: prod/report.json}
    """
EVERY = ["clean", "count", "report", "total"]


def git(demo, *arguments):
    person = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *person, *arguments], cwd=demo.root, check=True, capture_output=True)


def commit(demo):
    git(demo, "init", "--initial-branch", "main")
    git(demo, "add", "--all")
    git(demo, "commit", "--message", "A step")


def changed(demo, selector="changed:main"):
    output = demo("graph", "--select", selector, "--format", "json").output
    nodes = json.loads(output[output.index("{") :])["nodes"]
    return sorted(node["name"] for node in nodes)


def stored(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def branch(quick):
    quick.write({"conf/prod/catalog.yml": PROD, "prod/raw.json": "[10, -5, 20]"})
    quick.write({".gitignore": "conf/local/\nprod/*.json\n", "sql/count.sql": "select 1"})
    quick.write({"conf/local/parameters.yml": "alpha: 2\n"})
    quick.write({"src/demo/late.py": "def wrap(it):\n    return it\n"})
    quick.edit(NODES, "return len(raw)", 'Path("sql", "count.sql")\n    return len(raw)')
    late = 'from demo.late import wrap\n    return wrap({"total": amount})'
    quick.edit(NODES, 'return {"total": amount}', late)
    commit(quick)
    return quick


@pytest.mark.parametrize(
    ("file", "old", "new", "nodes"),
    [
        (NODES, "x > 0", "x > 1", ["clean"]),
        (NODES, "def clean", "# A comment.\ndef clean", []),
        (NODES, "went wrong", "failed", EVERY),
        ("src/demo/late.py", "return it", "return [it]", ["report"]),
        ("sql/count.sql", "1", "2", ["count"]),
        ("data/raw.json", "-5", "5", ["clean", "count"]),
        ("conf/base/parameters.yml", "scale: 2", "scale: 3", ["total"]),
        (CATALOG, "data/cleaned", "data/tidy", ["clean", "total"]),
        (REGISTRY, 'count, "raw"', 'count, "cleaned"', ["count"]),
        ("pyproject.toml", "[tool", "[project]\ndependencies = ['rich']\n[tool", EVERY),
    ],
)
def test_an_edit_selects_the_nodes_that_it_reaches(branch, file, old, new, nodes):
    branch.edit(file, old, new)

    assert changed(branch) == nodes


def test_with_nothing_changed_the_run_says_so_and_succeeds(branch):
    branch("run")

    output = branch("run", "--select", "changed:main+", "--stale-only").output

    assert "Nothing has changed" in output
    assert "Running" not in output
    assert "no revision 'mian'" in branch("run", "-s", "changed:mian", status=1).output


def test_an_untracked_file_counts_and_an_unreadable_revision_counts_for_all(branch):
    branch.write({"conf/base/catalog_more.yml": "amount: {type: MemoryDataset}\n"})
    assert changed(branch) == ["report", "total"]

    branch.append(NODES, "import gone\n")
    commit(branch)
    branch.edit(NODES, "import gone\n", "")
    assert changed(branch) == EVERY


@pytest.mark.parametrize("runner", ["SequentialRunner", "ThreadRunner", "ParallelRunner"])
def test_a_changed_node_runs_on_the_other_environments_data(branch, runner):
    branch("run", "--env", "prod")
    before = stored(branch.root / "prod")
    branch.edit(NODES, '"total": amount', '"sum": amount')

    output = branch("run", "-s", "changed:main+", "--defer", "prod", "-r", runner).output

    assert "total runs too" in output
    assert "Reading cleaned from prod" in output
    assert branch.data("report") == {"sum": 60}
    assert not (branch.root / "data/cleaned.json").exists()
    assert stored(branch.root / "prod") == before


def test_a_resume_keeps_the_environment_the_version_and_the_commit(branch):
    branch("run", "--env", "prod")
    branch.edit(NODES, "sum(numbers)", "max(numbers)")
    branch.write({"fail_report": ""})
    branch("run", "-s", "changed:main+", "--defer", "prod", status=1)
    (branch.root / "fail_report").unlink()
    commit(branch)
    branch.write({"prod/cleaned.json/2999-01-01T00.00.00.000Z/cleaned.json": "[7]"})

    branch("run", "--resume")

    assert branch.data("report") == {"total": 40}


def test_an_output_in_the_other_environment_stops_the_run_before_any_node(branch):
    branch.edit(CATALOG, "data/report.json", "data/../prod/counted.json")

    output = branch("run", "--defer", "prod", status=1).output

    assert "'report' may not be saved" in output
    assert "where prod keeps 'counted'" in output
    assert "Running" not in output
    assert "prdo" in branch("run", "--defer", "prdo", status=1).output


def test_keys_come_from_there_and_its_checkpoint_stays(quick):
    entry = "{}: {{type: partitions.{}Dataset, path: {}, dataset: json.JSONDataset}}\n"
    kinds = {"days": "Partitioned", "feed": "Incremental", "sizes": "Partitioned"}
    for env, folder in (("base", "data"), ("prod", "prod")):
        entries = [entry.format(name, kind, f"{folder}/{name}") for name, kind in kinds.items()]
        quick.write({f"conf/{env}/catalog_parts.yml": "".join(entries)})
    quick.write({"prod/days/a": "[1]", "prod/days/b": "[1, 2]", "prod/feed/a": "1"})
    quick.write({"conf/prod/catalog.yml": PROD})
    nodes = 'node(nodes.count, "days", "sizes", each="days"), '
    nodes += 'node(nodes.count, "feed", "counted", confirms="feed")'
    quick.edit(REGISTRY, 'node(nodes.count, "raw", "counted", name="count")', nodes)
    before = stored(quick.root / "prod")

    output = quick("run", "--pipelines", "side", "--defer", "prod", "-r", "ParallelRunner").output

    assert [it.read_text().strip() for it in sorted(quick.root.glob("data/sizes/*"))] == ["1", "2"]
    assert quick.data("counted") == 1
    assert stored(quick.root / "prod") == before, output


def test_a_query_of_a_table_that_the_run_writes_sees_the_runs_own_rows(quick):
    entries = """
        orders: {{type: pandas.SQLTableDataset, table_name: orders, credentials: {0}}}
        ordered: {{type: pandas.SQLQueryDataset, sql: select * from orders, credentials: {0}}}
        """
    for env in ("base", "prod"):
        login = f"{{con: 'sqlite:///{env}.db'}}"
        quick.write({f"conf/{env}/catalog_tables.yml": entries.format(login)})
    quick.write({"conf/prod/catalog.yml": PROD, "prod/raw.json": "[1, 2, 3, 4]"})
    nodes = 'node(lambda raw: __import__("pandas").DataFrame({"a": raw}), "raw", "orders"), '
    quick.edit(REGISTRY, 'node(nodes.count, "raw"', f'{nodes}node(nodes.count, "ordered"')

    quick("run", "--pipelines", "side", "--defer", "prod")

    assert quick.data("counted") == 4


def test_a_tenant_reads_nothing_there_that_is_not_its_own(branch):
    branch.write({"tenants.yml": f"acme: {{storage: ['{branch.root}/data']}}\n"})
    flags = ("--tenant", "acme", "--tenants", "tenants.yml")

    output = branch("run", "--defer", "prod", *flags, status=1).output

    assert "Tenant 'acme' may not read dataset 'raw'" in output


def file(path):
    return {"type": "json.JSONDataset", "filepath": path}


def folder(path):
    kind = {"type": "partitions.PartitionedDataset", "dataset": "json.JSONDataset"}
    return kind | {"path": path, "gone_keys": "drop"}


def table(url, name="orders", **arguments):
    entry = {"type": "pandas.SQLTableDataset", "table_name": name, "credentials": {"con": url}}
    return entry | {"load_args": arguments, "save_args": arguments}


THEIRS = {
    "report": file("prod/report.json"),
    "days": folder("prod/days"),
    "remote": file("s3://lake/prod/a.json") | {"credentials": "absent"},
    "{name}_model": file("models/{name}/model.json"),
    "own_model": file("prod/own.json"),
    "logs": file("logs/day-*.json"),
    "orders": table("postgresql://reader@localhost:5432/shop"),
    "events": table("sqlite:///prod/events.db"),
    "secret": table("", "Salaries") | {"credentials": "absent"},
}


@pytest.mark.parametrize(
    ("output", "is_refused"),
    [
        (file("data/../prod/report.json"), True),
        (file("link/report.json"), True),
        (file("hard.json"), True),
        (file("prod/days/new.json"), True),
        (file("s3a://lake//prod/a.json"), True),
        (file("s3://lake/dev/../prod/a.json"), True),
        (file("models/unused/model.json"), True),
        (file("logs/day-9.json"), True),
        (folder("prod"), True),
        (folder("models"), True),
        (folder("holds_a_link"), True),
        (folder("s3://lake/prod"), True),
        (table("postgresql+psycopg://writer@127.0.0.1/shop", schema="public"), True),
        (table("sqlite:///link/events.db"), True),
        (table("sqlite:///data/own.db", "salaries"), True),
        (file("prod/report.json.new"), False),
        (file("models/own/model.json"), False),
        (folder("s3://lake/production"), False),
        (table("postgresql://writer@localhost/shop", schema="dev"), False),
    ],
)
def test_a_place_is_known_however_it_is_spelt(output, is_refused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("prod/days", "data", "holds_a_link"):
        os.makedirs(name)
    sqlite3.connect("prod/report.json").close()
    os.link("prod/report.json", "hard.json")
    os.symlink("prod", "link")
    os.symlink("../prod/days", "holds_a_link/days")
    theirs, own = DataCatalog.from_config(THEIRS), DataCatalog.from_config({"out": output})
    deferral = Deferral("prod", theirs, own, [], str(tmp_path))
    pipeline = Pipeline([Node(len, "report", "out")])

    if is_refused:
        with pytest.raises(RunError, match="With --defer prod, 'out' may not be saved"):
            deferral.check_outputs(pipeline)
    else:
        deferral.check_outputs(pipeline)
        with pytest.raises(RunError, match="'report' may not be saved"):
            theirs.save("report", 1)
