import gzip
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

from keelway.errors import DatasetError
from keelway.io import AbstractDataset
from keelway.io.usage import Usage
from tests.plugins.datasets.append_contract import (
    APPEND,
    CSV,
    AppendContract,
    ConcurrentAppendContract,
    rows,
)

POLARS = "polars.EagerPolarsDataset"
# The system ends a process whose file would outgrow this limit, in the middle of its write.
KILLED_APPEND = """
import resource, signal, sys
from keelway.io import AbstractDataset
entry = {"type": "text.TextDataset", "filepath": sys.argv[1], "save_args": {"mode": "a"}}
dataset = AbstractDataset.from_config("a", entry)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (8010, 8010))
dataset.save("3,4\\n5,6789\\n")
"""
WHOLE = b"x,y\n" + b"1,2\n" * 1999


class TestOnDisk(ConcurrentAppendContract):
    @pytest.fixture
    def store(self, disk):
        return disk


class TestInMemory(AppendContract):
    @pytest.fixture
    def store(self, memory):
        return memory


@pytest.fixture
def torn(disk):
    """A file that ends in the part of a row which a killed append has left."""
    pytest.importorskip("resource")
    disk.write("a.csv", WHOLE)
    assert (
        subprocess.run([sys.executable, "-c", KILLED_APPEND, f"{disk.root}/a.csv"]).returncode < 0
    )
    assert disk.read("a.csv") == WHOLE + b"3,4\n5,6789"
    return disk


def test_no_reader_gets_a_killed_append_and_the_next_does_not_build_on_it(torn):
    Path(torn.root, "link.csv").symlink_to("a.csv")
    for name in ("a.csv", "link.csv"):
        assert torn.dataset("text.TextDataset", name).load() == WHOLE.decode()
        assert len(torn.dataset(CSV, name).load()) == 1999
    assert sum(map(len, torn.dataset(CSV, "a.csv", load_args={"chunksize": 900}).load())) == 1999
    for type in (POLARS, "polars.LazyPolarsDataset"):
        assert len(torn.dataset(type, "a.csv", file_format="csv").load().lazy().collect()) == 1999
    torn.dataset(CSV, "link.csv", save_args=APPEND).save(rows(x=7, y=8))
    assert torn.read("a.csv") == WHOLE + b"7,8\n"
    assert sorted(os.listdir(torn.root)) == ["a.csv", "link.csv"]


def test_what_another_program_wrote_after_a_killed_append_is_not_cut_off(torn):
    with open(f"{torn.root}/a.csv", "ab") as file:
        file.write(b"7,8\n")
    with pytest.raises(DatasetError, match="another program has written"):
        torn.dataset(CSV, "a.csv", save_args=APPEND).save(rows(x=9, y=9))
    assert torn.read("a.csv").endswith(b"7,8\n")


def test_a_file_that_is_saved_anew_after_a_killed_append_is_read_whole(torn):
    dataset = torn.dataset("text.TextDataset", "a.csv")
    dataset.save(again := f"{WHOLE.decode()}3,4\n")
    assert dataset.load() == again


def test_readers_see_whole_appends_while_they_happen(disk):
    dataset = disk.dataset("text.TextDataset", "a", save_args=APPEND)

    def append_then_read(letter):
        dataset.save(letter * 300_000)
        return len(dataset.load()) % 300_000

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(append_then_read, "abcdefghijklmnop")) == {0}


def test_an_append_that_fails_adds_nothing(disk, monkeypatch):
    dataset = disk.dataset(CSV, "a.csv", save_args=APPEND)
    dataset.save(rows(x=1))

    def disk_full(descriptor, content):
        os.write(descriptor, content[:1])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("keelway_plugins.datasets.storage.journal.write_all", disk_full)
    with pytest.raises(DatasetError, match="No space"):
        dataset.save(rows(x=22))
    assert (disk.read("a.csv"), disk.files()) == (b"x\n1\n", ["a.csv"])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.csv.gz", {}),
        ("a.csv.bz2", {}),
        ("a.csv.xz", {}),
        ("a.csv", {"encoding": "utf-16"}),
        ("a.csv", {"encoding": "utf-8-sig"}),
        ("a.csv", {"sep": ";", "decimal": ","}),
    ],
)
def test_appends_keep_the_files_compression_encoding_and_separator(disk, name, arguments):
    for frame in (
        rows(x="é", y=1.5),
        rows(y=2.5, x="ü"),
        rows(x="", y=0).head(0),
        rows(x="a", y=3),
    ):
        dataset = disk.dataset(CSV, name, load_args=arguments, save_args=arguments | APPEND)
        dataset.save(frame)
    assert dataset.load().to_dict("list") == {"x": ["é", "ü", "a"], "y": [1.5, 2.5, 3]}


