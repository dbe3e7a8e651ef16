"""A node with `each`: raw (a file a day) -> clean -> (memory) doubled -> marked -> report."""

import json
import re

import pytest

from keelway import DataCatalog, MemoryDataset, Node, Pipeline, SequentialRunner
from keelway.errors import InvalidValueError, RunError
from keelway.runner import Task

DAYS = ["2013-03-01", "2013-03-02", "2013-03-04"]
PARTS = "type: partitions.PartitionedDataset, dataset: json.JSONDataset, filename_suffix: .json"
REGISTRY = "src/demo/pipeline_registry.py"
FILES = {
    "src/demo/nodes.py": """
        import os


        def clean(numbers, day):
            if os.path.exists(f"die_{day}"):
                os.kill(os.getpid(), 9)
            return [number + 0 for number in numbers if number]


        def double(numbers, scale):
            return [number * scale for number in numbers]


        def mark(numbers, day):
            return {day: sum(numbers)}


        def report(days):
            return {key: load() for key, load in days.items()}


        def split(rows):
            return {month: [n for m, n in rows if m == month] for month, _ in rows}
        """,
    REGISTRY: """
        from keelway import Node, Pipeline

        from demo.nodes import clean, double, mark, report, split


        def register_pipelines():
            days = Pipeline([
                Node(clean, ["raw", "partition:key"], "clean", name="clean", each="raw"),
                Node(double, ["clean", "params:scale"], "doubled", name="double", each="clean"),
                Node(mark, ["doubled", "partition:key"], "marked", name="mark", each="doubled"),
                Node(report, "marked", "report", name="report"),
            ])
            months = Pipeline([
                Node(split, "rows", "months", name="split"),
                Node(mark, ["months", "partition:key"], "marked", name="mark", each="months"),
            ])
            return {"__default__": days, "months": months}
        """,
    "conf/base/parameters.yml": "scale: 2\n",
    "conf/base/catalog.yml": f"""
        raw: {{{PARTS}, path: data/raw}}
        clean: {{{PARTS}, path: data/clean}}
        marked: {{{PARTS}, path: data/marked}}
        report: {{type: json.JSONDataset, filepath: data/report.json}}
        rows: {{type: json.JSONDataset, filepath: data/rows.json}}
        """,
    "data/rows.json": "[[1, 5], [2, 6], [1, 7]]",
    **{f"data/raw/{day}.json": f"[{day[-1]}, 0]" for day in DAYS},
}


@pytest.fixture
def days(quick):
    quick.write(FILES)
    return quick


def keys_of(day, nodes=("clean", "double", "mark")):
    return [f"{node}[{day}]" for node in nodes]


def stored(days, name):
    return sorted(path.stem for path in (days.root / "data" / name).iterdir())


def totals(days):
    return {day: marked[day] for day, marked in days.data("report").items()}


@pytest.mark.parametrize("runner", ["SequentialRunner", "ThreadRunner", "ParallelRunner"])
def test_a_late_or_corrected_day_runs_alone_with_what_follows(days, runner):
    days("run", "--runner", runner)
    assert totals(days) == dict(zip(DAYS, [2, 4, 8], strict=True))
    assert days.ran("--stale-only", "--runner", runner) == []
    days.write({"data/raw/2013-03-03.json": "[3]", "data/raw/2013-03-01.json": "[10]"})
    ran = days.ran("--stale-only", "--runner", runner)
    assert ran == sorted([*keys_of("2013-03-01"), *keys_of("2013-03-03"), "report"])
    assert totals(days) == {"2013-03-01": 20, "2013-03-02": 4, "2013-03-03": 6, "2013-03-04": 8}


def test_a_correction_that_changes_no_result_goes_no_further(days):
    days("run")
    days.write({"data/raw/2013-03-01.json": "[0, 1, 0]"})
    assert days.ran("--stale-only") == ["clean[2013-03-01]"]


def test_each_key_goes_as_far_as_it_can_before_the_next(days):
    order = re.findall(r"Running (\S+)", days("run").output)
    assert order == [*(it for day in DAYS for it in keys_of(day)), "report"]


