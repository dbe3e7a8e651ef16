import polars as pl
import pytest

from keelway.errors import DatasetError

EAGER, LAZY = "polars.EagerPolarsDataset", "polars.LazyPolarsDataset"
FRAME = pl.DataFrame({"city": ["Zürich", "Oslo"], "flights": [3, 4]})


@pytest.mark.parametrize("file_format", ["csv", "parquet", "ipc", "ndjson"])
def test_frames_load_at_once_or_lazily(place, file_format):
    place.dataset(LAZY, "a", file_format=file_format, versioned=True).save(FRAME.lazy())
    eager, lazy = (
        place.dataset(type, "a", file_format=file_format, versioned=True).load()
        for type in (EAGER, LAZY)
    )
    assert eager.equals(FRAME)
    assert lazy.collect().equals(FRAME)


def test_a_lazy_frame_can_be_saved_over_its_own_file(disk, tmp_path):
    disk.root = str(tmp_path)
    dataset = disk.dataset(LAZY, "a.parquet", file_format="parquet")
    dataset.save(FRAME)
    dataset.save(dataset.load().filter(pl.col("flights") > 3))
    assert dataset.load().collect()["city"].to_list() == ["Oslo"]


def test_a_folder_of_parquet_files_keeps_its_partition_column(place, tmp_path):
    if "://" not in place.root:
        place.root = str(tmp_path)
    for year in (2025, 2026):
        place.dataset(EAGER, f"t/year={year}/0.parquet", file_format="parquet").save(FRAME)
    frame = place.dataset(LAZY, "t", file_format="parquet").load().collect()
    assert frame["year"].to_list() == [2025, 2025, 2026, 2026]


def test_a_missing_file_fails_at_load_and_not_inside_the_node(disk, tmp_path):
    disk.root = str(tmp_path)
    with pytest.raises(DatasetError, match="There is no file"):
        disk.dataset(LAZY, "a.parquet", file_format="parquet").load()


def test_a_misspelt_format_is_refused(disk):
    with pytest.raises(DatasetError, match="Did you mean 'parquet'"):
        disk.dataset(EAGER, "a", file_format="parqet")
