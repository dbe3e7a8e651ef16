"""What appends do in any store. A subclass gives the fixture `store`, a `Place`."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from keelway.errors import DatasetError
from tests.plugins.datasets import appenders

CSV, APPEND = "pandas.CSVDataset", {"mode": "a"}


def rows(**columns):
    return pd.DataFrame({name: [value] for name, value in columns.items()})


class AppendContract:
    @pytest.mark.parametrize(
        "settings", [{"save_args": APPEND}, {"fs_args": {"open_args_save": APPEND}}]
    )
    def test_rows_go_under_their_names_in_one_header(self, store, settings):
        dataset = store.dataset(CSV, "new/a.csv", **settings)
        dataset.save(rows(x=1, y="a,\nb"))
        dataset.save(rows(y='"c"', x=2))
        with pytest.raises(DatasetError, match=r"has the columns 'x', 'y'.* have 'x', 'z'"):
            dataset.save(rows(x=3, z=4))
        assert store.read("new/a.csv") == b'x,y\n1,"a,\nb"\n2,"""c"""\n'
        assert store.files() == ["new/a.csv"]

    def test_a_file_that_a_person_saved_is_continued_on_a_new_line(self, store):
        store.write("a.csv", "x,y\r\n1,2".encode("utf-8-sig"))
        dataset = store.dataset(CSV, "a.csv", save_args=APPEND)
        dataset.save(rows(y=4, x=3))
        assert dataset.load().to_dict("list") == {"x": [1, 3], "y": [2, 4]}

    def test_a_large_file_is_added_to(self, store):
        store.write("a.txt", earlier := b"x" * (6 << 20))
        dataset = store.dataset("text.TextDataset", "a.txt", save_args=APPEND)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(dataset.save, "ab"))
        assert store.read("a.txt") in (earlier + b"ab", earlier + b"ba")

    def test_mode_x_replaces_nothing(self, store):
        dataset = store.dataset(CSV, "a.csv", save_args={"mode": "x"})
        dataset.save(rows(x=1))
        with pytest.raises(DatasetError, match="never replaces"):
            dataset.save(rows(x=2))
        assert store.read("a.csv") == b"x\n1\n"

    def test_sheets_that_are_added_at_once_all_stay(self, store):
        settings = {"save_args": {"writer": APPEND}, "load_args": {"sheet_name": None}}
        dataset = store.dataset("pandas.ExcelDataset", "a.xlsx", **settings)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda name: dataset.save({name: rows(x=1)}), "abcd"))
        assert sorted(dataset.load()) == list("abcd")


class ConcurrentAppendContract(AppendContract):
    @pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
    @pytest.mark.parametrize("seed", [0, 1])
    def test_the_file_holds_the_rows_whose_saves_returned(self, store, seed, tmp_path):
        entry = store.entry(CSV, "log.csv", save_args=APPEND)
        command = [sys.executable, appenders.__file__, json.dumps(entry), str(seed)]
        environment = {**os.environ, "TMPDIR": str(tmp_path)}
        said = subprocess.check_output(command, env=environment, text=True, timeout=400)
        began, saved = (
            {line.split()[1] for line in said.splitlines() if line.startswith(word)}
            for word in ("began", "saved")
        )
        assert len(saved) >= 15

        for last in ("", "after the kills"):
            if last:
                store.dataset(CSV, "log.csv", save_args=APPEND).save(appenders.batch(last))
                saved.add(last)
            found = dict(list(store.dataset(CSV, "log.csv").load().groupby("batch")))
            # A kill from outside can fall between a save's last step and its return.
            assert saved <= found.keys() <= saved | began
            for name, frame in found.items():
                assert frame.to_dict("list") == appenders.batch(name).to_dict("list")
        assert store.read("log.csv").count(b"\n") == 1 + 2 * sum(map(len, found.values()))
