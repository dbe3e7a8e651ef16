import pandas as pd
import pandera.pandas as pa
import pandera.polars as pp
import polars as pl
import pytest
from pydantic import BaseModel, PositiveInt

from keelway import DataCatalog, Node, Pipeline, SequentialRunner
from keelway.validation import DataValidationError, ValidationConfigurationError

PANDAS = pa.DataFrameSchema(
    {"n": pa.Column(int, pa.Check.gt(0), coerce=True), "id": pa.Column(int)}, unique=["id"]
)
POLARS = pp.DataFrameSchema(
    {"n": pp.Column(int, pp.Check.gt(0), coerce=True), "id": pp.Column(int)}, unique=["id"]
)


class Row(BaseModel):
    n: PositiveInt
    id: PositiveInt


KINDS = [("PANDAS", pd.DataFrame), ("POLARS", pl.DataFrame), ("Row", pd.DataFrame)]


def catalog_of(schema, bad=None, data=None, **settings):
    validator = {"class": f"{__name__}.{schema}", "quarantine": "bad", **settings}
    memory = {"type": "MemoryDataset"}
    rows = memory | {"validator": validator} | ({} if data is None else {"data": data})
    return DataCatalog.from_config({"rows": rows, "bad": bad or memory})


@pytest.mark.parametrize(("schema", "frame"), [*KINDS, ("Row", pl.DataFrame)])
def test_a_value_of_the_wrong_type_hides_no_other_fault(schema, frame):
    catalog = catalog_of(schema)
    catalog.save("rows", frame({"n": ["1", "x", "-2", None, "5"], "id": [1, 2, 3, 4, 5]}))
    assert list(catalog.load("rows")["id"]) == [1, 5]
    assert list(catalog.load("rows")["n"]) == [1, 5]
    bad = catalog.load("bad")
    assert list(bad["id"]) == [2, 3, 4]
    assert all(reason.startswith("n: ") for reason in bad["_reasons"])


@pytest.mark.parametrize(("schema", "frame"), KINDS)
def test_a_fraction_is_set_aside_and_not_cut_down_to_a_whole_number(schema, frame):
    catalog = catalog_of(schema, data=frame({"n": [1.0, 2.5, -3.0], "id": [1, 2, 3]}))
    assert list(catalog.load("rows")["n"]) == [1]
    assert list(catalog.load("bad")["n"]) == [2.5, -3]


def test_an_empty_cell_costs_the_good_rows_no_digit(tmp_path):
    (file := tmp_path / "rows.csv").write_text(f"n,id\n{2**53 + 1},1\n,2\n")
    check = {"class": f"{__name__}.PANDAS", "quarantine": "bad"}
    rows = {"type": "pandas.CSVDataset", "filepath": str(file), "validator": check}
    catalog = DataCatalog.from_config({"rows": rows, "bad": {"type": "MemoryDataset"}})
    assert catalog.load("rows")["n"].tolist() == [2**53 + 1]
    assert list(catalog.load("bad")["id"]) == [2]


@pytest.mark.parametrize(("schema", "frame"), KINDS[:2])
def test_rows_with_the_same_key_are_all_bad(schema, frame):
    catalog = catalog_of(schema, data=frame({"n": [1, 2, 3], "id": [7, 8, 7]}))
    assert list(catalog.load("rows")["n"]) == [2]
    assert list(catalog.load("bad")["n"]) == [1, 3]


@pytest.mark.parametrize(("schema", "frame"), KINDS)
def test_a_missing_column_fails_and_the_bad_rows_are_still_saved(schema, frame):
    catalog = catalog_of(schema, max_bad="100%")
    words = r'n: (is missing|Field required)|column "n"|ColumnNotFoundError: n\b'
    with pytest.raises(DataValidationError, match=words):
        catalog.save("rows", frame({"id": [-7, -7, 8]}))
    assert list(catalog.load("bad")["id"]) == [-7, -7]
    assert not catalog.exists("rows")


def test_an_index_that_repeats_takes_no_good_row_along(tmp_path):
    parquet = {"type": "pandas.ParquetDataset", "filepath": str(tmp_path / "bad.parquet")}
    frame = pd.DataFrame({"n": [1, -2, "x"], "id": [1, 2, 3]}, index=[0, 0, 1])
    catalog = catalog_of("PANDAS", parquet, frame)
    assert list(catalog.load("rows")["id"]) == [1]
    assert list(catalog.load("bad")["n"]) == ["-2", "x"]


@pytest.mark.parametrize(
    ("limit", "passes"), [("25%", True), ("24.9 %", False), (1, True), (0, False)]
)
def test_the_limit_is_a_share_or_a_count(limit, passes):
    rows = [{"n": n, "id": n} for n in (1, 2, 3, -4)]
    catalog = catalog_of("Row", data=rows, max_bad=limit)
    if passes:
        assert catalog.load("rows") == rows[:3]
    else:
        with pytest.raises(DataValidationError, match="1 of 4 rows are bad"):
            catalog.load("rows")
    assert len(catalog.load("bad")) == 1


def test_loading_twice_appends_once(tmp_path):
    csv = {"type": "pandas.CSVDataset", "filepath": str(tmp_path / "bad.csv")}
    frame = pd.DataFrame({"n": [1, -2], "id": [1, 2]})
    catalog = catalog_of("PANDAS", csv | {"save_args": {"mode": "a"}}, frame)
    catalog.load("rows")
    catalog.load("rows")
    assert list(catalog.load("bad")["n"]) == [-2]


def test_the_chunks_that_a_node_yields_share_one_limit_and_one_quarantine(tmp_path):
    def chunks():
        for numbers in ([1, 2, 3, -4], [-5]):
            yield pd.DataFrame({"n": numbers, "id": numbers})

    check = {"class": f"{__name__}.PANDAS", "quarantine": "bad", "max_bad": "40%"}
    csv = {"type": "pandas.CSVDataset", "filepath": str(tmp_path / "rows.csv")}
    rows = csv | {"save_args": {"mode": "a"}, "validator": check}
    catalog = DataCatalog.from_config({"rows": rows, "bad": {"type": "MemoryDataset"}})
    SequentialRunner().run(Pipeline([Node(chunks, None, "rows")]), catalog)
    assert list(catalog.load("bad")["n"]) == [-4, -5]
    assert list(catalog["rows"].load()["n"]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("schema", "settings", "words"),
    [
        ("Row", {"max_bad": 0.05}, "Write a share such as 5%"),
        ("Row", {"quarantine": None, "max_bad": 1}, "needs 'quarantine'"),
        ("Row", {"quarantine": "rows"}, "another catalog entry"),
        ("Row", {"quarantine": "badd"}, "Did you mean 'bad'"),
        ("PANDAS", {"options": {"head": 1}}, "would not reach the quarantine"),
        ("catalog_of", {}, "cannot say which rows fail"),
    ],
)
def test_a_quarantine_that_cannot_work_is_refused(schema, settings, words):
    with pytest.raises(ValidationConfigurationError, match=words):
        catalog_of(schema, **settings).save("rows", [])
