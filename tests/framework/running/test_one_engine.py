"""The command line and Python take one way through the engine."""

import json
import subprocess
import sys

import pytest

NODES = "src/demo/nodes.py"


def python(demo, code):
    return subprocess.check_output([sys.executable, "-c", code], cwd=demo.root, text=True)


def test_a_native_project_loads_nothing_of_compat(demo):
    assert "import 'keelway.compat" not in demo("run", env={"PYTHONVERBOSE": "1"}).stderr


def test_an_array_passes_between_nodes_without_a_copy(demo):
    made = "array = numpy.ones(3)\n    array[0] = id(array)\n    return array"
    demo.edit(NODES, 'return sum(numbers) * model["scale"]', made)
    demo.edit(NODES, '"total": amount', '"is_the_same": int(amount[0]) == id(amount)')
    demo.append(NODES, "import numpy\n")
    for table in ("keelway", "kedro"):
        demo.edit("pyproject.toml", "keelway", table)
        demo("run")
        assert demo.data("report") == {"is_the_same": True}


def test_sessions_that_share_a_runner_keep_their_histories_apart(demo):
    code = """if True:
        from concurrent.futures import ThreadPoolExecutor
        from keelway import SequentialRunner, Session
        from keelway.project import Project

        runner, project = SequentialRunner(), Project()
        project.pipelines()
        def run(name):
            Session.create(project, run_id=name).run(pipeline_names=[name], runner=runner)
        with ThreadPoolExecutor() as pool:
            list(pool.map(run, ["main", "side"]))
    """
    demo.edit(NODES, "def trouble(name):", "def trouble(name):\n    time.sleep(0.05)")
    python(demo, code)
    runs = [json.loads(demo("runs", "show", it, "--json").stdout) for it in ("main", "side")]
    names = [[node["name"] for node in run["nodes"]] for run in runs]
    assert names == [["clean", "total", "report"], ["count"]]


def test_python_gets_the_dry_run_and_follows_a_run(demo):
    code = """if True:
        from keelway.session import Observer, RunRequest, Session

        class Printing(Observer):
            def node_finished(self, item):
                print(item.name)

        Session.create().run(pipeline_names=["side"], observers=[Printing()])
        plan = Session.create().plan(RunRequest(stale_only=True))
        print(*(item.name for item in plan.skipped))
    """
    assert python(demo, code).split() == ["count", "count"]


def test_a_node_that_exits_with_0_fails_a_python_program_too(demo, capfd):
    demo.edit(NODES, 'return sum(numbers) * model["scale"]', "raise SystemExit(0)")
    with pytest.raises(subprocess.CalledProcessError):
        python(demo, "from keelway import Session; Session.create().run()")
    assert "Node total exited with status 0" in capfd.readouterr().err


def test_history_keeps_the_arguments_of_a_runner_that_python_built(demo):
    code = """if True:
        from keelway import Session, ThreadRunner

        class One(ThreadRunner):
            def __init__(self):
                super().__init__(max_workers=1)

        Session.create(run_id="a").run(runner=ThreadRunner(1, is_async=True))
        Session.create(run_id="b").run(runner=One())
    """
    python(demo, code)
    a, b = (json.loads(demo("runs", "show", it, "--json").stdout)["arguments"] for it in "ab")
    assert a["runner_params"] == {"max_workers": 1, "is_async": True}
    assert "runner_params" not in b


def test_a_request_takes_a_lone_name_and_refuses_a_built_runner(demo):
    code = """if True:
        import pytest
        from keelway import KeelwayError, Session, ThreadRunner
        from keelway.session import RunRequest, Selection

        request = RunRequest(Selection(pipeline_names="side", select="count"))
        print(*(item.name for item in Session.create().plan(request).reasons))
        print(*Session.create().execute(request))
        with pytest.raises(KeelwayError, match="A request names its runner"):
            Session.create().execute(RunRequest(runner=ThreadRunner()))
    """
    assert python(demo, code).split() == ["count", "counted"]


def test_a_misspelt_folder_does_not_open_the_project_around_it(demo, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        python(demo, "from keelway import Session; Session.create('projects/chrun')")
    assert "chrun is not in a project" in capfd.readouterr().err


def test_a_dotted_runtime_parameter_from_python_is_not_ignored(demo, capfd):
    code = "from keelway import Session; Session.create(runtime_params={'model.scale': 9}).run()"
    with pytest.raises(subprocess.CalledProcessError):
        python(demo, code)
    assert 'Write {"model": {"scale": …}}.' in capfd.readouterr().err
