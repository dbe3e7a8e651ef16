import pandas as pd
import pandera.pandas as pa
import pandera.polars as pol
import pyarrow.parquet
import pytest
from deltalake import write_deltalake

from keelway.io import DataCatalog
from keelway.io.usage import Usage
from keelway.io.validators.spec import ValidatorSpec

BIG = 9007199254740993
CONTENT = f"zip,country,id,year,share,other\n02134,NA,{BIG},2013.0,1,NA\n10001,,,2014,2,007\n"


class Places(pa.DataFrameModel):
    zip: str
    country: str = pa.Field(nullable=True)
    id: pd.Int64Dtype = pa.Field(nullable=True)
    year: int
    share: float


class PolarsPlaces(pol.DataFrameModel):
    zip: str
    country: str = pol.Field(nullable=True)
    id: int = pol.Field(nullable=True)
    year: int
    share: float


BY_PATTERN = pa.DataFrameSchema({"z.*": pa.Column(str, regex=True)})


def load(place, type, name, schema="Places", **settings):
    dataset = place.dataset(type, name, **settings)
    dataset._prepare_for_usage(Usage("a", validators=[ValidatorSpec(f"{__name__}.{schema}")]))
    return dataset.load()


def values(column):
    return [None if pd.isna(it) else it for it in column]


@pytest.mark.parametrize("separator", ",;")
def test_a_file_is_read_with_its_schemas_types(disk, separator):
    disk.write("p/a.csv", CONTENT.replace(",", separator).encode())
    polars = load(disk, "polars.EagerPolarsDataset", "p/a.csv", "PolarsPlaces", file_format="csv")
    parts = load(disk, "partitions.PartitionedDataset", "p", dataset="pandas.CSVDataset")
    frame = load(disk, "pandas.CSVDataset", "p/a.csv")
    for checked in (Places(frame), Places(parts["a.csv"]()), PolarsPlaces.validate(polars)):
        assert values(checked["zip"]) == ["02134", "10001"]
        assert values(checked["country"]) == ["NA", None]
        assert values(checked["id"]) == [BIG, None]
        assert values(checked["year"]) == [2013, 2014]
    assert values(frame["other"]) == [None, 7]


def test_sheets_json_chunks_and_scans_keep_their_text(disk):
    disk.write("a.csv", CONTENT.encode())
    texts = pd.DataFrame({"zip": ["02134", "10001"], "country": ["NA", None]})
    texts.to_excel(f"{disk.root}/a.xlsx", index=False)
    texts.to_json(f"{disk.root}/a.json")
    for frame in (
        load(disk, "pandas.ExcelDataset", "a.xlsx"),
        load(disk, "pandas.JSONDataset", "a.json"),
        pd.concat(load(disk, "pandas.CSVDataset", "a.csv", load_args={"chunksize": 1})),
        load(
            disk, "polars.LazyPolarsDataset", "a.csv", "PolarsPlaces", file_format="csv"
        ).collect(),
    ):
        assert (values(frame["zip"]), values(frame["country"])) == (
            ["02134", "10001"],
            ["NA", None],
        )
    assert load(disk, "pandas.CSVDataset", "a.csv", "BY_PATTERN")["zip"][0] == "02134"


def test_the_entrys_own_arguments_win_and_without_a_schema_pandas_decides(disk):
    disk.write("a.csv", CONTENT.encode())
    given = {"dtype": {"zip": "int64"}, "na_values": ["NA"]}
    for frame in (
        load(disk, "pandas.CSVDataset", "a.csv", load_args=given),
        disk.dataset("pandas.CSVDataset", "a.csv").load(),
    ):
        assert (frame["zip"][0], values(frame["country"])) == (2134, [None, None])


def test_a_value_of_another_type_is_left_for_the_contract_to_report(disk):
    disk.write("a.csv", b"id,year\nmany,2013.5\n")
    assert load(disk, "pandas.CSVDataset", "a.csv").to_dict("list") == {
        "id": ["many"],
        "year": [2013.5],
    }


def test_a_catalog_outside_a_project_reads_with_the_contracts_types_too(disk):
    disk.write("a.csv", CONTENT.encode())
    entry = disk.entry("pandas.CSVDataset", "a.csv", validator=f"{__name__}.Places")
    assert list(DataCatalog.from_config({"a": entry}).load("a")["zip"]) == ["02134", "10001"]


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_long_id_beside_an_empty_cell_keeps_its_digits_without_a_contract(disk, separator):
    text = f"id,below,mass,small,n\n{BIG},{-BIG},1.5e18,7,1\n,,,,2\n"
    disk.write("ids.csv", text.replace(",", separator).encode())
    frame = disk.dataset("pandas.CSVDataset", "ids.csv").load()
    assert (values(frame["id"]), values(frame["below"])) == ([BIG, None], [-BIG, None])
    assert list(map(str, frame.dtypes)) == ["Int64", "Int64", "float64", "float64", "int64"]
    floats = disk.dataset("pandas.CSVDataset", "ids.csv", load_args={"dtype": {"id": float}})
    assert floats.load()["id"].dtype == float


@pytest.mark.parametrize(("type", "name"), [("CSV", "ids.csv"), ("Excel", "ids.xlsx")])
def test_a_long_id_beside_an_empty_cell_comes_back_as_it_was_saved(disk, type, name):
    frame = pd.DataFrame({"id": pd.array([BIG, None], "Int64"), "n": [1, 2]})
    disk.dataset(f"pandas.{type}Dataset", name).save(frame)
    assert values(disk.dataset(f"pandas.{type}Dataset", name).load()["id"]) == [BIG, None]


def test_a_long_id_beside_a_missing_one_keeps_its_digits_from_another_librarys_table(tmp_path):
    rows = pyarrow.table({"id": [BIG, None], "mass": [1.5e18, None], "small": [7, None]})
    pyarrow.parquet.write_table(rows, tmp_path / "Parquet")
    write_deltalake(tmp_path / "DeltaTable", rows)
    for kind in ("Parquet", "DeltaTable"):
        entry = {"type": f"pandas.{kind}Dataset", "filepath": str(tmp_path / kind)}
        frame = DataCatalog.from_config({"ids": entry}).load("ids")
        assert values(frame["id"]) == [BIG, None]
        assert list(map(str, frame.dtypes)) == ["Int64", "float64", "float64"]