def test_a_bad_day_loses_no_other_and_a_resume_runs_it_alone(days):
    days.write({"data/raw/2013-03-02.json": '["two"]'})
    failed = days("run", "--keep-going", status=1)
    assert "Node clean[2013-03-02] failed" in failed.output
    assert stored(days, "marked") == ["2013-03-01", "2013-03-04"]
    assert not (days.root / "data/report.json").exists()
    days.write({"data/raw/2013-03-02.json": "[2]"})
    assert days.ran("--resume") == [*keys_of("2013-03-02"), "report"]


def test_a_killed_run_goes_on_at_its_key(days):
    days.write({"die_2013-03-04": ""})
    days("run", status=None)
    (days.root / "die_2013-03-04").unlink()
    assert days.ran("--resume") == [*keys_of("2013-03-04"), "report"]


def test_a_key_that_is_gone_stops_the_run_until_the_entry_settles_it(days):
    days("run")
    (days.root / "data/raw/2013-03-02.json").unlink()
    for flags in ([], ["--stale-only"], ["--dry-run"]):
        output = days("run", *flags, status=1).output
        assert "'clean' has the key '2013-03-02', which 'raw' no longer has" in output
        assert "Running" not in output
    days.edit("conf/base/catalog.yml", "data/clean", "data/clean, gone_keys: keep")
    assert days.ran("--stale-only") == []
    days.edit("conf/base/catalog.yml", "keep", "drop")
    assert "'marked' has the key" in days("run", "--stale-only", status=1).output
    assert stored(days, "clean") == DAYS
    days.edit("conf/base/catalog.yml", "data/marked", "data/marked, overwrite: true")
    days("run", "--stale-only")
    assert stored(days, "clean") == stored(days, "marked") == list(totals(days)) == DAYS[::2]


def test_an_input_folder_that_is_not_there_drops_nothing(days):
    days.edit("conf/base/catalog.yml", "data/clean", "data/clean, gone_keys: drop")
    days("run")
    (days.root / "data/raw").rename(days.root / "data/unmounted")
    assert "No partitions found" in days("run", status=1).output
    assert stored(days, "clean") == DAYS


@pytest.mark.parametrize(
    ("terms", "chosen"),
    [
        ("2013-03-02..2013-03-31", DAYS[1:]),
        ("2013-3-2..2013-3-9", DAYS[1:]),
        ("..20130302", DAYS[:2]),
        ("2013-02..2013-03", DAYS),
        ("2013-03-01, 2013/03/04", DAYS[::2]),
        ("*-0[14]", DAYS[::2]),
    ],
)
def test_partitions_limits_the_keys_and_removes_no_other(days, terms, chosen):
    days.edit("conf/base/catalog.yml", "data/clean", "data/clean, overwrite: true")
    days.write({"data/clean/2014-05-05.json": "[]"})
    ran = days.ran("--partitions", terms, "--nodes", "clean")
    assert ran == [f"clean[{day}]" for day in chosen]
    assert stored(days, "clean") == [*chosen, "2014-05-05"]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("2013-03-01,2013-03-03", "2013-03-03 matches no key of 'raw'"),
        ("2013-03-31..2013-03-01", "holds no key"),
        ("2013-02-01..2013-02-30", "no such day"),
        ("", "It is empty"),
    ],
)
def test_partitions_that_name_nothing_stop_the_run(days, terms, message):
    result = days("run", "--partitions", terms, status=None)
    assert result.returncode
    assert message in result.output
    assert not (days.root / "data/clean").exists()


def test_some_keys_in_memory_never_pass_for_all(days):
    days.edit("conf/base/catalog.yml", "marked:", "unused:")
    assert "would take some of its keys" in days("run", "--partitions", DAYS[0], status=1).output


def test_the_keys_of_a_mapping_are_stale_by_their_content(days):
    flags = "--pipelines", "months", "--stale-only"
    assert "known once split has run" in days("run", *flags, "--dry-run").output
    assert days.ran(*flags) == ["mark[1]", "mark[2]", "split"]
    assert days.ran(*flags) == []
    days.write({"data/rows.json": "[[1, 5], [2, 60], [1, 7]]"})
    assert days.ran(*flags) == ["mark[2]", "split"]
    (days.root / "data/marked/1.json").unlink()
    assert days.ran(*flags) == ["mark[1]", "split"]
    assert [days.data(f"marked/{month}") for month in "12"] == [{"1": 12}, {"2": 60}]


