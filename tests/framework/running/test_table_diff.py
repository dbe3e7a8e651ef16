"""`keelway catalog diff` and `catalog show`."""

import math
import os
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from keelway.errors import InvalidValueError
from keelway.inspection.tables import files
from keelway.inspection.tables.comparison import compare
from keelway.inspection.tables.table import opened
from keelway.io import DataCatalog
from keelway_ci import ci_files
from tests.framework.running.forking import Forking
from tests.framework.running.projects import Demo

OLD = pd.DataFrame({"id": [1, 2, 3, 4], "price": [1.0, 2.0, None, 4.0], "note": list("abcd")})
NOTES = ["z", "c", "b", "<b>|"]
NEW = pd.DataFrame({"note": NOTES, "id": [5, 3, 2, 1], "price": [5, None, 2.5, 1]})
PARQUET = {"type": "pandas.ParquetDataset"}


@pytest.fixture
def saved(tmp_path):
    def save(data, entry=PARQUET, where="filepath", ending=""):
        path = tmp_path / f"year=[{len(list(tmp_path.iterdir()))}]'{ending}"
        dataset = DataCatalog.from_config({"it": entry | {where: str(path)}})["it"]
        pq.write_table(data, path) if isinstance(data, pa.Table) else dataset.save(data)
        return dataset

    return save


def compared(old, new, key=(), tolerance=0):
    with opened({"old": old, "new": new}) as tables:
        return compare(*tables, key, tolerance)


def counts(found):
    by_column = {name: it.number for name, it in found.by_column.items()}
    return found.added.number, found.removed.number, found.changed, by_column


@pytest.mark.parametrize("kind", ["pandas.ParquetDataset", "pandas.CSVDataset", "large CSV"])
def test_a_key_gives_the_rows_added_removed_and_changed(saved, kind, monkeypatch):
    if kind == "large CSV":
        monkeypatch.setattr(files, "LARGE_CSV_BYTES", 1)
    entry = {"type": kind.replace("large CSV", "pandas.CSVDataset")}
    old, new = (saved(it, entry, ending=".csv") for it in (OLD, NEW))

    found = compared(old, new, ["id"])

    assert counts(found) == (1, 1, 2, {"note": 1, "price": 1})
    assert (found.added.examples, found.removed.examples) == ([["5"]], [["4"]])
    assert found.by_column["price"].examples == [["2", "2.0", "2.5"]]
    assert counts(compared(old, new)) == (3, 3, None, {})


@pytest.mark.parametrize("key", [[], ["id"]])
def test_order_row_numbers_and_the_spelling_of_missing_do_not_count(saved, key):
    old = pd.DataFrame({"id": [1, None, 3], 'a "b"': [None, math.inf, 0.0]}, index=[7, 9, 8])
    new = pa.table({'a "b"': [-0.0, math.inf, math.nan], "id": [3, math.nan, 1]})

    assert compared(saved(old), saved(new), key).is_equal


def test_a_code_that_lost_its_leading_zero_in_a_csv_file_has_changed(saved):
    frames = (pd.DataFrame({"id": [1, 2], "zip": [it, "10001"]}) for it in ("02134", "2134"))
    old, new = (saved(it, {"type": "pandas.CSVDataset"}, ending=".csv") for it in frames)

    assert compared(old, new, ["id"]).by_column["zip"].examples == [["1", "02134", "2134"]]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_name_of_a_parquet_folder_keeps_the_type_that_it_was_saved_with(saved, library):
    entry, frame = PARQUET | {"save_args": {"partition_cols": ["zip"]}}, pd.DataFrame
    if library == "polars":
        entry, frame = {"type": "polars.EagerPolarsDataset", "file_format": "parquet"}, pl.DataFrame
        entry["save_args"] = {"partition_by": ["zip"]}
    old, new = (saved(frame({"zip": [it], "n": [1]}), entry) for it in ("02134", "2134"))
    whole = pa.table({"zip": ["02134"], "n": [1]})

    assert counts(compared(old, new))[:2] == (1, 1)
    assert compared(old, saved(whole)).is_equal


