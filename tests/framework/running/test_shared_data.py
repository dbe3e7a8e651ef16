"""What one entry or one chunk has stored is safe from another that leads to the same files."""

import pytest

from tests.framework.running.test_nothing_dropped import CATALOG, NODES, stops

COUNTED = "{type: json.JSONDataset, filepath: data/counted.json}"
PARTS = "{type: partitions.PartitionedDataset, path: parts, dataset: %s}"


def test_overwrite_spares_the_files_of_a_factory_that_no_pipeline_reads(quick):
    quick.edit(CATALOG, COUNTED, PARTS % "json.JSONDataset, overwrite: true")
    quick.edit(NODES, "return len(raw)", "return {'n': 3}")
    quick("run")
    quick.append(CATALOG, '"{it}_raw": {type: json.JSONDataset, filepath: "parts/raw/{it}"}')
    quick.write({"parts/raw/a": "1"})
    assert "holds the data of '{it}_raw'" in stops(quick)
    assert (quick.root / "parts/raw/a").exists()


@pytest.mark.parametrize(
    ("dataset", "kept"),
    [
        ("{type: text.TextDataset, fs_args: {open_args_save: {mode: a}}}", "12"),
        ("text.TextDataset, metadata: {keep: last}", "2"),
    ],
)
def test_a_chunk_does_not_replace_a_partition_of_an_earlier_one(quick, dataset, kept):
    quick.edit(CATALOG, COUNTED, PARTS % "text.TextDataset")
    quick.edit(NODES, "return len(raw)", "yield from ({'a': '1'}, {'b': ''}, {'a': '2'})")
    assert "yields the partition 'a' of 'counted' again" in stops(quick)
    (quick.root / "parts/a").unlink()
    quick.edit(CATALOG, "text.TextDataset", dataset)
    quick("run")
    assert (quick.root / "parts/a").read_text() == kept


def test_a_file_that_another_entry_writes_is_read_as_it_stands(quick):
    table = "{type: pandas.CSVDataset, filepath: %s}"
    quick.edit(CATALOG, COUNTED, table % "./data/a.csv")
    quick.edit(CATALOG, "{type: json.JSONDataset, filepath: data/raw.json}", table % "data/a.csv")
    quick.edit(NODES, "return [x for x in raw if x > 0]", "return list(raw)")
    quick.write({"data/a.csv": "a;b\n1;2\n"})
    quick("run", "--nodes", "clean")
    assert quick.data("cleaned") == ["a;b"]
