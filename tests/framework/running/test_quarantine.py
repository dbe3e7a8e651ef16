"""Bad rows in a project's runs. The rows are records, so that no run has to import pandas."""

import json

import pytest

from keelway import Node, Pipeline
from keelway.runner.quarantine import in_quarantine_order

JSON = "type: json.JSONDataset, filepath: data"
PARTS = "type: partitions.PartitionedDataset, dataset: json.JSONDataset, filename_suffix: .json"
CHECK = "validator: {class: demo.nodes.Row, quarantine: bad, max_bad: 50%}"
CATALOG = "conf/base/catalog.yml"
BAD = {"n": -5, "_reasons": "n: Input should be greater than 0"}


def rows(*numbers):
    return json.dumps([{"n": number} for number in numbers])


def project(demo, nodes, catalog, **files):
    demo.write(
        {
            "src/demo/nodes.py": """
                from pydantic import BaseModel, PositiveInt

                class Row(BaseModel):
                    n: PositiveInt

                def same(rows, *others):
                    return rows

                def first(parts):
                    return parts[min(parts)]()
                """,
            "src/demo/pipeline_registry.py": f"""
                from keelway import Node, Pipeline
                from demo.nodes import first, same

                def register_pipelines():
                    return {{"__default__": Pipeline([{nodes}])}}
                """,
            CATALOG: "\n".join(catalog),
            "data/raw.json": rows(1, -5, 2),
            **{f"data/days/{day}.json": text for day, text in files.items()},
        }
    )
    return demo


def counts(demo):
    found = json.loads(demo("runs", "show", "--json").output)["validation"]
    return [tuple(it.values()) for it in found]


TWO_READERS = "Node(same, 'raw', 'a', name='a'), Node(same, 'raw', 'b', name='b')"
PLAIN = [f"{name}: {{{JSON}/{name}.json}}" for name in ("a", "b", "bad")]


def test_bad_rows_are_this_runs_and_stale_only_keeps_them_true(quick):
    demo = project(quick, TWO_READERS, [f"raw: {{{JSON}/raw.json, {CHECK}}}", *PLAIN])
    demo("run")
    assert demo.data("a") == demo.data("b") == [{"n": 1}, {"n": 2}]
    assert demo.data("bad") == [BAD]
    assert counts(demo) == [("raw", "load", 3, 1, 0)]
    assert "SET ASIDE" in demo("runs", "show").output
    assert demo.ran("--stale-only") == []
    (demo.root / "data/bad.json").unlink()
    assert demo.ran("--stale-only") == ["a"]
    assert demo.data("bad") == [BAD]

    demo.write({"data/raw.json": rows(1, -5, -5)})
    assert "2 of 3 rows are bad, and 'max_bad' is 50%" in demo("run", status=1).output
    assert demo.data("bad") == [BAD, BAD]
    assert counts(demo) == [("raw", "load", 3, 2, 0)]
    demo.write({"data/raw.json": rows(1)})
    demo("run", "--stale-only")
    assert demo.data("bad") == []
    demo.append(CATALOG, f"\nold: {{{JSON}/old.json}}")
    findings = demo("check", "--format", "json", status=None).output
    assert "No node uses 'old'" in findings
    assert "No node uses 'bad'" not in findings


def test_a_load_does_not_empty_what_the_save_set_aside(quick):
    nodes = "Node(same, 'raw', 'mid', name='a'), Node(same, ['mid', 'bad'], 'b', name='b')"
    catalog = [f"raw: {{{JSON}/raw.json}}", f"mid: {{{JSON}/mid.json, {CHECK}}}", *PLAIN]
    demo = project(quick, nodes, catalog)
    demo("run", "--runner", "ThreadRunner")
    demo("run", "--nodes", "b")
    assert (demo.data("mid"), demo.data("bad")) == ([{"n": 1}, {"n": 2}], [BAD])


def test_two_readers_in_two_processes_append_once(quick):
    csv = "type: pandas.CSVDataset, filepath: data"
    catalog = [
        f"raw: {{{csv}/raw.csv, {CHECK}}}",
        f"bad: {{{csv}/bad.csv, save_args: {{mode: a}}}}",
    ]
    demo = project(quick, TWO_READERS, catalog)
    demo.write({"data/raw.csv": "n\n1\n-5\n2\n"})
    demo("run", "--runner", "ParallelRunner")
    assert (demo.root / "data/bad.csv").read_text() == f"n,_reasons\n-5,{BAD['_reasons']}\n"