@pytest.mark.parametrize(
    ("old", "new", "is_equal"),
    [
        (1.0, 1.1, True),
        (1.0, 1.11, False),
        (math.nan, 0.0, False),
        (math.inf, math.inf, True),
        (math.inf, -math.inf, False),
        (2**62, 2**62 + 1, False),
        (-(2**63), 2**63 - 1, False),
        ("1.0", "1.01", False),
    ],
)
def test_the_tolerance_is_for_numbers_that_are_there(saved, old, new, is_equal):
    tables = (saved(pa.table({"id": [1], "value": [it]})) for it in (old, new))

    assert compared(*tables, ["id"], 0.1).is_equal is is_equal


@pytest.mark.parametrize(
    ("old", "new"),
    [([1, 1], [1]), ([1], [1, 1]), ([1], [1, 2, 2]), ([None, None, 1], [1]), [[1] * 300_000] * 2],
)
def test_a_key_that_repeats_is_refused(saved, old, new):
    with pytest.raises(InvalidValueError, match="share their 'id' with another row"):
        compared(saved(pa.table({"id": old})), saved(pa.table({"id": new})), ["id"])


def test_without_a_key_each_copy_of_a_row_counts(saved):
    found = compared(saved(pa.table({"a": [1, 1, 2]})), saved(pa.table({"a": [1, 2, 2]})))

    assert counts(found) == (1, 1, None, {})


def test_another_type_or_column_is_a_difference_of_its_own(saved):
    found = compared(saved(OLD), saved(OLD.astype({"id": str}).assign(more=True)), ["id"])

    assert found.schema_changes == {"id": ("BIGINT", "VARCHAR"), "more": (None, "BOOLEAN")}
    assert counts(found) == (0, 0, 0, {})
    assert not found.is_equal


def test_a_named_index_is_a_column(saved):
    indexed = OLD.drop(columns="id").set_axis(pd.RangeIndex(1, 5, name="id"))

    assert compared(saved(indexed), saved(OLD), ["id"]).is_equal


def test_a_folder_of_parquet_files_is_one_table(saved, tmp_path):
    whole = saved(OLD)
    OLD.to_parquet(tmp_path / "parts", partition_cols=["note"])
    parts = DataCatalog.from_config({"it": PARQUET | {"filepath": str(tmp_path / "parts")}})["it"]

    assert compared(whole, parts, ["id"]).is_equal
    OLD[:0].drop(columns="note").assign(late=1).to_parquet(tmp_path / "parts/note=d/z.parquet")
    assert compared(whole, parts, ["id"]).schema_changes == {"late": (None, "BIGINT")}


def test_rows_are_paired_within_their_partition_whatever_a_checkpoint_says(saved):
    entry = {"type": "partitions.IncrementalDataset", "dataset": "pandas.ParquetDataset"}
    old = saved({"mon": OLD, "tue": OLD}, entry, "path")
    old.load()
    old.confirm()

    found = compared(old, saved({"mon": OLD, "tue": NEW}, entry, "path"), ["id"])
    with_an_empty_one = saved({"mon": OLD, "tue": OLD, "wed": OLD[:0]}, entry, "path")

    assert counts(found) == (1, 1, 2, {"note": 1, "price": 1})
    assert found.added.examples == [["tue", "5"]]
    assert not compared(old, with_an_empty_one).is_equal


def test_sql_tables_are_compared_also_in_chunks(tmp_path):
    entry = {"type": "pandas.SQLTableDataset", "credentials": {"con": f"sqlite:///{tmp_path}/db"}}
    entries = {it: entry | {"table_name": it, "load_args": {"chunksize": 1}} for it in "ab"}
    catalog = DataCatalog.from_config(entries)
    catalog.save("a", OLD)
    catalog.save("b", NEW)

    found = compared(catalog["a"], catalog["b"], ["id"])

    assert counts(found) == (1, 1, 2, {"note": 1, "price": 1})
    assert not found.schema_changes


