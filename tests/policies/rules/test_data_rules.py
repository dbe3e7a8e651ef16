"""The rules about datasets and parameters."""

import pytest

from keelway_policies.findings import Severity
from tests.policies.gate.projects import (
    CATALOG,
    CLEAN,
    MORE_CATALOG,
    PIPELINE,
    REGISTRY,
    SETTINGS,
    findings,
    make_project,
    with_nodes,
)


def entry(name, kind="pandas.CSVDataset", path=None, more="", mark=""):
    path = path or "data/" + name.strip('"')
    return f"{name}: {mark}\n  type: {kind}\n  filepath: {path}\n{more}"


def marking(text, line):
    return "\n".join(f"{x} <<<" if line in x else x for x in text.split("\n"))


LOST = with_nodes('Node(step, "totals", "chart", name="draw"), <<<')
DRAWN = with_nodes('Node(step, "totals", "chart", name="draw"),')
CUT = {PIPELINE: marking(CLEAN[PIPELINE], 'name="clean"')}
HOOK_THAT_ADDS = {
    "src/shop/hooks.py": """
        def after_catalog_created(catalog):
            catalog["rates"] = 3
        """
}
NAMESPACED = """
    from keelway import Node, Pipeline
    from .nodes import step

    def create_pipeline():
        base = Pipeline([Node(step, "orders", "sums", name="sum")]){}
        return Pipeline(base, namespace="eu", inputs="orders", {})
    """

