import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

TEARING = """
    import os
    from pathlib import Path

    from keelway.io import AbstractDataset


    class Tearing(AbstractDataset):
        def __init__(self, filepath):
            self._filepath = Path(filepath)

        def load(self):
            return self._filepath.read_text()

        def save(self, data):
            self._filepath.write_text("{")
            if os.path.exists("die"):
                os.kill(os.getpid(), 9)
            if os.path.exists("fail"):
                raise OSError("disk full")
            self._filepath.write_text(str(data))

        def _exists(self):
            return self._filepath.exists()

        def _describe(self):
            return {}
    """


def test_runs_are_listed_and_shown_with_their_nodes(demo):
    demo("run", "--pipelines", "side")
    demo.write({"fail_total": ""})
    demo("run", status=1)
    failed, succeeded = json.loads(demo("runs", "list", "--format", "json").stdout)["runs"]
    assert (failed["status"], succeeded["status"]) == ("failed", "succeeded")
    nodes = {
        node["name"]: node for node in json.loads(demo("runs", "show", "--json").stdout)["nodes"]
    }
    assert nodes["clean"]["outputs"] == {"cleaned": str(demo.root / "data/cleaned.json")}
    assert nodes["clean"]["seconds"] > 0
    assert nodes["total"]["error"] == "ValueError: total went wrong"
    assert "count  finished" in demo("runs", "show", succeeded["run_id"]).stdout
    assert failed["run_id"] in demo("runs", "list").stdout


@pytest.mark.parametrize(("trouble", "status"), [("die", -9), ("fail", 1)])
def test_a_half_written_output_never_counts_as_present(demo, trouble, status):
    demo.edit(
        "conf/base/catalog.yml",
        "counted: {type: json.JSONDataset",
        "counted: {type: demo.data.Tearing",
    )
    demo.write({"src/demo/data.py": TEARING, trouble: ""})
    demo("run", status=status)
    (demo.root / trouble).unlink()
    assert demo.ran("--only-missing-outputs") == ["count", "report", "total"]
    assert demo.data("counted") == 3
    assert demo.ran("--only-missing-outputs") == []


def test_concurrent_runs_are_all_recorded(demo):
    with ThreadPoolExecutor(5) as pool:
        assert {result.stderr for result in pool.map(lambda _: demo("run"), range(5))} == {""}
    runs = json.loads(demo("runs", "list", "--json").stdout)["runs"]
    assert [run["status"] for run in runs] == ["succeeded"] * 5


@pytest.mark.parametrize("files", [{".keelway/history.db": "not SQLite" * 50}, {".keelway": ""}])
def test_a_store_that_cannot_be_used_costs_one_warning(demo, files):
    demo.write(files)
    assert demo("run", "--stale-only").stderr.count("Warning: The run history") == 1
    assert demo.data("report") == {"total": 6}


def test_a_setting_moves_the_store_and_a_newer_format_is_left_alone(demo):
    demo.write({"src/demo/settings.py": 'STATE_DIR = "../state"'})
    demo("run")
    store = demo.root.parent / "state/history.db"
    with closing(sqlite3.connect(store)) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)
        connection.execute("PRAGMA user_version = 3")
    before = store.read_bytes()
    assert "a newer Keelway wrote it" in demo("run").stderr
    assert store.read_bytes() == before