@pytest.fixture(scope="module")
def project(tmp_path_factory, write_files):
    runs = Forking(tmp_path_factory.mktemp("forked"), also="pandas, duckdb")
    demo = Demo(tmp_path_factory.mktemp("demo"), runs, write_files)
    entry = "prices: {{type: pandas.CSVDataset, filepath: {}}}\n"
    demo.append("conf/base/catalog.yml", entry.format("data/p.csv, versioned: true"))
    demo.write({f"conf/{it}/catalog.yml": entry.format(f"{it}.csv") for it in ("prod", "empty")})
    rows = {"prod.csv": OLD, "data/p.csv/v1/p.csv": NEW, "data/p.csv/v2/p.csv": NEW}
    demo.write({path: it.to_csv(index=False) for path, it in rows.items()})
    yield demo
    runs.close()


def test_the_status_tells_equal_from_different(project):
    diff = ("catalog", "diff", "prices", "--key", "id", "--against")

    assert "prices equals v1." in project(*diff, "v1").output
    assert "price    2   2.0      2.5" in project(*diff, "prod", status=1).output
    markdown = project(*diff, "prod", "--format", "markdown", status=1).output
    assert "| Changed | 2 |" in markdown
    assert "2.5" not in markdown
    shown = project(*diff, "prod", "--format", "markdown", "--examples", status=1).output
    assert r"| note | 1 | a | \<b\>\| |" in shown


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("prices --against prdo", "no version of 'prices', and no environment"),
        ("prices --against empty", "Cannot read 'prices' of empty"),
        ("prices --against prod --key Id", "Did you mean 'id'?"),
        ("prices --against prod --tolerance 1", "needs --key"),
        ("price --against prod", "Did you mean 'prices'?"),
        ("raw --against prod", "not a table"),
    ],
)
def test_a_failure_to_compare_has_a_status_of_its_own(project, arguments, words):
    assert words in project("catalog", "diff", *arguments.split(), status=2).output


@pytest.mark.parametrize(("key", "status"), [(":id", 0), ("", 0), (":absent", 1)])
def test_the_ci_job_posts_a_difference_and_fails_if_it_cannot_compare(project, key, status):
    [text] = ci_files("github", "git+https://git.example.com/keelway.git", "data-diff").values()
    script = yaml.safe_load(text)["jobs"]["keelway-diff"]["steps"][-1]["run"]
    # Only the run is left out, as this project has no history.
    own = f'keelway() {{ [ "$1" = run ] && echo "$@" || "{sys.executable}" -m keelway "$@"; }}\n'
    summary = project.root / f"summary{key}"
    given = {"KEELWAY_DIFFS": f"prices{key}", "KEELWAY_DEFER": "prod", "BASE": "main"}
    env = os.environ | given | {"GITHUB_STEP_SUMMARY": str(summary)}

    done = subprocess.run(
        ["bash", "-c", own + script], cwd=project.root, env=env, capture_output=True, text=True
    )

    assert done.returncode == status, done.stderr
    assert done.stdout == "run --select changed:main+ dataset:prices --defer prod\n"
    assert ("### prices differs from prod." in summary.read_text()) is (status == 0)


def test_show_prints_the_place_the_schema_the_size_and_rows(project):
    lines = project("catalog", "show", "prices", "-e", "prod", "--rows", "1").output.splitlines()

    assert lines[:2] == [f"Place: {project.root}/prod.csv", "Size: 4 rows, 3 columns, 43 bytes"]
    assert lines[5].split() == ["price", "DOUBLE"]
    assert lines[-2].split()[1] == "price"
    assert lines[-1].split() == ["1", "1.0", "a"]
    assert "[1, -5, 2]" in project("catalog", "show", "raw").output
