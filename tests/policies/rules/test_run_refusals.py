"""The gate reports what a run would refuse, and passes what a run takes."""

import pytest

from keelway.errors import DatasetError
from keelway.io import DataCatalog
from keelway.io.traits import Traits
from keelway.io.usage import Usage
from keelway_policies.findings import Severity
from tests.policies.gate.projects import (
    MORE_CATALOG,
    NODES,
    ON_KEDRO,
    REGISTRY,
    SETTINGS,
    findings,
    make_project,
    with_nodes,
)

HOOKS, PARAMETERS = "src/shop/hooks.py", "conf/base/parameters_fit.yml"
AUDIT = "src/shop/pipelines/audit"
STEP = "def step(*inputs):\n    return inputs\n"
EMPTY = "from keelway import Pipeline\ndef create_pipeline():{}\n    return Pipeline([])"
CSV = "type: pandas.CSVDataset, filepath: data/out.csv"
PARTS = "type: partitions.PartitionedDataset, dataset: pandas.CSVDataset, overwrite: true"
TABLE = "type: pandas.SQLTableDataset, credentials: db, table_name: t, save_args: {if_exists: %s}"


def saved(entry, mark="", more=""):
    node = with_nodes('Node(step, "orders", "out", name="save"),')
    return node | {MORE_CATALOG: f"out: {{{entry}}}{mark}\n{more}"}


def by_key(entry, mark=""):
    node = 'Node(step, ["partition:key", "orders"], "out", name="save", each="orders"),'
    return saved(entry, mark) | with_nodes(node)


def two_saves(first, second, mark="", source="orders"):
    nodes = with_nodes(
        'Node(step, "orders", "first", name="a"),', f'Node(step, "{source}", "second", name="b"),'
    )
    return nodes | {MORE_CATALOG: f"first: {{{first}}}\nsecond: {{{second}}}{mark}"}


def chunks(entry, mark="", body="for row in rows:\n        yield row"):
    nodes = with_nodes(
        f'Node(split, "orders", "out", name="split"),{mark}', 'Node(step, "out", None, name="use"),'
    )
    catalog = {MORE_CATALOG: f"out: {{{entry}}}"} if entry else {}
    return nodes | catalog | {NODES: f"{STEP}def split(rows):\n    {body}\n"}


def hook(method="@hook_impl\n    def after_node_run(self): ...", setting="HOOKS = (Audit(),)"):
    return {
        HOOKS: f"from kedro.framework.hooks import hook_impl\nclass Audit:\n    {method}",
        SETTINGS: f"from .hooks import Audit\n{setting}",
    }


def model(parameters, extra=""):
    return with_nodes('Node(fit, "params:fit", None, name="fit"),') | {
        NODES: f"from pydantic import BaseModel, Field\n{STEP}"
        "class Tree(BaseModel):\n    depth: int = 3\n"
        f"class Fit(BaseModel):\n    test_size: float = 0.2\n    tree: Tree = Tree()\n    {extra}\n"
        "def fit(options: Fit): ...",
        PARAMETERS: f"fit:\n  {parameters}",
    }


def validated(prefix, mark=""):
    check = {"src/shop/checks.py": f"{prefix}def sane(data): ..."}
    return check | saved(f"{CSV}, validator: {{class: shop.checks.sane}}", mark)


