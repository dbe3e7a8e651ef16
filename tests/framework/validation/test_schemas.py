import io
import json
import pickle
from importlib.metadata import version

import pandas as pd
import polars as pl
import pytest
from packaging.version import Version
from pandera.errors import SchemaErrors

from keelway.io import DataCatalog
from keelway.validation import DataValidationError, validate_dataset

SCHEMAS = "tests.framework.validation.schemas"
HEADER = "year,month,day,carrier,flight,origin,distance\n"
BAD_FEED = f"""{HEADER}\
2013,1,1,UA,1545,EWR,1400
2013,1,1,UA,1545,EWR,1400
2013,1,1,AA,1141,SFO,1089
2013,1,1,B6,725,JFK,far
"""
READERS = {
    "pandas": ("Flights", {"type": "pandas.CSVDataset"}),
    "polars": ("PolarsFlights", {"type": "polars.EagerPolarsDataset", "file_format": "csv"}),
    "lazy": ("PolarsFlights", {"type": "polars.LazyPolarsDataset", "file_format": "csv"}),
}


def catalog(schema, options=None, **entry):
    validator = {"class": f"{SCHEMAS}.{schema}", "options": options}
    return DataCatalog.from_config({"a": {"type": "MemoryDataset", "validator": validator} | entry})


def failure_of(schema, data, **options):
    with pytest.raises(DataValidationError) as failure:
        catalog(schema, options).save("a", data)
    return failure.value


@pytest.mark.parametrize("reader", READERS)
def test_three_faults_come_with_their_values_in_one_short_message(tmp_path, reader):
    schema, entry = READERS[reader]
    (tmp_path / "a.csv").write_text(BAD_FEED)
    with pytest.raises(DataValidationError) as failure:
        catalog(schema, filepath=tmp_path / "a.csv", **entry).load("a")
    heading, *lines = str(failure.value).lower().splitlines()
    wrong_type = ["  - distance: cannot be read as int64: 'far'"]
    # An older Pandera does not say which type a Polars column should have had.
    if entry["type"].startswith("polars") and Version(version("pandera")) < Version("0.37"):
        wrong_type = ["  - distance: cannot be read as the type of its column: 'far'"]
    assert heading.endswith("3 checks failed.")
    assert sorted(lines) == [
        *wrong_type,
        "  - duplicate rows: 2 cases, such as {'year': 2013, 'month': 1, 'day': 1, "
        "'carrier': 'ua', 'flight': 1545, 'origin': 'ewr'}",
        "  - origin: fails isin(['ewr', 'jfk', 'lga']): 'sfo'",
    ]
    assert isinstance(failure.value.__cause__, SchemaErrors)


@pytest.mark.parametrize("reader", READERS)
def test_good_data_is_handed_on_coerced_and_of_its_own_kind(tmp_path, reader):
    schema, entry = READERS[reader]
    (tmp_path / "a.csv").write_text(f"{HEADER}2013,1,1,UA,1545,EWR,1400.0\n")
    checked = catalog(schema, filepath=tmp_path / "a.csv", **entry)
    frame = checked.load("a")
    assert type(frame) is type(checked["a"].load())
    distance = (frame.collect() if reader == "lazy" else frame)["distance"]
    assert str(distance.dtype).lower() == "int64"


def test_coercion_leaves_the_nodes_own_frame_alone():
    frame = pd.read_csv(io.StringIO(f"{HEADER}2013,1,1,UA,1,EWR,9"), dtype=str)
    catalog("Flights").save("a", frame)
    assert frame["distance"].tolist() == ["9"]


def test_many_bad_rows_and_many_failed_checks_stay_short():
    error = failure_of("POSITIVE", pd.DataFrame({"n": range(0, -50_000, -1)}))
    assert str(error).endswith("- n: fails positive: 50,000 cases, such as 0, -1, -2, -3, -4")
    error = failure_of("WIDE", pd.DataFrame({"n": [1]}))
    assert len(error.failures) == 300
    assert str(error).splitlines()[11:] == ["  and 290 more failed checks"]