FIRES = {
    "no-memory-outputs": {
        "no entry": LOST,
        "declared in memory": LOST | {MORE_CATALOG: "chart:\n  type: MemoryDataset"},
        "old spelling": LOST | {MORE_CATALOG: "chart:\n  type: kedro.io.MemoryDataSet"},
        "memory catch-all": LOST | {MORE_CATALOG: '"{any}":\n  type: MemoryDataset'},
        "cached memory": LOST
        | {MORE_CATALOG: "chart:\n  type: CachedDataset\n  dataset: {type: MemoryDataset}"},
        "only in local": LOST | {"conf/local/catalog.yml": entry("chart")},
        "the namespace renames it away": {
            PIPELINE: NAMESPACED.format(" <<<", ""),
            MORE_CATALOG: entry("sums"),
        },
        "once for all pipelines and environments": LOST
        | {"conf/prod/parameters.yml": "rate: 1", "conf/staging/parameters.yml": "rate: 2"},
    },
    "no-memory-across-tasks": {
        "policy": CUT | {"policy.yml": "task_boundaries: node"},
        "kedro-airflow": CUT | {"Makefile": "dag:\n\tkedro airflow create"},
        "deploy by node": CUT | {"deploy.sh": "keelway deploy airflow --group-by node"},
        "deploy.yml": CUT
        | {"deploy.sh": "keelway deploy airflow", "conf/base/deploy.yml": "group_by: node"},
        "a run of one node": CUT | {"job.sh": "keelway run --nodes total"},
        "a DAG": CUT | {"dags/shop.py": 'KedroOperator(task_id="t", node_name="total")'},
    },
    "missing-input": {
        "misspelt": with_nodes('Node(step, "odrers", None, name="show"), <<<'),
        "only in one environment": with_nodes('Node(step, "rates", None, name="show"), <<<')
        | {"conf/prod/catalog.yml": entry("rates")},
    },
    "missing-parameter": {
        "absent": with_nodes('Node(step, "params:rat", None, name="show"), <<<'),
        "nested": with_nodes('Node(step, "params:rate.low", None, name="show"), <<<'),
    },
    "misspelt-catalog-entry": {"swapped letters": {MORE_CATALOG: entry("claened", mark="<<<")}},
    "unused-catalog-entry": {"stale": {MORE_CATALOG: entry("old_report", mark="<<<")}},
    "invalid-catalog-entry": {
        "template without an underscore": {MORE_CATALOG: "csv: &csv <<<\n  load_args: {sep: ';'}"},
        "unknown placeholder": {MORE_CATALOG: entry('"{a}_csv"', path="d/{b}", mark="<<<")},
        "second catch-all": {MORE_CATALOG: entry('"{a}"') + entry('"{b}"', mark="<<<")},
    },
    "no-pickle-across-teams": {
        "shared bucket": {
            MORE_CATALOG: entry("m", "pickle.PickleDataset", "s3://shared-ml/m.bin", mark="<<<")
        },
        "partitions of pickles": {
            "policy.yml": "shared_storage: [s3://lake]",
            MORE_CATALOG: """
            m: <<<
              type: partitions.PartitionedDataset
              path: s3a://lake/models
              dataset: pickle.PickleDataset
            """,
        },
        "through a global and a factory": DRAWN
        | {
            "conf/base/globals.yml": "root: s3://shared",
            MORE_CATALOG: entry(
                '"ch{x}"', "pickle.PickleDataset", "${globals:root}/{x}", mark="<<<"
            ),
        },
    },
    "shared-data-has-validator": {
        "a table": DRAWN | {MORE_CATALOG: entry("chart", path="s3://shared/c.csv", mark="<<<")}
    },
    "approved-dataset-type": {
        "a vendor's": {MORE_CATALOG: entry("m", "vendor.ScoreDataset <<<")},
        "wrapped": {
            MORE_CATALOG: "m:\n  type: CachedDataset\n  dataset:\n    type: a.BDataset <<<"
        },
    },
    "no-invented-dots": {
        "no such namespace": with_nodes('Node(step, "totals", "totals.eu", name="eu"), <<<')
    },
    "one-writer-per-location": {
        "two outputs": with_nodes('Node(step, "orders", "zeta", name="z"),')
        | {MORE_CATALOG: entry("zeta", path="data/totals.parquet", mark="<<<")}
    },
}
PASSES = {
    "no-memory-outputs": {
        "an intermediate": {},
        "a factory": DRAWN | {MORE_CATALOG: entry('"ch{rest}"')},
        "a catch-all": DRAWN | {MORE_CATALOG: entry('"{name}"')},
        "the namespace renames it to an entry": {
            PIPELINE: NAMESPACED.format("", 'outputs={"sums": "totals"}')
        },
        "a namespaced entry": {PIPELINE: NAMESPACED.format("", ""), MORE_CATALOG: entry("eu.sums")},
        "no output": with_nodes('Node(step, "totals", None, name="show"),'),
        "transcoded": with_nodes('Node(step, "totals", "chart@csv", name="draw"),')
        | {MORE_CATALOG: entry("chart@csv")},
        "in memory only for tests": {"conf/test/catalog.yml": "totals: {type: MemoryDataset}"},
        "a pattern from settings.py": DRAWN
        | {
            SETTINGS: 'CONFIG_LOADER_ARGS = {"config_patterns": {"catalog": ["cat*", "sets*"]}}',
            "conf/base/sets.yml": entry("chart"),
        },
        "a custom resolver": DRAWN
        | {
            SETTINGS: "import time\nCONFIG_LOADER_ARGS = {'custom_resolvers': {'now': time.time}}",
            MORE_CATALOG: entry("chart", path="data/${now:}.csv"),
        },
    },
    "no-memory-across-tasks": {
        "no deployment": {},
        "a whole run": {"job.sh": "keelway run --env prod"},
        "grouped by memory": {"deploy.sh": "keelway deploy airflow"},
        "saved": {"policy.yml": "task_boundaries: node", MORE_CATALOG: entry("cleaned")},
        "both nodes in one run": {"job.sh": "keelway run --nodes=clean,total"},
    },
    "missing-input": {
        "a factory": with_nodes('Node(step, "eu_csv", None, name="show"),')
        | {MORE_CATALOG: entry('"{region}_csv"')},
        "another format of an output": with_nodes(
            'Node(step, "totals", "t@csv", name="a"),', 'Node(step, "t@spark", None, name="b"),'
        )
        | {MORE_CATALOG: entry("t@csv") + entry("t@spark")},
    },
    "missing-parameter": {
        "nested": with_nodes('Node(step, ["params:fit.depth", "parameters"], None, name="s"),')
        | {"conf/base/parameters_fit.yml": "fit: {depth: 3}"},
        "given by the command": with_nodes('Node(step, "params:day", None, name="show"),')
        | {"job.sh": "keelway run --params day=$DAY"},
        "a runtime parameter": with_nodes('Node(step, "params:day", None, name="show"),')
        | {"conf/base/parameters_day.yml": "day: ${runtime_params:day}"},
    },
    "misspelt-catalog-entry": {
        "unlike any name": {MORE_CATALOG: entry("old_report")},
        "like a saved dataset": {MORE_CATALOG: entry("totals2")},
    },
    "unused-catalog-entry": {
        "a template": {MORE_CATALOG: entry("_csv")},
        "loaded by code": {MORE_CATALOG: entry("extra"), "look.py": "catalog.load('extra')"},
    },
    "invalid-catalog-entry": {
        "a template": {MORE_CATALOG: "_csv: &csv\n  type: pandas.CSVDataset\nx:\n  <<: *csv"}
    },
    "no-pickle-across-teams": {
        "the team's own": {MORE_CATALOG: entry("m", "pickle.PickleDataset", "s3://ops/m.pkl")},
        "a look-alike prefix": {
            "policy.yml": "shared_storage: [s3://lake]",
            MORE_CATALOG: entry("m", "pickle.PickleDataset", "s3://lake-ops/m.pkl"),
        },
        "a table": {MORE_CATALOG: entry("m", path="s3://shared/m.csv")},
    },
    "shared-data-has-validator": {
        "has one": DRAWN
        | {MORE_CATALOG: entry("chart", path="s3://shared/c.csv", more="  validator: shop.Chart")},
        "not a table": DRAWN | {MORE_CATALOG: entry("chart", "text.TextDataset", "s3://shared/c")},
    },
    "approved-dataset-type": {
        "by its long name": {MORE_CATALOG: entry("m", "kedro_datasets.pandas.CSVDataset")},
        "by the policy": {
            "policy.yml": "dataset_types: [vendor.*]",
            MORE_CATALOG: entry("m", "vendor.ScoreDataset"),
        },
    },
    "no-invented-dots": {
        "a namespace": {PIPELINE: NAMESPACED.format("", "")},
        "a nested parameter": with_nodes('Node(step, "params:fit.depth", None, name="show"),'),
    },
    "one-writer-per-location": {
        "one reads what the other writes": with_nodes('Node(step, "zeta", None, name="z"),')
        | {MORE_CATALOG: entry("zeta", path="data/totals.parquet")}
    },
}


