import io

import openpyxl
import pandas as pd
import pytest

from keelway.errors import DatasetError
from keelway.io.usage import Usage
from tests.plugins.datasets.test_csv_layouts import advised

EXCEL = "pandas.ExcelDataset"
HEADER, *ROWS = TABLE = [["city", "flights", "delay"], ["Oslo", 3, 1.5], ["Rome", 4, 2.5]]
CLEAN = pd.DataFrame(ROWS, columns=HEADER)


def workbook(place, *sheets, **settings):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"data{number}") if number else book.active
        for row in rows:
            sheet.append(row)
    book.save(file)
    place.write("a.xlsx", file.getvalue())
    return place.dataset(EXCEL, "a.xlsx", **settings)


@pytest.mark.parametrize(
    "rows",
    [
        [["Flights"], *TABLE],
        [["Flights"], ["Exported:", "2026-01-31"], [], *TABLE],
        [[], [], *TABLE],
        [["city", "flights", " delay "], *ROWS],
        [["Flights"], *TABLE, [], ["Source: the airports"]],
        [HEADER, [], ROWS[0], [], [], ROWS[1]],
        [[], [None, "Flights"], *([None, *row] for row in TABLE)],
    ],
)
def test_a_sheet_as_people_lay_it_out_loads_as_the_clean_one(disk, rows):
    pd.testing.assert_frame_equal(workbook(disk, rows).load(), CLEAN)
    every = workbook(disk, TABLE, rows, load_args={"sheet_name": None, "usecols": HEADER[:2]})
    pd.testing.assert_frame_equal(every.load()["data1"], CLEAN[HEADER[:2]])


def test_a_sheet_is_read_as_it_stands_if_the_entry_says_how_or_a_pipeline_writes_it(disk):
    rows = [["Flights"], *TABLE]
    assert workbook(disk, rows, load_args={"header": 0}).load().columns[0] == "Flights"
    written = workbook(disk, rows)
    written._prepare_for_usage(Usage("a", is_written=True))
    assert written.load().columns[0] == "Flights"


@pytest.mark.parametrize(
    "cover",
    [
        [],
        [["Report"]],
        [["Report"], ["Author", "Ada"], ["Checked by", "Bo"], ["Date", "today"]],
        [["Flights of 2026"], [], ["Prepared by the data team"]],
        [["Report"], [], ["Author:", "Ada"], ["Date:", "2026-01-31"]],
    ],
)
def test_a_cover_stops_the_load_and_the_sheets_are_listed(disk, cover):
    with pytest.raises(DatasetError, match=r"'Sheet', holds no table.*'data1'.*sheet_name: data1"):
        workbook(disk, cover, TABLE).load()
    assert "city" not in workbook(disk, cover, TABLE, load_args={"sheet_name": 0}).load()


@pytest.mark.parametrize("first", [[["id"], [1], [], [2]], [["city"], ["Oslo"]], [HEADER], TABLE])
def test_a_small_first_sheet_is_no_cover(disk, first):
    loaded = workbook(disk, first, TABLE).load()
    pd.testing.assert_frame_equal(loaded, pd.read_excel(f"{disk.root}/a.xlsx"))


@pytest.mark.parametrize("title", [[], [["Flights"], []]])
@pytest.mark.parametrize(
    "rows", [[HEADER, [None, None, "min"], *ROWS], [*TABLE, ["Total", 7, 4.0]]]
)
def test_units_and_totals_stop_with_arguments_that_drop_or_keep_them(disk, title, rows):
    with pytest.raises(DatasetError, match=r"has (units|a row of totals)") as error:
        workbook(disk, title + rows).load()
    drop, keep = (workbook(disk, title + rows, load_args=it).load() for it in advised(error))
    pd.testing.assert_frame_equal(drop, CLEAN)
    assert len(keep) == 3


def test_a_number_in_text_that_reads_two_ways_stops_unless_the_sheet_settles_it(disk):
    rows = [["id", "price"], [1, "1.500"], [2, 2.125]]
    with pytest.raises(DatasetError, match=r"holds 1\.500 as text") as error:
        workbook(disk, rows).load()
    prices = [list(workbook(disk, rows, load_args=it).load()["price"]) for it in advised(error)]
    assert prices == [[1500, 2.125], [1.5, 2.125]]
    assert list(workbook(disk, [*rows, [3, "0.25"]]).load()["price"]) == [1.5, 2.125, 0.25]
    assert workbook(disk, rows, load_args={"dtype": "str"}).load()["price"][0] == "1.500"


def test_a_formula_that_was_never_calculated_does_not_load_as_missing(disk):
    rows = [["n", "twice"], [1, "=A2*2"]]
    with pytest.raises(DatasetError, match="formula in B2 that was never calculated"):
        workbook(disk, rows).load()
    assert list(workbook(disk, rows, load_args={"usecols": ["n"]}).load()["n"]) == [1]


def test_a_hidden_first_sheet_is_not_taken_for_the_one_that_people_see(disk):
    dataset = workbook(disk, [["old", "n"], [1, 2]], TABLE)
    book = openpyxl.load_workbook(f"{disk.root}/a.xlsx")
    book["Sheet"].sheet_state, book.active = "hidden", 1
    book.save(f"{disk.root}/a.xlsx")
    with pytest.raises(DatasetError, match=r"is hidden.*sheet_name: data1"):
        dataset.load()


@pytest.mark.filterwarnings("ignore:Cell contents too long")
def test_a_workbook_cuts_neither_a_long_number_nor_a_long_text(disk):
    dataset = disk.dataset(EXCEL, "a.xlsx")
    dataset.save(pd.DataFrame({"id": [9007199254740993, 1]}))
    with pytest.raises(DatasetError, match="cell A2 is longer"):
        dataset.save(pd.DataFrame({"text": ["x" * 40_000]}))
    assert list(dataset.load()["id"]) == [9007199254740993, 1]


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
