import re
import warnings

import openpyxl
import pandas as pd
import pytest
import yaml

from keelway.errors import DatasetError, KeelwayWarning

EXPECTED = {"city": ["Oslo", "Rome", "Bern"], "flights": [3, 4, 5], "delay": [1.5, 2.5, 3.0]}
CLEAN = "city,flights,delay\nOslo,3,1.5\nRome,4,2.5\nBern,5,3.0\n"
SEMICOLONS = CLEAN.replace(",", ";")
MISREAD = {
    "semicolons": SEMICOLONS,
    "semicolons and decimal commas": SEMICOLONS.replace(".", ","),
    "quoted semicolons": re.sub("([A-Za-z]+)", r'"\1"', SEMICOLONS),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "title": f"Flights\n{CLEAN}",
    "title with a comma": f"Flights, by city\n{CLEAN}",
    "title and an empty line": f"\ufeffFlights\n\n{CLEAN}".replace("\n", "\r\n"),
    "title as a spreadsheet pads it": f"Flights,,\n,,\n{CLEAN}",
    "title and semicolons": f"Flights;;\n{SEMICOLONS}",
    "Excel's separator line": f"sep=;\n{SEMICOLONS}",
}
READERS = {
    "pandas": ("pandas.CSVDataset", {}),
    "polars": ("polars.EagerPolarsDataset", {"file_format": "csv"}),
}


def advised_arguments(dataset):
    """As an error or as a warning, whichever the library's own reading leads to."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", KeelwayWarning)
        with pytest.raises(DatasetError) as pointed_out:
            dataset.load()
    return yaml.safe_load(re.search(r"Add load_args: (\{.*\})", str(pointed_out.value))[1])


@pytest.mark.filterwarnings("error::keelway.errors.KeelwayWarning")
@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("case", MISREAD)
def test_a_misread_csv_is_pointed_out_with_arguments_that_read_it_right(disk, reader, case):
    type, settings = READERS[reader]
    disk.write("a.csv", MISREAD[case].encode())
    load_args = advised_arguments(disk.dataset(type, "a.csv", **settings))
    frame = disk.dataset(type, "a.csv", load_args=load_args, **settings).load()
    assert {name: list(frame[name]) for name in frame.columns} == EXPECTED


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (CLEAN.replace(",", ", "), "skipinitialspace: true"),
        (CLEAN.replace("flights", "flights "), "spaces around the column name 'flights '"),
        (f"{CLEAN},,\n,,\n", r"rows with no value at all \(2\)"),
    ],
)
def test_stray_spaces_and_empty_rows_are_pointed_out(disk, content, advice):
    disk.write("a.csv", content.encode())
    with pytest.warns(KeelwayWarning, match=advice):
        disk.dataset("pandas.CSVDataset", "a.csv").load()


def test_a_semicolon_file_still_loads_as_pandas_reads_it(place):
    place.write("a.csv", SEMICOLONS.encode())
    with pytest.warns(KeelwayWarning, match=r"a\.csv' is separated by semicolons"):
        frame = place.dataset("pandas.CSVDataset", "a.csv").load()
    assert list(frame) == ["city;flights;delay"]


@pytest.mark.filterwarnings("error::keelway.errors.KeelwayWarning")
@pytest.mark.parametrize(
    ("content", "load_args", "rows"),
    [
        ("city\nOslo\nRome\n", {}, 2),
        ("note\nfine\nlate; very\nfine\n", {}, 3),
        ('note\n"a;b"\n"c;d"\n', {}, 2),
        (",delay\n0,1.5\n1,2.5\n", {}, 2),
        ("city,a|b\nOslo,1\nRome,2\n", {}, 2),
        ("city,,\nOslo,,\nRome,,\n", {}, 2),
        ("flights,delay\nOslo,3,1.5\nRome,4,2.5\n", {"index_col": 0}, 2),
        (f"\n\n{CLEAN}", {}, 3),
        ("city,flights\n", {}, 0),
        (SEMICOLONS, {"sep": ","}, 3),
    ],
)
def test_a_file_that_is_read_as_meant_gets_no_warning(disk, content, load_args, rows):
    disk.write("a.csv", content.encode())
    assert len(disk.dataset("pandas.CSVDataset", "a.csv", load_args=load_args).load()) == rows


def test_a_title_above_a_sheets_header_is_pointed_out(disk, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Flights"], [], list(EXPECTED), *zip(*EXPECTED.values(), strict=True)):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    disk.write("a.xlsx", (tmp_path / "a.xlsx").read_bytes())
    load_args = advised_arguments(disk.dataset("pandas.ExcelDataset", "a.xlsx"))
    frame = disk.dataset("pandas.ExcelDataset", "a.xlsx", load_args=load_args).load()
    assert frame.to_dict("list") == EXPECTED


def test_text_in_a_workbook_stays_text(disk):
    texts = ["=1+1", '=HYPERLINK("a", "b")', "#DIV/0!", "+1", "@x"]
    dataset = disk.dataset("pandas.ExcelDataset", "a.xlsx")
    dataset.save(pd.DataFrame({"=header": texts}))
    cells = openpyxl.load_workbook(f"{disk.root}/a.xlsx").active["A"]
    assert [(it.value, it.data_type) for it in cells] == [(it, "s") for it in ["=header", *texts]]
    assert dataset.load()["=header"].tolist() == texts


def test_adding_a_sheet_keeps_the_workbooks_own_formulas(disk):
    dataset = disk.dataset("pandas.ExcelDataset", "a.xlsx", save_args={"writer": {"mode": "a"}})
    dataset.save({"first": pd.DataFrame({"a": [1]})})
    book = openpyxl.load_workbook(f"{disk.root}/a.xlsx")
    book["first"]["B2"] = "=A2*2"
    book.save(f"{disk.root}/a.xlsx")

    dataset.save({"second": pd.DataFrame({"a": ["=A1"]})})

    book = openpyxl.load_workbook(f"{disk.root}/a.xlsx")
    assert (book["first"]["B2"].data_type, book["second"]["A2"].data_type) == ("f", "s")


def test_a_dict_of_frames_is_a_workbook_of_sheets(disk):
    dataset = disk.dataset("pandas.ExcelDataset", "a.xlsx", load_args={"sheet_name": None})
    dataset.save({"a": pd.DataFrame({"x": [1]}), "b": pd.DataFrame({"y": [2]})})
    assert {name: list(sheet) for name, sheet in dataset.load().items()} == {"a": ["x"], "b": ["y"]}
