"""Nodes also act through the process and through files of their own, and skipping allows for it."""

import pytest

from tests.framework.running.test_resume import fail_at

NODES = "src/demo/nodes.py"
# What stands at the top, what `clean` does, and what `report` gives.
SHARING = {
    "seeded module": ("import random\nrandom.seed(1)", "random.random()", "random.random()"),
    "seeded by a node": ("import random", "random.seed(1)", "random.random()"),
    "generator": ("from random import Random\nDICE = Random(1)", "DICE.random()", "DICE.random()"),
    "dict": ("STATE = {}", "STATE['size'] = len(raw)", "STATE.get('size')"),
    "list": ("SEEN = []", "SEEN.append(raw)", "len(SEEN)"),
    "global": ("SIZE = 0", "global SIZE; SIZE = len(raw)", "SIZE"),
    "object": (
        "class Box:\n    def put(self, it):\n        self.it = it\nBOX = Box()",
        "BOX.put(len(raw))",
        "BOX.it",
    ),
    "variable": ("", "os.environ['DEMO'] = 'set'", "os.getenv('DEMO')"),
    "option": (
        "import pandas as pd",
        "pd.set_option('display.precision', 2)",
        "str(pd.Series([1 / 3]))",
    ),
}
APART = {
    "each seeds": ("import random", "random.seed(1)", "random.seed(2) or random.random()"),
    "unseeded": ("import random", "random.random()", "random.random()"),
    "only collected": ("TIMES = []", "TIMES.append(1)", "TIMES.append(2)"),
    "cache": (
        "KEPT = {}\ndef size():\n    if not KEPT:\n        KEPT[1] = 2\n    return KEPT[1]",
        "size()",
        "size()",
    ),
}


def with_state(demo, top, first, last):
    demo.append(NODES, f"{top}\n")
    demo.edit(NODES, '    trouble("clean")', f"    {first}")
    demo.edit(NODES, '{"total": amount}', f"[{last}]")


@pytest.mark.parametrize("name", SHARING)
def test_nodes_that_share_state_give_what_a_full_run_gives(quick, name):
    with_state(quick, *SHARING[name])
    quick("run")
    full = quick.data("report")

    fail_at(quick, "report")
    resumed = quick("run", "--resume").output
    assert "Running clean" in resumed
    assert "Saving cleaned" not in resumed
    assert quick.data("report") == full

    # Whether the variable is what it was shows only once the node has set it.
    assert quick.ran("--stale-only") == (["clean"] if name == "variable" else [])
    (quick.root / "data/report.json").unlink()
    assert "clean   it shares " in quick("run", "--stale-only", "--dry-run").output
    quick("run", "--stale-only")
    assert quick.data("report") == full


def test_a_change_to_what_a_node_leaves_reaches_its_reader(quick):
    with_state(quick, *SHARING["dict"])
    quick("run")
    quick.edit(NODES, "= len(raw)", "= 7")
    quick("run", "--stale-only")
    assert quick.data("report") == [7]


@pytest.mark.parametrize("name", APART)
def test_state_that_cannot_pass_between_nodes_ties_none(quick, name):
    with_state(quick, *APART[name])
    fail_at(quick, "report")
    assert quick.ran("--resume") == ["report", "total"]


def test_a_file_that_a_node_wrote_by_itself_is_made_again(quick):
    quick.edit(NODES, 'trouble("count")', 'Path(f"chart_{len(raw)}.txt").write_text("bars")')
    quick("run")
    assert quick.ran("--stale-only") == []
    (quick.root / "chart_3.txt").unlink()
    assert quick.ran("--stale-only") == ["count"]


def test_a_template_that_a_library_has_kept_counts_for_every_node_that_uses_it(quick):
    top = "import jinja2\nPAGES = jinja2.Environment(loader=jinja2.FileSystemLoader('pages'))"
    render = "PAGES.get_template('a').render()"
    with_state(quick, top, render, render)
    for text in ("one", "three"):
        quick.write({"pages/a": text})
        quick("run", "--stale-only")
        assert quick.data("report") == [text]


def test_a_node_whose_own_processes_may_read_anything_runs(quick):
    quick.append(NODES, "import multiprocessing\n")
    pool = "with multiprocessing.get_context('fork').Pool(1) as pool:\n        pool.map(abs, raw)"
    quick.edit(NODES, 'trouble("count")', pool)
    quick("run")
    assert quick.ran("--stale-only") == ["count"]
