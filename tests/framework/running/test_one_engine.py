"""The command line and Python take one way through the engine."""

import json
import subprocess
import sys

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