@pytest.mark.parametrize("runner", ["SequentialRunner", "ParallelRunner"])
def test_each_key_has_its_own_bad_rows(quick, runner):
    catalog = [f"days: {{{PARTS}, path: data/days, {CHECK}}}"]
    catalog += [f"{name}: {{{PARTS}, path: data/{name}}}" for name in ("a", "bad")]
    nodes = "Node(same, 'days', 'a', name='a', each='days')"
    demo = project(quick, nodes, catalog, mon=rows(1, -5), tue=rows(-5, 2, 3))
    demo("run", "--runner", runner)
    assert demo.data("bad/mon") == demo.data("bad/tue") == [BAD]
    assert counts(demo) == [("days", "load", 5, 2, 0)]
    demo.write({"data/days/tue.json": rows(2)})
    assert demo.ran("--stale-only") == ["a[tue]"]
    assert (demo.data("bad/mon"), demo.data("bad/tue")) == ([BAD], [])


def test_a_table_that_every_key_loads_whole_is_set_aside_once(quick):
    catalog = [f"raw: {{{JSON}/raw.json, {CHECK}}}", f"bad: {{{JSON}/bad.json}}"]
    catalog += [f"{name}: {{{PARTS}, path: data/{name}}}" for name in ("a", "days")]
    nodes = "Node(same, ['raw', 'days'], 'a', name='a', each='days')"
    demo = project(quick, nodes, catalog, mon="1", tue="2")
    assert demo.ran() == ["a[mon]", "a[tue]", "set_aside_raw"]
    assert (demo.data("bad"), counts(demo)) == ([BAD], [("raw", "load", 3, 1, 0)])
    assert demo.ran("--stale-only") == []


def test_partitions_that_the_first_reader_leaves_are_checked_too(quick):
    catalog = [f"days: {{{PARTS}, path: data/days, {CHECK}}}", *PLAIN]
    demo = project(quick, "Node(first, 'days', 'a')", catalog, mon=rows(1), tue=rows(-5, 2))
    demo("run")
    assert demo.data("bad") == [BAD | {"_partition": "tue"}]


def test_a_partition_that_is_gone_leaves_no_bad_rows(quick):
    catalog = [f"days: {{{PARTS}, path: data/days, {CHECK}}}", f"bad: {{{PARTS}, path: data/bad}}"]
    demo = project(quick, "Node(first, 'days', 'a')", catalog, mon=rows(1), tue=rows(-5, 2))
    demo("run")
    assert demo.data("bad/tue") == [BAD]
    (demo.root / "data/days/tue.json").unlink()
    demo("run")
    assert demo.data("bad/tue") == []


def test_the_tasks_of_an_orchestrated_run_keep_the_order_and_append_once(quick):
    bad = "bad: {type: pandas.CSVDataset, filepath: data/bad.csv, save_args: {mode: a}}"
    catalog = [f"raw: {{type: pandas.CSVDataset, filepath: data/raw.csv, {CHECK}}}", bad]
    demo = project(quick, f"{TWO_READERS}, Node(same, 'bad', 'c', name='c')", catalog)
    demo.write({"data/raw.csv": "n\n1\n-5\n2\n"})
    run = "--run-id", "one", "--save-version", "2026-01-31T08.00.00.000Z"
    demo("run", "--nodes", "b", *run)
    demo("run", "--nodes", "a", *run)
    assert (demo.root / "data/bad.csv").read_text().count("-5") == 1

    pipeline = Pipeline([Node(len, "raw", "z", name="z"), Node(len, "bad", "c", name="c")])
    entries = {"raw": {"validator": {"class": "a.B", "quarantine": "bad"}}}
    assert [it.name for it in in_quarantine_order(pipeline, entries.get).nodes] == ["z", "c"]


def test_runs_show_counts_warnings(quick):
    warn = "validator: {class: demo.nodes.Row, severity: warn}"
    demo = project(quick, TWO_READERS, [f"raw: {{{JSON}/raw.json, {warn}}}", *PLAIN])
    demo("run")
    assert counts(demo) == [("raw", "load", 3, 0, 1)]


def test_a_tenant_may_not_set_rows_aside_outside_its_storage(quick):
    catalog = [f"raw: {{{JSON}/raw.json, {CHECK}}}", f"bad: {{{JSON}2/bad.json}}", *PLAIN[:2]]
    demo = project(quick, TWO_READERS, catalog)
    demo.write({"tenants.yml": "acme: {storage: data}"})
    output = demo("run", "--tenant", "acme", "--tenants", "tenants.yml", status=None).output
    assert "may not write dataset 'bad'" in output
    assert not (demo.root / "data/a.json").exists()