def test_only_missing_outputs_makes_the_missing_keys(days):
    days("run")
    assert days.ran("--only-missing-outputs") == []
    (days.root / "data/marked/2013-03-02.json").unlink()
    ran = days.ran("--only-missing-outputs")
    assert ran == [*keys_of("2013-03-02", ["double", "mark"]), "report"]


def test_a_dry_run_lists_the_keys(days):
    days("run")
    days.write({"data/raw/2013-03-02.json": "[7]"})
    lines = days("run", "--stale-only", "--dry-run").output.splitlines()
    assert re.fullmatch(r"clean\[2013-03-02\] +the input 'raw' changed", lines[0])
    assert lines[-1] == "4 would run, 6 would be skipped."


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{type: json.JSONDataset, filepath: data/clean.json}", "cannot save one key apart"),
        (
            "{type: partitions.PartitionedDataset, path: data/clean, "
            "dataset: {type: text.TextDataset, fs_args: {open_args_save: {mode: a}}}}",
            "would double its rows",
        ),
    ],
)
def test_an_output_that_cannot_take_one_key_is_refused(days, entry, message):
    days.write({"conf/local/catalog.yml": f"clean: {entry}"})
    output = days("run", status=1).output
    assert message in output
    assert "Running" not in output


def test_a_validator_checks_each_key_and_hooks_are_told_it(days):
    days.write(
        {
            "src/demo/settings.py": """
                from keelway import hook_impl


                def is_small(days):
                    assert max(sum(day.values()) for day in days.values()) < 5, "too large"


                class Keys:
                    @hook_impl
                    def on_node_error(self, inputs):
                        print("error in", inputs["partition:key"])

                    @hook_impl
                    def after_node_run(self, node, inputs):
                        print("after", node.name, inputs["partition:key"])


                HOOKS = (Keys(),)
                """
        }
    )
    validator = "validator: {class: demo.settings.is_small, on: [save]}"
    days.edit("conf/base/catalog.yml", "data/marked", f"data/marked, {validator}")
    output = days("run", "--keep-going", status=1).output
    assert "after double 2013-03-02" in output
    assert re.search(r"mark\[2013-03-04\] failed.*too large", output, re.S)
    assert stored(days, "marked") == DAYS[:2]


def test_a_lazy_partition_that_raises_loses_none_that_were_finished(days):
    days.append("src/demo/nodes.py", "\ndef lazy(rows): return {'a': list, 'b': lambda: 1 / 0}\n")
    days.edit(REGISTRY, "import clean,", "import lazy, clean,")
    days.edit(REGISTRY, '"months": months', '"lazy": Pipeline([Node(lazy, "rows", "clean")])')
    output = days("run", "--pipelines", "lazy", status=1).output
    assert "the partition 'b' raised ZeroDivisionError" in output
    assert "nodes.py" in output
    assert json.loads((days.root / "data/clean/a.json").read_text()) == []


def test_catalog_partitions_shows_how_each_key_stands_and_the_gaps(days):
    days.write({f"data/raw/2013-03-0{day}.json": "[1]" for day in (5, 6, 7)})
    days("run")
    (days.root / "data/raw/2013-03-07.json").unlink()
    days.write({"data/raw/2013-03-04.json": '["four"]'})
    days("run", "--partitions", "2013-03-04", status=1)
    days.write({"data/raw/2013-03-05.json": "[9]", "data/raw/2013-03-10.json": "[1]"})
    lines = days("catalog", "partitions", "clean").output.splitlines()[1:]
    assert [line.split()[:3] for line in lines] == [
        ["2013-03-01..2013-03-02", "2", "done"],
        ["2013-03-03", "1", "gap"],
        ["2013-03-04", "1", "failed"],
        ["2013-03-05", "1", "stale"],
        ["2013-03-06", "1", "done"],
        ["2013-03-07", "1", "gone"],
        ["2013-03-08..2013-03-09", "2", "gap"],
        ["2013-03-10", "1", "missing"],
    ]
    later = json.loads(days("catalog", "partitions", "marked", "--format", "json").output)
    assert later["keys"]["2013-03-05"]["state"] == "stale"
    assert "2013-03-07..2013-03-09" in days("catalog", "partitions", "raw").output
    assert "has no partitions" in days("catalog", "partitions", "report", status=1).output
    assert "failed (keys 2013-03-04)" in days("runs", "list").output