FIRES = {
    "one-writer-per-location": {
        "two spellings": two_saves(CSV, CSV.replace("data/", "./data//"), " <<<"),
        "on Kedro": ON_KEDRO | two_saves(CSV, CSV, " <<<"),
        "an append, then a plain save": two_saves(f"{CSV}, save_args: {{mode: a}}", CSV, " <<<"),
        "a plain save beside an append": two_saves(CSV, f"{CSV}, save_args: {{mode: a}}", " <<<"),
        "inside a cache": two_saves(CSV, f"type: CachedDataset, dataset: {{{CSV}}}", " <<<"),
        "a table": two_saves(TABLE % "replace", TABLE % "replace", " <<<"),
        "a folder": two_saves(f"{PARTS}, path: data/p", f"{PARTS}, path: data/p/", " <<<"),
    },
    "no-memory-outputs": {
        "chunks in memory": chunks(None, " <<<"),
        "chunks in a file": chunks(CSV, " <<<"),
        "chunks from another generator": chunks(CSV, " <<<", "yield from rows"),
        "two chunks": chunks(CSV, " <<<", "yield 1\n    yield 2"),
        "a slip in what one pipeline ends with": with_nodes(
            'Node(step, "orders", "summary", name="a"), <<<',
            'Node(step, "summary", None, name="b"),',
        )
        | {
            MORE_CATALOG: f"sumary: {{{CSV}}}",
            REGISTRY: "from .pipelines.report import create_pipeline as make\n"
            "def register_pipelines():\n"
            "    return {'__default__': make(), 'part': make().only_nodes('a')}",
        },
    },
    "exported-pipelines": {
        "no __init__.py": {f"{AUDIT}/pipeline.py": EMPTY.format(" <<<")},
        "under another name": {
            f"{AUDIT}/pipeline.py": EMPTY.format(" <<<"),
            f"{AUDIT}/__init__.py": "from .pipeline import create_pipeline as audit",
        },
    },
    "invalid-setting": {
        "HOOK": hook(setting="HOOK = (Audit(),) <<<"),
        "small letters": hook(setting="hooks = [Audit()] <<<"),
        "a library's hook": {SETTINGS: "from acme import SparkHooks\nHOOK = (SparkHooks(),) <<<"},
        "a folder": {SETTINGS: "CONF_SORCE = 'conf' <<<"},
        "no comma": hook(setting="HOOKS = (Audit()) <<<"),
        "a class": hook(setting="HOOKS = (Audit,) <<<"),
        "a misspelt hook": hook("@hook_impl\n    def after_nodes_run(self): ... <<<"),
        "no mark": hook("def after_node_run(self): ... <<<"),
        "a metric": {"conf/base/hooks.yml": "mlflow:\n  metrics: [totlas] <<<"},
    },
    "invalid-catalog-entry": {
        "one file for each key": by_key(CSV, " <<<"),
        "a fate that is none": by_key(f"{PARTS}, path: data/p, gone_keys: yes", " <<<"),
        "a quoted false": saved(f"{CSV}, versioned: 'false'", " <<<"),
        "a quoted option": saved(f"{CSV}, save_args: {{index: 'False'}}", " <<<"),
        "a quoted no": saved(PARTS.replace("true", "'no'") + ", path: data/p", " <<<"),
        "an inner validator": saved(
            f"type: CachedDataset, dataset: {{{CSV}, validator: a.B}}", " <<<"
        ),
        "an async validator": validated("async ", " <<<"),
        "emptying the project": saved(f"{PARTS}, path: .", " <<<"),
        "emptying the code": saved(f"{PARTS}, path: src/shop", " <<<"),
        "emptying another's folder": saved(f"{PARTS}, path: data", " <<<"),
        "Spark over another's data": saved(
            "type: spark.SparkDataset, filepath: 's3a://lake/a'",
            " <<<",
            "other: {type: text.TextDataset, filepath: 's3://lake/a/b.txt'}",
        ),
    },
    "missing-parameter": {
        "a model's key": model("test_sise: 0.5 <<<"),
        "an inner model's key": model("tree:\n    detph: 5 <<<"),
        "a command": {"run.sh": "keelway run --params raet=0.3 <<<"},
        "a run file": {"run.yml": "run:\n  params: {raet: 0.3} <<<"},
    },
}
PASSES = {
    "one-writer-per-location": {
        "two appends": two_saves(*[f"{CSV}, save_args: {{mode: a}}"] * 2),
        "two appends to a table": two_saves(TABLE % "append", TABLE % "append"),
        "an update": two_saves(CSV, CSV, source="first"),
    },
    "no-memory-outputs": {
        "chunks that are appended": chunks(f"{CSV}, save_args: {{mode: a}}"),
        "the last chunk is meant": chunks(f"{CSV}, metadata: {{keep: last}}"),
        "checkpoints": chunks("type: pickle.PickleDataset, filepath: data/model.pkl"),
        "partitions": chunks(PARTS.replace("true", "false") + ", path: data/p"),
        "a team's own type": chunks("type: shop.io.LogDataset, filepath: data/a.log"),
        "one chunk": chunks(CSV, body="if rows:\n        yield 1\n    else:\n        yield 2"),
        "the first alone": chunks(CSV, body="for row in rows:\n        yield row\n        break"),
        "an inner generator": chunks(
            CSV, body="def f():\n        yield from rows\n    return [*f()]"
        ),
    },
    "exported-pipelines": {"helpers": {f"{AUDIT}/__init__.py": "", f"{AUDIT}/text.py": ""}},
    "invalid-setting": {
        "a hook": hook(),
        "constants": {SETTINGS: "BOOKS = ('a', 'b')\nHOOK = 'https://example.com'"},
        "a module": hook(setting="from . import hooks\nHOOKS = (hooks.Audit(),)"),
        "a library's": {
            SETTINGS: "import acme\nHOOKS = acme.hooks()\nSESSION_CLASS = acme.session"
        },
        "specname": hook("@hook_impl(specname='after_node_run')\n    def after_nodes(self): ..."),
        "a metric": {"conf/base/hooks.yml": "mlflow:\n  metrics: [totals]"},
    },
    "invalid-catalog-entry": {
        "a validator": validated(""),
        "a file for each key": by_key(f"{PARTS}, path: data/p"),
        "a folder of its own": saved(
            f"{PARTS}, path: data/p", more="all: {type: a.B, filepath: 'data/p/*.csv'}"
        ),
        "only read": {MORE_CATALOG: f"out: {{{PARTS}, path: data}}"},
    },
    "missing-input": {"the key": by_key(f"{PARTS}, path: data/p")},
    "missing-parameter": {
        "another key": model("test_size: 0.5\n  note: a"),
        "an alias": model("seeds: 1", "seed: int = Field(0, alias='seeds')"),
        "a command": {"run.sh": "keelway run --params rate=0.3,for_a_hook=1"},
        "one for the catalog": saved("type: a.B, filepath: '${runtime_params:rates,a}'")
        | {"run.sh": "keelway run --params rates=b"},
    },
}


