"""A resume neither loses a file, nor doubles rows, nor mixes two runs."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from tests.framework.running.test_resume import fail_at

NODES, CATALOG = "src/demo/nodes.py", "conf/base/catalog.yml"
REGISTRY = "src/demo/pipeline_registry.py"
INBOX = """
    inbox: {type: partitions.IncrementalDataset, path: data/inbox, dataset: json.JSONDataset}
    """
LOG = """
    log: {type: text.TextDataset, filepath: data/log.txt, fs_args: {open_args_save: {mode: a}}}
    """
RUNNERS = ["SequentialRunner", "ParallelRunner"]


def with_inbox(demo, confirming):
    demo.append(CATALOG, INBOX)
    demo.write({"data/inbox/1": "1"})
    demo.edit(REGISTRY, '["cleaned", "params', '["inbox", "params')
    demo.edit(NODES, "sum(numbers)", "sum(numbers.values())")
    demo.edit(REGISTRY, f'name="{confirming}"', f'name="{confirming}", confirms="inbox"')


def with_log(demo):
    demo.append(CATALOG, LOG)
    demo.edit(REGISTRY, '"amount", name="total"', '["amount", "log"], name="total"')
    demo.edit(NODES, 'sum(numbers) * model["scale"]', 'sum(numbers), f"{sum(numbers)}\\n"')
    return demo.root / "data/log.txt"


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("confirming", ["total", "report"])
def test_it_reads_and_confirms_the_files_that_the_run_had(quick, confirming, runner):
    with_inbox(quick, confirming)
    fail_at(quick, "report", "--runner", runner)
    quick.write({"data/inbox/2": "20"})
    quick("run", "--resume")
    assert quick.data("report") == {"total": 2}
    quick("run")
    assert quick.data("report") == {"total": 40}


def test_files_are_confirmed_only_once_what_was_made_from_them_is_stored(quick):
    with_inbox(quick, "total")
    fail_at(quick, "report")
    quick("run")
    assert quick.data("report") == {"total": 2}


def test_a_dry_run_agrees_that_nothing_new_is_no_fault(quick):
    with_inbox(quick, "total")
    quick("run")
    quick("run", "--dry-run")
    quick("run")


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_finished_append_is_not_repeated(quick, runner):
    log = with_log(quick)
    fail_at(quick, "report", "--runner", runner)
    assert quick.ran("--resume") == ["report", "total"]
    assert (log.read_text(), quick.data("report")) == ("3\n", {"total": 3})


@pytest.mark.parametrize(
    "change",
    [("data/raw.json", "-5", "5"), (NODES, 'f"{sum', 'f"total {sum')],
    ids=["data", "code"],
)
def test_it_stops_where_a_finished_append_would_now_differ(quick, change):
    log = with_log(quick)
    fail_at(quick, "report")
    quick.edit(*change)
    assert "has appended to 'log' already" in quick("run", "--resume", status=1).output
    assert log.read_text() == "3\n"
    log.unlink()
    quick("run", "--resume")
    assert log.read_text() in ("8\n", "total 3\n")


@pytest.mark.parametrize("method", ["_run", "run"])
def test_a_runner_with_a_loop_of_its_own_skips_too_and_never_appends_twice(quick, method):
    runner = """
        from keelway.runner import SequentialRunner, Task

        class Own(SequentialRunner):
            def _run(self, pipeline, catalog, hook_manager=None, run_id=None):
                for node in pipeline.nodes:
                    print("Running", node.name)
                    Task(node, catalog, False).execute()
        """
    quick.write({"src/demo/own.py": runner.replace("_run(", f"{method}(")})
    log, own = with_log(quick), ("--runner", "demo.own.Own")
    fail_at(quick, "report", *own)
    assert "appending to 'log'" in quick("run", "--resume", status=1).output
    quick("run", "--nodes", "total,report")
    (quick.root / "data/counted.json").unlink()
    assert quick.ran("--only-missing-outputs", *own) == ["count"]
    assert log.read_text() == "3\n3\n"


def test_an_object_that_only_claims_to_be_a_module_does_no_harm(quick):
    claim = "class Lib:\n    __slots__ = ()\n    __class__ = type(os)\n"
    quick.append(NODES, f"{claim}import sys\nsys.modules['native.lib'] = Lib()\n")
    quick("run")
    assert quick.data("report") == {"total": 6}


def test_a_generator_goes_on_after_the_chunks_that_it_had_appended(quick):
    quick.append(CATALOG, LOG)
    quick.edit(REGISTRY, '"raw", "counted"', '"raw", "log"')
    quick.edit(NODES, "return len(raw)", "for x in raw:\n        trouble(x)\n        yield f'{x},'")
    fail_at(quick, "2")
    quick("run", "--resume")
    assert (quick.root / "data/log.txt").read_text() == "1,-5,2,"


def test_a_node_does_not_run_again_on_state_that_it_has_itself_updated(quick):
    quick.edit(CATALOG, "data/cleaned.json", "data/raw.json")
    quick.edit(NODES, "[x for x in raw if x > 0]", "[x + 1 for x in raw]")
    fail_at(quick, "report", "--pipelines", "main")
    assert quick.ran("--resume") == ["report", "total"]
    assert quick.data("raw") == [2, -4, 3]


def test_random_data_in_memory_is_not_mixed_with_what_was_made_from_the_last_draw(quick):
    quick.edit(NODES, 'sum(numbers) * model["scale"]', "list(os.urandom(8))")
    quick.edit(NODES, "return len(raw)", "return raw")
    quick.edit(REGISTRY, 'nodes.count, "raw"', 'nodes.count, "amount"')
    fail_at(quick, "report")
    quick("run", "--resume")
    assert quick.data("report") == {"total": quick.data("counted")}


def test_what_follows_an_output_that_was_missing_runs_again(quick):
    quick("run")
    quick.write({"data/raw.json": "[10]"})
    (quick.root / "data/cleaned.json").unlink()
    assert quick.ran("--only-missing-outputs") == ["clean", "report", "total"]
    assert quick.data("report") == {"total": 20}


def test_masking_does_not_change_what_it_does(quick):
    quick.write({"conf/local/credentials.yml": "db: {password: sums-77x}"})
    quick.edit(CATALOG, "data/raw.json", "data/raw.json, credentials: db")
    quick.edit("conf/base/parameters.yml", "alpha: 1", "alpha: none")
    quick.edit(REGISTRY, 'name="clean"', 'name="clean", tags="daily"')
    quick.edit(REGISTRY, "sums", "sums-77x")
    quick.edit(REGISTRY, 'name="report"', 'name="report", tags="daily"')
    fail_at(quick, "total", "--tags", "sums-77x,daily", "--params", "alpha=all sums-77x")
    assert "all sums" not in (quick.root / ".keelway/history.db").read_text(errors="ignore")
    assert len(quick.ran("--resume")) == 2
    assert quick.data("report") == {"total": 6}


def test_a_bare_resume_passes_over_a_run_that_started_no_node(quick):
    fail_at(quick, "report")
    quick("run", "--tags", "smus", status=1)
    assert quick.ran("--resume") == ["report", "total"]


def test_a_run_on_another_host_is_alive_while_its_heart_beats(demo):
    demo.write({"wait_total": ""})
    process = demo.start()
    try:
        with closing(sqlite3.connect(demo.root / ".keelway/history.db", timeout=30)) as history:
            with history:
                history.execute(
                    "UPDATE attempts SET host = 'pod-7', process = 'x 1', heartbeat = 0"
                )
            while history.execute("SELECT heartbeat FROM attempts").fetchall() == [(0,)]:
                time.sleep(0.05)
    finally:
        process.kill()
        process.communicate()
    assert "running" in demo("runs", "list").stdout
    assert "still going on pod-7" in demo("run", "--resume", status=1).stderr
    with closing(sqlite3.connect(demo.root / ".keelway/history.db")) as history, history:
        history.execute("UPDATE attempts SET heartbeat = heartbeat - 60")
    (demo.root / "wait_total").unlink()
    assert demo.ran("--resume") == ["report", "total"]


def test_a_run_does_not_read_what_another_saved_over_its_own(demo):
    demo.edit(NODES, "range(6000):", "iter(lambda: os.path.exists(f'wait_{name}'), False):")
    demo.edit(CATALOG, "data/raw.json", "'${runtime_params:raw,data/raw.json}'")
    demo.write({"wait_count": "", "other.json": "[7]"})
    first = demo.start()
    demo("run", "--pipelines", "main", "--params", "raw=other.json", "--run-id", "tuesday")
    (demo.root / "wait_count").unlink()
    assert "Run tuesday saved over 'cleaned'" in first.communicate()[0]
    assert (first.returncode, demo.data("report")) == (1, {"total": 14})


def test_processes_that_a_node_leaves_end_with_the_run(demo):
    program = "subprocess.Popen(['sleep', '600'])"
    child = "multiprocessing.Process(target=time.sleep, args=[600]).start()"
    demo.edit(NODES, "return len(raw)", f"{program}\n    {child}\n    return 1")
    demo.append(NODES, "import multiprocessing, subprocess\n")
    demo("run", "--runner", "ParallelRunner", timeout=100)
    assert demo.data("counted") == 1


def test_history_keeps_every_attempt_and_never_takes_a_part_for_the_whole(quick):
    quick.write({"conf/base/retries.yml": "nodes: {report: {attempts: 2, delay: 0}}"})
    fail_at(quick, "report")
    quick("run", "--resume")
    run = json.loads(quick("runs", "show", "--json").stdout)
    assert [(it["status"], it["error"]) for it in run["attempts"]] == [
        ("failed", "ValueError: report went wrong"),
        ("succeeded", None),
    ]
    tries = {it["name"]: [(t["attempt"], t["status"]) for t in it["tries"]] for it in run["nodes"]}
    assert tries["report"] == [(1, "retried"), (1, "failed"), (2, "finished")]
    assert (tries["clean"], run["partial"]) == ([(1, "finished")], None)

    task = "--run-id", "night", "--save-version", "night", "--nodes"
    quick("run", *task, "clean")
    assert "succeeded (1 of 4 nodes)" in quick("runs", "list").stdout
    fail_at(quick, "count", *task, "count")
    quick("run", *task, "total,report")
    assert "Run night: failed" in quick("runs", "show").stdout
    quick("run", *task, "count")
    assert "Run night: succeeded," in quick("runs", "show").stdout


def test_an_append_is_not_repeated_by_a_node_that_was_renamed(quick):
    log = with_log(quick)
    fail_at(quick, "report")
    quick.edit(REGISTRY, 'name="total"', 'name="add_up"')
    quick("run", "--resume")
    assert (log.read_text(), quick.data("report")) == ("3\n", {"total": 3})


def test_an_append_is_not_repeated_under_another_name_for_its_entry(quick):
    log = with_log(quick)
    fail_at(quick, "report")
    quick.edit(REGISTRY, '"log"', '"journal"')
    quick.edit(CATALOG, "log:", "journal:")
    assert "that entry is now called 'journal'" in quick("run", "--resume", status=1).output
    assert log.read_text() == "3\n"


def test_a_node_that_was_renamed_gets_the_files_that_it_had(quick):
    with_inbox(quick, "total")
    quick.append(CATALOG, "amount: {type: json.JSONDataset, filepath: data/amount.json}\n")
    fail_at(quick, "report")
    quick.edit(REGISTRY, 'name="total"', 'name="add_up"')
    quick("run", "--resume")
    assert quick.data("report") == {"total": 2}
