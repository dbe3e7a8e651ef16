"""`--stale-only` ends before importing the pipelines, but only where that cannot matter."""

import json

import pytest

from tests.framework.running.projects import RECORDING_HOOKS

NODES, CATALOG = "src/demo/nodes.py", "conf/base/catalog.yml"


def imports_the_nodes(demo, *flags, **options):
    env = {"PYTHONVERBOSE": "1"} | options.pop("env", {})
    return "import 'demo.nodes'" in demo("run", "--stale-only", *flags, env=env, **options).stderr


def test_it_imports_no_node_and_history_has_them_all_as_skipped(demo):
    assert imports_the_nodes(demo)
    assert not imports_the_nodes(demo)

    run = json.loads(demo("runs", "show", "--json").stdout)
    assert [node["status"] for node in run["nodes"]] == ["skipped"] * 4


@pytest.mark.parametrize(
    ("change", "flags", "expected"),
    [
        (lambda demo: (demo.root / "data/report.json").unlink(), [], ["report", "total"]),
        (lambda demo: demo.edit(NODES, "len(raw)", "len(raw) + 1"), [], ["count"]),
        (lambda demo: None, ["--params", "model.scale=5"], ["report", "total"]),
        (
            lambda demo: demo.append(CATALOG, "amount: {type: json.JSONDataset, filepath: a}"),
            [],
            ["report", "total"],
        ),
    ],
    ids=["output", "code", "parameter", "new entry"],
)
def test_any_change_is_still_seen(demo, change, flags, expected):
    demo("run", "--stale-only")
    change(demo)
    assert demo.ran("--stale-only", *flags) == expected


def test_a_run_of_some_nodes_says_nothing_of_the_others(demo):
    demo("run", "--stale-only", "--pipelines", "side")
    assert demo.ran("--stale-only") == ["clean", "report", "total"]


def test_a_constant_that_is_read_at_import_counts_by_its_value(demo):
    demo.edit(NODES, "return len(raw)", "return len(raw) + EXTRA")
    demo.append(NODES, 'EXTRA = int(Path("extra").read_text())\n')
    for extra in "12":
        demo.write({"extra": extra})
        assert "count" in demo.ran("--stale-only")


def test_code_outside_the_package_is_followed(demo):
    demo.edit(CATALOG, "counted: {type: json.JSONDataset", "counted: {type: shared.Json")
    for indent in "12":
        code = f"""
            from keelway_plugins.datasets.json import JSONDataset

            class Json(JSONDataset):
                DEFAULT_SAVE_ARGS = {{"indent": {indent * int(indent)}}}
            """
        demo.write({"src/shared.py": code})
        assert "count" in demo.ran("--stale-only")


def test_hooks_still_hear_of_the_run(demo):
    demo.write({"src/demo/settings.py": RECORDING_HOOKS})
    for _ in range(2):
        demo("run", "--stale-only")
        assert "before_pipeline" in demo.calls()


def test_a_variable_that_an_import_sets_is_no_change(demo):
    demo.append(NODES, 'os.environ.setdefault("DEMO", "1")\n')
    demo.edit(NODES, "return len(raw)", 'return os.environ["DEMO"]')
    demo("run", "--stale-only")
    assert not imports_the_nodes(demo)
    assert "count" in demo.ran("--stale-only", env={"DEMO": "2"})


def test_a_new_dotenv_file_is_a_change(quick):
    quick.append(NODES, "import dotenv\ndotenv.load_dotenv()\n")
    quick.edit(NODES, "return len(raw)", 'return os.getenv("DEMO", "0")')
    quick("run", "--stale-only")
    quick.write({".env": "DEMO=1"})
    quick("run", "--stale-only")
    assert quick.data("counted") == "1"
