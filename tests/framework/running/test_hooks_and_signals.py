import os
import signal

import pytest

from tests.framework.running.projects import RECORDING_HOOKS

RUNNERS = ["SequentialRunner", "ThreadRunner", "ParallelRunner"]


@pytest.fixture(autouse=True)
def recording(demo):
    demo.write({"src/demo/settings.py": RECORDING_HOOKS})


def test_hooks_are_called_in_order(demo):
    demo("run", "--pipelines", "side")
    assert demo.calls() == [
        "context",
        "catalog",
        "before_pipeline",
        "before_load count raw",
        "after_load count raw",
        "before_node count {'raw': [1, -5, 2]}",
        "after_node count {'counted': 3}",
        "before_save count counted",
        "after_save count counted",
        "after_pipeline counted",
    ]


def test_every_runner_and_start_method_makes_the_same_calls(demo):
    demo("run")
    expected = sorted(demo.calls())
    demo("run", "--runner", "ThreadRunner")
    assert sorted(demo.calls()) == expected
    for method in ("fork", "spawn", "forkserver"):
        demo("run", "--runner", "ParallelRunner", env={"KEELWAY_MP_CONTEXT": method})
        assert sorted(demo.calls()) == expected, method


def test_a_hook_that_cannot_be_pickled_still_fires_in_a_spawned_worker(demo):
    demo.append("src/demo/settings.py", "import threading\nHOOKS[0].lock = threading.Lock()\n")
    demo("run", "--pipelines", "side", "-r", "ParallelRunner", env={"KEELWAY_MP_CONTEXT": "spawn"})
    assert "after_save count counted" in demo.calls()


def test_a_hook_can_replace_an_input(demo):
    demo.edit(
        "src/demo/settings.py", 'note("before_node", node.name, repr(inputs))', 'return {"raw": []}'
    )
    demo("run", "--pipelines", "side")
    assert demo.data("counted") == 0


def test_a_dead_worker_names_its_node_and_fires_the_error_hooks(demo):
    demo.write({"die_total": ""})
    errors = demo("run", "--runner", "ParallelRunner", status=1).stderr
    assert "killed by signal 9 while it ran node total" in errors
    assert [call for call in demo.calls() if "error" in call] == [
        "node_error total RunError",
        "pipeline_error RunError",
    ]


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_node_that_exits_with_status_0_fails_the_run(demo, runner):
    demo.edit("src/demo/nodes.py", 'trouble("count")', "raise SystemExit(0)")
    output = demo("run", "--runner", runner, "--pipelines", "side", status=1).output
    assert "status 0" in output
    assert "--resume" in output


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_stopped_run_fires_the_error_hooks(demo, runner, number, status):
    demo.write({"wait_total": ""})
    # A shell ignores Ctrl-C for what it starts in the background, as CI may have started us.
    process = demo.start(
        "--runner",
        runner,
        "--pipelines",
        "main",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    output = process.communicate()[0]
    assert process.returncode == status, output
    errors = [call.rpartition(" ")[0] for call in demo.calls() if "error" in call]
    assert errors == ["node_error total", "pipeline_error"]
    assert "Traceback" not in output
    assert "keelway run --resume" in output


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_save_that_is_stopped_leaves_the_old_data_and_no_temporary_file(demo, runner):
    slow = """
        class Slow:
            def __reduce__(self):
                trouble("save")

        def count(raw):
            return [bytes(1 << 20), Slow()]
        """
    demo.append("src/demo/nodes.py", slow)
    demo.edit("conf/base/catalog.yml", "counted: {type: json.JSON", "counted: {type: pickle.Pickle")
    demo.write({"wait_save": "", "data/counted.json": "1"})
    process = demo.start("--runner", runner, "--pipelines", "side")
    process.terminate()
    process.communicate()
    assert sorted(os.listdir(demo.root / "data")) == ["counted.json", "raw.json"]
    assert demo.data("counted") == 1