def test_a_compressed_file_without_a_last_line_break_gets_one(disk):
    disk.write("a.csv.gz", gzip.compress(b"x\n1"))
    disk.dataset(CSV, "a.csv.gz", save_args=APPEND).save(rows(x=2))
    assert gzip.decompress(disk.read("a.csv.gz")) == b"x\n1\n2\n"


def test_without_a_header_of_its_own_an_append_still_follows_the_files(disk):
    disk.write("named.csv", b"x,y\n1,2\n")
    for name, expected in {"named.csv": b"x,y\n1,2\n4,3\n4,3\n", "bare.csv": b"3,4\n3,4\n"}.items():
        dataset = disk.dataset(CSV, name, save_args=APPEND | {"header": False})
        dataset.save(rows(y=3, x=4))
        dataset.save(rows(y=3, x=4))
        with pytest.raises(DatasetError, match="nothing was added"):
            dataset.save(rows(x=1, y=2, z=3))
        assert disk.read(name) == expected


def test_a_header_of_several_rows_is_written_once(disk):
    frame = pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_product([["a"], ["x", "y"]]))
    for _ in range(2):
        disk.dataset(CSV, "a.csv", save_args=APPEND).save(frame)
    assert disk.read("a.csv") == b"a,a\nx,y\n1,2\n1,2\n"


@pytest.mark.parametrize("file_format", ["csv", "ndjson"])
def test_polars_appends(disk, file_format):
    dataset = disk.dataset(POLARS, "a", file_format=file_format, save_args=APPEND)
    dataset.save(pl.DataFrame({"x": [1], "y": ["a"]}))
    dataset.save(pl.DataFrame({"y": ["", None], "x": [2, 3]}))
    assert dataset.load().rows() == [(1, "a"), (2, ""), (3, None)]


def test_json_lines_yaml_and_partitions_append(disk):
    as_lines = {"orient": "records", "lines": True}
    lines = disk.dataset("pandas.JSONDataset", "a", load_args=as_lines, save_args=as_lines | APPEND)
    items = disk.dataset("yaml.YAMLDataset", "b", save_args=APPEND)
    inner = {"type": CSV, "save_args": APPEND}
    parts = disk.dataset("partitions.PartitionedDataset", "c", dataset=inner)
    for number in (1, 2):
        lines.save(rows(x=number))
        items.save([number])
        parts.save({"p": rows(x=number)})
    with pytest.raises(DatasetError, match="a list to a list"):
        items.save({"a": 1})
    assert list(lines.load()["x"]) == items.load() == list(parts.load()["p"]()["x"]) == [1, 2]
    assert parts._appends


@pytest.mark.parametrize(
    ("type", "name", "settings"),
    [
        ("pandas.ParquetDataset", "a", {}),
        ("pandas.ExcelDataset", "a", {}),
        ("pandas.JSONDataset", "a", {}),
        ("json.JSONDataset", "a", {}),
        ("pickle.PickleDataset", "a", {}),
        (CSV, "a.csv.zip", {}),
        (POLARS, "a", {"file_format": "parquet"}),
    ],
)
@pytest.mark.parametrize("mode", [{"save_args": APPEND}, {"fs_args": {"open_args_save": APPEND}}])
def test_a_format_that_cannot_take_an_append_stops(disk, type, name, settings, mode):
    disk.write(name, b"precious")
    dataset = disk.dataset(type, name, **settings, **mode)
    with pytest.raises(DatasetError, match="cannot be appended to"):
        dataset._prepare_for_usage(Usage("a", is_written=True, in_run=True))
    with pytest.raises(DatasetError, match="cannot be appended to"):
        dataset.save(pl.DataFrame({"x": [1]}) if type == POLARS else rows(x=1))
    assert (disk.read(name), disk.files()) == (b"precious", [name])


def test_a_cached_dataset_that_appends_loads_all_the_rows(disk):
    inner = disk.entry(CSV, "a.csv", save_args=APPEND)
    dataset = AbstractDataset.from_config("a", {"type": "CachedDataset", "dataset": inner})
    for number in (1, 2):
        dataset.save(rows(x=number))
        assert list(dataset.load()["x"]) == [1, 2][:number]


def test_a_store_that_cannot_keep_appenders_apart_stops(memory):
    entry = {"type": CSV, "filepath": f"simplecache::{memory.root}/a.csv", "save_args": APPEND}
    with pytest.raises(DatasetError, match="no lock or conditional write"):
        AbstractDataset.from_config("a", entry).save(rows(x=1))


def test_a_mode_that_is_spelt_as_in_spark_does_not_erase_the_file(disk):
    disk.write("a.csv", b"x\n1\n")
    frame = pd.DataFrame({"x": [2]})
    disk.dataset("pandas.CSVDataset", "a.csv", save_args={"mode": "append"}).save(frame)
    with pytest.raises(DatasetError, match="never replaces"):
        disk.dataset("pandas.CSVDataset", "a.csv", save_args={"mode": "error"}).save(frame)
    assert disk.read("a.csv") == b"x\n1\n2\n"
