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