@pytest.mark.parametrize(("rule", "case"), [(r, case) for r in FIRES for case in FIRES[r]])
def test_what_a_run_refuses_is_an_error_by_default(expect, rule, case):
    (found,) = expect(rule, FIRES[rule][case], profile="standard")
    assert found.severity is Severity.ERROR


@pytest.mark.parametrize(("rule", "case"), [(r, case) for r in PASSES for case in PASSES[r]])
def test_what_a_run_takes_passes(expect, rule, case):
    assert not expect(rule, PASSES[rule][case], profile="standard")


def test_chunks_are_found_in_imported_pipelines_too(expect):
    assert expect("no-memory-outputs", chunks(CSV, " <<<"), deep=60)


APPEND = {"save_args": {"mode": "a"}}
OPENED = {"fs_args": {"open_args_save": {"mode": "ab"}}}
APPENDS = [
    ("pandas.CSVDataset", "a.csv", APPEND),
    ("pandas.CSVDataset", "a.csv.gz", OPENED),
    ("pandas.CSVDataset", "a.csv.zip", APPEND),
    ("pandas.CSVDataset", "a.csv", APPEND | {"versioned": True}),
    *(
        ("pandas.CSVDataset", f"{store}://127.0.0.1/a.csv", APPEND)
        for store in ("s3", "s3a", "gcs", "abfss", "memory", "http", "simplecache::s3")
    ),
    ("pandas.JSONDataset", "a.json", APPEND),
    ("pandas.JSONDataset", "a.json", {"save_args": {"mode": "a", "lines": True}}),
    ("pandas.ParquetDataset", "a.parquet", {"save_args": {"append": True}}),
    ("pandas.ExcelDataset", "a.xlsx", APPEND),
    ("pandas.ExcelDataset", "a.xlsx", {"save_args": {"writer": {"mode": "a"}}}),
    ("polars.EagerPolarsDataset", "a.csv", OPENED | {"file_format": "csv"}),
    ("polars.EagerPolarsDataset", "a.parquet", OPENED | {"file_format": "parquet"}),
    ("json.JSONDataset", "a.json", OPENED),
    ("pickle.PickleDataset", "a.pkl", OPENED),
    ("text.TextDataset", "a.txt", OPENED),
    ("yaml.YAMLDataset", "a.yml", OPENED),
]


@pytest.mark.parametrize(("kind", "path", "options"), APPENDS)
def test_the_gate_and_the_datasets_agree_on_what_can_be_appended(tmp_path, kind, path, options):
    if library := {"gcs": "gcsfs", "abfss": "adlfs"}.get(path.partition(":")[0]):
        pytest.importorskip(library)
    entry = {"type": kind, "filepath": path, **options}
    make_project(tmp_path, saved(str(entry)[1:-1]))
    try:
        dataset = DataCatalog.from_config({"out": entry})["out"]
        Traits(dataset).prepare(Usage("out", is_written=True, in_run=True))
        refusal = ""
    except DatasetError as error:
        refusal = str(error)
    if "install gcsfs" in refusal or "abfss" in refusal:
        pytest.skip("The store's library is not installed.")
    assert not refusal or "appended to" in refusal
    assert bool(findings(tmp_path, "invalid-catalog-entry")) == bool(refusal)