def test_the_graph_shows_a_node_with_keys_as_one_that_failed_if_a_key_did(days):
    days.write({"data/raw/2013-03-02.json": '["two"]'})
    days("run", "--keep-going", status=1)
    assert "each key" in days("graph", "--format", "mermaid").output
    clean, double, *_ = json.loads(days("graph", "--format", "json").output)["nodes"]
    assert (clean["each"], clean["last_run"]["status"]) == (["raw"], "failed")
    assert double["last_run"] is None


def run(nodes, **data):
    catalog = DataCatalog({name: MemoryDataset(it) for name, it in data.items()})
    result = SequentialRunner().run(Pipeline(nodes), catalog)
    return {name: dataset.load() for name, dataset in result.items()}


def add(one, other):
    return one + other


def test_several_names_pair_their_keys():
    nodes = [Node(add, ["a", "b"], "sums", each=["a", "b"])]
    assert run(nodes, a={"x": 1, "y": 2}, b={"y": 20, "x": 10}) == {"sums": {"x": 11, "y": 22}}
    with pytest.raises(RunError, match="'b' has no key 'y'"):
        run(nodes, a={"x": 1, "y": 2}, b={"x": 10})


def test_a_key_cannot_change_what_the_next_is_given():
    def extend(part, whole):
        whole += part
        return whole

    nodes = [Node(extend, ["parts", "whole"], "out", each="parts")]
    assert run(nodes, parts={"a": [1], "b": [2]}, whole=[0]) == {"out": {"a": [0, 1], "b": [0, 2]}}


def test_memory_holds_only_the_keys_in_progress():
    alive, most = set(), []

    class Block:
        def __init__(self, *inputs):
            alive.add(id(self))
            most.append(len(alive))

        def __deepcopy__(self, memo):
            return self

        def __del__(self):
            alive.discard(id(self))

    nodes = [
        Node(Block, "days", "first", each="days"),
        Node(Block, "first", "second", each="first"),
        Node(lambda block: 1, "second", "counts", each="second"),
    ]
    assert len(run(nodes, days=dict.fromkeys(range(50), 0))["counts"]) == 50
    assert max(most) == 2


def test_a_namespace_renames_each_and_leaves_the_key():
    inner = Pipeline([Node(add, ["a", "partition:key"], "b", each="a")])
    [node] = Pipeline(inner, namespace="eu").nodes
    assert (node.each, node.inputs) == (("eu.a",), ["eu.a"])
    assert run([node], **{"eu.a": {"x": "key "}}) == {"eu.b": {"x": "key x"}}


def test_a_custom_runners_task_runs_every_key():
    catalog = DataCatalog({"a": MemoryDataset({"x": 1, "y": 2}), "b": MemoryDataset()})
    Task(Node(str, "a", "b", each="a"), catalog, is_async=False).execute()
    assert catalog.load("b") == {"x": "1", "y": "2"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"inputs": ["raw", "partition:key"]}, "is not called for each key"),
        ({"inputs": ["raw", "b"], "each": "rwa"}, "none of its inputs"),
        ({"inputs": ["raw", "b"], "each": "raw", "confirms": "raw"}, "both each= and confirms="),
    ],
)
def test_a_node_that_misuses_each_is_refused(arguments, message):
    with pytest.raises(InvalidValueError, match=message):
        Node(add, outputs="out", **arguments)


def test_provenance_names_the_run_that_made_one_key(days):
    days("run", "--run-id", "all")
    days("run", "--run-id", "one", "--partitions", DAYS[1])
    for subject, run in (f"data/clean/{DAYS[0]}.json", "all"), ("clean", "one"):
        told = json.loads(days("catalog", "provenance", subject, "--format", "json").output)
        assert (told["run_id"], told["node"], told["changed_since"]) == (run, "clean", False)
