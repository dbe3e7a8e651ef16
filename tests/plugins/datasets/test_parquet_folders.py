from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest

from keelway.errors import DatasetError

KINDS = {
    "pandas": ("pandas.ParquetDataset", "partition_cols", {}),
    "polars": ("polars.EagerPolarsDataset", "partition_by", {"file_format": "parquet"}),
    "lazy": ("polars.LazyPolarsDataset", "partition_by", {"file_format": "parquet"}),
}


@pytest.fixture(params=KINDS)
def table(request):
    kind, argument, settings = KINDS[request.param]
    frame = pd.DataFrame if request.param == "pandas" else pl.DataFrame

    class Table:
        def __init__(self, place, by=("zip",), **more):
            self._dataset = place.dataset(
                kind, "t", save_args={argument: list(by)}, **settings, **more
            )

        def save(self, *rows):
            self._dataset.save(frame({"zip": [it for it, _ in rows], "n": [it for _, it in rows]}))

        def rows(self):
            data = self._dataset.load()
            data = pl.from_pandas(data) if isinstance(data, pd.DataFrame) else data.lazy().collect()
            return sorted(data.select("zip", "n").rows(), key=str)

    return Table


def test_a_save_replaces_just_the_partitions_that_it_holds(place, table):
    table(place).save(("02134", 1), ("02134", 2), ("10001", 3))
    for _ in range(2):
        table(place).save(("02134", 4), ("60601", 5))
    table(place).save()
    assert table(place).rows() == [("02134", 4), ("10001", 3), ("60601", 5)]


def test_a_value_that_is_no_folders_name_comes_back_as_it_was(disk, table):
    rows = [("../up", 1), ("a/b c=d", 2), (None, 3)]
    table(disk).save(*rows)
    assert table(disk).rows() == rows
    assert all(path.startswith("t/zip=") and path.count("/") == 2 for path in disk.files())


def test_another_programs_files_in_a_partition_are_replaced_too(disk, table):
    table(disk).save(("a", 1), ("b", 2))
    disk.write("t/zip=a/8f3c.parquet", disk.read("t/zip=a/part-0.parquet"))
    table(disk).save(("a", 3))
    assert table(disk).rows() == [("a", 3), ("b", 2)]


def test_other_columns_than_the_folder_has_are_refused(disk, table):
    table(disk, by=["n"]).save(("a", 1))
    with pytest.raises(DatasetError, match="is not partitioned by zip"):
        table(disk).save(("a", 1))


def test_each_version_is_a_table_of_its_own(disk, table):
    table(disk, versioned=True, save_version="2026-01-01T00.00.00.000Z").save(("a", 1))
    table(disk, versioned=True).save(("b", 2))
    assert table(disk, versioned=True).rows() == [("b", 2)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((date(2013, 3, 1), 1), (datetime(2013, 3, 1), 2)),
        ((7, 1), ("007", 2)),
        (("a", 1), ("b", "many")),
    ],
)
def test_types_that_would_double_a_partition_or_spoil_the_table_are_refused(
    disk, table, first, second
):
    table(disk).save(first)
    with pytest.raises(DatasetError, match="cannot be one table with"):
        table(disk).save(second)
    assert table(disk).rows() == [first]


def test_a_save_of_every_partition_may_change_a_type(disk, table):
    table(disk).save(("a", 1))
    table(disk).save(("a", "many"))
    assert table(disk).rows() == [("a", "many")]


def test_pandas_loads_what_only_a_later_partition_has(place):
    dataset = place.dataset("pandas.ParquetDataset", "t", save_args={"partition_cols": ["k"]})
    dataset.save(pd.DataFrame({"k": [1], "n": [1], "note": [None], "c": pd.Categorical(["u"])}))
    dataset.save(pd.DataFrame({"k": [2.5], "n": [1.5], "note": ["x"], "c": ["v"], "new": [7]}))
    rows = pl.from_pandas(dataset.load()).sort("k").rows()
    assert rows == [(1, 1, None, "u", None), (2.5, 1.5, "x", "v", 7)]


def test_a_column_whose_folders_a_load_would_skip_is_refused(disk):
    dataset = disk.dataset("pandas.ParquetDataset", "t", save_args={"partition_cols": ["_day"]})
    with pytest.raises(DatasetError, match="would skip the folders of '_day'"):
        dataset.save(pd.DataFrame({"_day": [1], "n": [1]}))