def test_a_check_across_columns_shows_rows():
    frame = pd.DataFrame({"start": [1, 5, 7], "end": [2, 3, 4]})
    (failure,) = failure_of("ORDERED", frame).failures
    assert failure.failure_count == 2
    assert failure.failure_examples == [{"start": 5, "end": 3}, {"start": 7, "end": 4}]


def test_duplicates_are_shown_even_where_the_index_repeats():
    frame = pd.read_csv(io.StringIO(f"{HEADER}2013,1,1,UA,1,EWR,9\n2013,1,1,AA,2,JFK,9"))
    (failure,) = failure_of("Flights", pd.concat([frame, frame])).failures
    assert failure.failure_count == 4
    assert [row["carrier"] for row in failure.failure_examples] == ["UA", "AA"]


def test_a_missing_column_is_matched_with_its_misspelling():
    assert "n: is missing. Did you mean 'N'?" in str(
        failure_of("POSITIVE", pd.DataFrame({"N": [1]}))
    )


def test_values_of_a_secret_column_are_not_shown():
    assert "tiger" not in str(failure_of("LOGINS", pd.DataFrame({"password": ["tiger"]})))


def test_options_reach_pandera():
    frame = pd.DataFrame({"n": [1, -1]})
    assert len(failure_of("WIDE", frame, lazy=False).failures) == 1
    checked = catalog("POSITIVE", {"head": 1})
    checked.save("a", frame)
    assert len(checked.load("a")) == 2


@pytest.mark.parametrize(
    ("schema", "data"),
    [("POSITIVE", pl.DataFrame({"n": [1]})), ("PolarsFlights", pd.DataFrame({"n": [1]}))],
)
def test_a_schema_for_another_library_never_passes(schema, data):
    assert "Build the schema with pandera." in str(failure_of(schema, data))


def test_a_schema_with_lambdas_goes_to_a_worker():
    checked = catalog("POSITIVE")
    checked.save("a", pd.DataFrame({"n": [1]}))
    with pytest.raises(DataValidationError):
        pickle.loads(pickle.dumps(checked)).save("a", pd.DataFrame({"n": [0]}))


def test_a_schema_holds_for_each_partition_and_chunk(tmp_path):
    entry = {"type": "partitions.PartitionedDataset", "dataset": "pandas.CSVDataset"}
    parts = catalog("POSITIVE", path=tmp_path, **entry)
    with pytest.raises(DataValidationError, match="in 'y'"):
        parts.save("a", {"x": pd.DataFrame({"n": [1]}), "y": lambda: pd.DataFrame({"n": [0]})})
    assert [path.name for path in tmp_path.iterdir()] == ["x"]
    (tmp_path / "x").write_text("n\n1\n")
    (tmp_path / "y").write_text("n\n1\n-7\n")
    loaders = parts.load("a")
    assert len(loaders["x"]()) == 1
    with pytest.raises(DataValidationError, match="in 'y'"):
        loaders["y"]()
    entry = {"type": "pandas.CSVDataset", "load_args": {"chunksize": 1}}
    chunks = catalog("POSITIVE", filepath=tmp_path / "y", **entry)
    for checked in (parts, chunks):
        report = json.loads(json.dumps(validate_dataset(checked, "a").to_dict()))
        assert report["failures"][0]["failure_examples"] == [-7]


@pytest.mark.parametrize("shape", [list, pd.DataFrame, pl.DataFrame, lambda records: records[1]])
def test_a_pydantic_model_checks_documents_records_and_rows(shape):
    good, checked = shape([{"n": 1}, {"n": 2}]), catalog("Reading")
    checked.save("a", good)
    assert type(checked.load("a")) is type(good)
    (failure,) = failure_of("Reading", shape([{"n": 1}, {"n": -2}])).failures
    assert (failure.column, failure.failure_examples) == ("n", [-2])