@pytest.mark.parametrize(("rule", "case"), [(r, case) for r in FIRES for case in FIRES[r]])
def test_a_violation_is_found_at_its_line(expect, rule, case):
    assert expect(rule, FIRES[rule][case])


@pytest.mark.parametrize(("rule", "case"), [(r, case) for r in FIRES for case in PASSES[r]])
def test_a_look_alike_passes(expect, rule, case):
    assert not expect(rule, PASSES[rule][case])


def test_a_lost_output_is_shown_with_the_nearest_catalog_name(expect):
    (found,) = expect("no-memory-outputs", LOST | {MORE_CATALOG: entry("charts")})
    assert found.fix == f"Did you mean 'charts' ({MORE_CATALOG}:1)?"


def test_an_output_that_only_one_environment_loses_names_it(expect):
    files = {
        PIPELINE: marking(CLEAN[PIPELINE], 'name="total"'),
        "conf/prod/catalog.yml": "totals: {type: MemoryDataset}",
    }
    (found,) = expect("no-memory-outputs", files)
    assert "in 'prod' (conf/prod/catalog.yml:1)" in found.message


def test_an_input_that_a_hook_may_add_is_only_a_warning(expect):
    files = with_nodes('Node(step, "rates", None, name="show"), <<<') | HOOK_THAT_ADDS
    assert [found.severity for found in expect("missing-input", files)] == [Severity.WARNING]


def test_the_base_environment_comes_from_the_settings(tmp_path):
    files = {
        SETTINGS: "CONFIG_LOADER_ARGS = dict(base_env='common', default_run_env='dev')",
        CATALOG: None,
        "conf/base/parameters.yml": None,
        "conf/common/catalog.yml": CLEAN[CATALOG],
        "conf/dev/parameters.yml": "rate: 1",
    }
    make_project(tmp_path, files)
    assert findings(tmp_path) == []


def test_a_pipeline_outside_the_default_is_checked_too(expect):
    registry = """
        from keelway import Node, Pipeline
        from shop.pipelines import report

        def register_pipelines():
            audit = Pipeline([Node(len, "orders", "count", name="count")]) <<<
            return {"__default__": report.create_pipeline(), "audit": audit}
        """
    assert expect("no-memory-outputs", {REGISTRY: registry})
