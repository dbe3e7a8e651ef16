import gzip
import io
import random
import re

import pandas as pd
import pytest
import yaml

from keelway.errors import DatasetError
from keelway.io.usage import Usage

CSV = "pandas.CSVDataset"
CLEAN = "city,flights,delay\nOslo,3,1.5\nRome,4,2.5\nBern,5,1234.5\n"
SEMICOLONS = CLEAN.replace(",", ";")
AS_SAVED = {
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "grouped thousands": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands apart": SEMICOLONS.replace(".", ",").replace("1234", "1\u00a0234"),
    "quoted semicolons": re.sub("([A-Za-z]+)", r'"\1"', SEMICOLONS),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "title": f"Flights\n{CLEAN}",
    "title with a comma": f"Flights, by city\n{CLEAN}",
    "title and an empty line": f"\ufeffFlights\n\n{CLEAN}".replace("\n", "\r\n"),
    "title as a spreadsheet pads it": f"Flights,,\n,,\n{CLEAN}",
    "title and a date": f"Flights,,\nExported:,2026-01-31,\n,,\n{CLEAN}",
    "title and semicolons": f"Flights;;\n{SEMICOLONS}",
    "bare title and decimal commas": f"Flights, 2026\n{SEMICOLONS.replace('.', ',')}",
    "title and a note": f"Flights,,\n{CLEAN},,\nSource: the airports,,\n",
    "pasted from a chat": f"```csv\n{CLEAN}```\n",
    "carriage returns": CLEAN.replace("\n", "\r"),
    "separator line": f"sep=;\n{SEMICOLONS}",
    "separator line for commas": f"sep=,\n{CLEAN}",
    "empty rows": CLEAN.replace("Rome", ",,\n\nRome") + ",,\n",
    "empty rows first": f",,\n,,\n{CLEAN}",
    "a comma after each row": CLEAN.replace(".5\n", ".5,\n"),
    "a comma after the header too": CLEAN.replace("\n", ",\n"),
    "an empty first column": re.sub("(?m)^(?=.)", ",", CLEAN),
    "padded names": CLEAN.replace("city,flights", "city ,flights "),
    "comments": f"# Flights\n# by city, 2026\n{CLEAN}",
    "a row of spaces": CLEAN.replace("Rome", " , , \nRome"),
    "two files joined": CLEAN.replace("Rome", "\ufeffcity,flights,delay\nRome"),
    "a comma after one row": CLEAN.replace("2.5\n", "2.5,,\n"),
}
READERS = {
    "pandas": (CSV, {}),
    "polars": ("polars.EagerPolarsDataset", {"file_format": "csv"}),
    "lazy": ("polars.LazyPolarsDataset", {"file_format": "csv"}),
}
each_reader = pytest.mark.parametrize("reader", READERS)


def load(place, content, reader="pandas", **load_args):
    place.write("a.csv", content.encode())
    type, settings = READERS[reader]
    frame = place.dataset(type, "a.csv", load_args=load_args, **settings).load()
    return frame.collect() if reader == "lazy" else frame


def columns(frame):
    return {name: list(frame[name]) for name in frame.columns}


def advised(error):
    return [yaml.safe_load(it) for it in re.findall(r"load_args: (\{.*?\})", str(error.value))]


@each_reader
@pytest.mark.parametrize("case", AS_SAVED)
def test_a_file_as_people_save_it_loads_as_the_clean_one(disk, reader, case):
    frame, clean = load(disk, AS_SAVED[case], reader), load(disk, CLEAN, reader)
    assert columns(frame) == columns(clean)
    assert list(frame.dtypes) == list(clean.dtypes)


@pytest.mark.parametrize("reader", ["pandas", "polars"])
@pytest.mark.parametrize("odd", [",,\n", "Oslo,3,1.5,\n", "city,flights,delay\n"])
def test_a_fault_far_down_the_file_is_found_too(disk, reader, odd):
    more = "Oslo,3,1.5\n" * 500
    frame = load(disk, CLEAN + more + odd + more, reader)
    assert len(frame) == 1003 + odd.startswith("Oslo")
    assert list(frame.dtypes) == list(load(disk, CLEAN, reader).dtypes)


def test_any_store_compression_and_chunks_are_read_alike_and_the_log_says_how(place, caplog):
    place.write("a.csv.gz", gzip.compress(f"Flights\n{AS_SAVED['decimal commas']}".encode()))
    with caplog.at_level("INFO", "keelway_plugins"):
        chunks = place.dataset(CSV, "a.csv.gz", load_args={"chunksize": 2}).load()
    assert pd.concat(chunks).equals(pd.read_csv(io.StringIO(CLEAN)))
    assert "semicolons between its cells, its header in row 2, decimal commas" in caplog.text


@each_reader
def test_a_number_that_reads_two_ways_stops_unless_the_file_settles_it(disk, reader):
    content = "id;price\n1;1.200\n"
    with pytest.raises(DatasetError, match=r"Line 2 .* holds 1\.200.*decimal") as error:
        load(disk, content, reader)
    assert [load(disk, content, reader, **it)["price"][0] for it in advised(error)] == [1200, 1.2]
    assert list(load(disk, f"{content}2;1,5\n", reader)["price"]) == [1200, 1.5]
    assert load(disk, "tax;price\n0.25;1.200\n", reader)["price"][0] == 1.2
    with pytest.raises(DatasetError, match="decimal"):
        load(disk, "id;price\n1;1,5\n2;2.5\n", reader)


@each_reader
def test_dates_and_other_text_keep_their_marks(disk, reader):
    frame = load(disk, 'day;note;price\n31.01.2026;"a;b, 1,5";1,5\n', reader)
    assert columns(frame) == {"day": ["31.01.2026"], "note": ["a;b, 1,5"], "price": [1.5]}


@each_reader
def test_a_surplus_cell_never_shifts_the_columns(disk, reader):
    assert columns(load(disk, "id,price\n1,20,\n", reader)) == {"id": [1], "price": [20]}
    with pytest.raises(DatasetError, match=r"Line 2 .* has 3 cells, but the header has 2"):
        load(disk, "id,price\n1,20,5\n2,30,5\n", reader)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("price\n1,5\n2,5\n", {"price": [1.5, 2.5]}),
        ("Airlines\ncode;name\nAA;Air\n", {"code": ["AA"], "name": ["Air"]}),
        ("Our airlines\ncode;name\nAA;Air\n", {"code": ["AA"], "name": ["Air"]}),
    ],
)
def test_one_column_or_several_stops_with_arguments_that_settle_it(disk, content, expected):
    with pytest.raises(DatasetError) as error:
        load(disk, content)
    assert expected in [columns(load(disk, content, **it)) for it in advised(error)]


@pytest.mark.parametrize(
    ("content", "load_args"),
    [
        ("city\nOslo\nRome\n", {}),
        ("note\nfine\nlate; very\nfine\n", {}),
        ('note\n"a;b"\n"c;d"\n', {}),
        ("tags\na;b\nc;d\n", {}),
        ('price\n1\n""\n2\n', {}),
        (",delay\n0,1.5\n1,2.5\n", {}),
        ("city,a|b\nOslo,1\nRome,2\n", {}),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", {}),
        ("city,,\nOslo,,\nRome,,\n", {"header": 0}),
        ("city ,n\nOslo,1\n", {"usecols": ["city "]}),
        ("a ,a\n1,2\n", {}),
        ("firm,sales\nShell,3\nEni,4\nTotal,5\n", {}),
        ("name,a,b\nAda,absent,absent\nBo,1,2\n", {}),
        ("city,n\nOslo,1\nNew York,\n", {}),
        ("id,n\n1,1\n2,1\n3,1\n,2\n", {}),
        ("id,text\n" + "1,a\n" * 99 + '2,"' + "b\n" * 3000 + 'Source: us"\n', {}),
        (f"{CLEAN}Total,12,\n", {"nrows": 2}),
        ("city,,delay\nOslo,late,\nRome,early,\n", {}),
        ("city,2025,2026\nOslo,1,2\n", {}),
        ("0,1,2\n3,4,5\n", {}),
        ("a,b,c\n1\n2\n3,4,5\n", {}),
        ("a,b\nNA,NA\n1,2\n", {}),
        ('id,price\n1,"1,200"\n2,1.200\n', {}),
        ("flights,delay\nOslo,3,1.5\nRome,4,2.5\n", {}),
        ("flights,delay\n1,3,1.5\n2,4,2.5\n", {"index_col": 0}),
        (f"\n\n{CLEAN}", {}),
        ("city,flights\n", {}),
        (SEMICOLONS, {"sep": ","}),
        ("id;price\n1;1,5\n2;1.200\n", {"sep": ";"}),
        (f"Flights,,\n{CLEAN},,\n", {"header": 0}),
        (f"# Flights\n{CLEAN}", {"comment": "#"}),
    ],
)
def test_a_file_whose_plain_reading_can_be_meant_keeps_it(disk, content, load_args):
    plain = pd.read_csv(io.StringIO(content), **load_args)
    pd.testing.assert_frame_equal(load(disk, content, **load_args), plain)


@pytest.mark.parametrize(
    ("content", "load_args", "expected"),
    [
        ("Oslo;1,5\nRome;2\n", {"header": None}, {0: ["Oslo", "Rome"], 1: [1.5, 2]}),
        ("Title\n\na;b\n1;2,5\n", {"skiprows": 2}, {"a": [1], "b": [2.5]}),
        ("Title\na;b\n1;2\n", {"sep": ";", "usecols": ["b"]}, {"b": [2]}),
        ("a;b\n1.200;1,5\n", {"dtype": {"a": "str"}}, {"a": ["1.200"], "b": [1.5]}),
    ],
)
def test_what_the_entry_leaves_open_is_still_found(disk, content, load_args, expected):
    assert columns(load(disk, content, **load_args)) == expected


@each_reader
def test_a_file_that_a_pipeline_writes_is_never_guessed_at(disk, reader):
    disk.write("a.csv", b"a;b\n1;2\n")
    dataset = disk.dataset(READERS[reader][0], "a.csv", **READERS[reader][1])
    dataset._prepare_for_usage(Usage("a", is_written=True))
    frame = dataset.load()
    assert list((frame.collect() if reader == "lazy" else frame).columns) == ["a;b"]


LONG = CLEAN + "Oslo,0,0.0\n" * 500
STRAY_ROWS = {
    "units": (CLEAN, CLEAN.replace("Oslo", ",,[min]\nOslo")),
    "units, semicolons": (
        CLEAN,
        "Flights;;\n" + AS_SAVED["decimal commas"].replace("Os", ";;h\nOs"),
    ),
    "dashes for units": (CLEAN, CLEAN.replace("Oslo", ",-,-\nOslo")),
    "second header": (CLEAN, CLEAN.replace("Oslo", "Stadt,Anzahl,Minuten\nOslo")),
    "totals": (CLEAN, f"{CLEAN}Total,12,1238.5\n"),
    "totals without a label": (CLEAN, f"{CLEAN},12,1238.5\n"),
    "totals far down": (LONG, f"{LONG}Grand Total,12,\n,,\n"),
    "totals in a report": (
        CLEAN,
        f"Flights;;\n{AS_SAVED['decimal commas']}Summe;;1.238,5\n\nBy us\n",
    ),
    "note": (CLEAN, f"{CLEAN}\nSource: the airports\n"),
    "count of rows": (LONG, f"{LONG}(503 rows)\n"),
}


@pytest.mark.parametrize("case", STRAY_ROWS)
def test_units_totals_and_notes_stop_with_arguments_that_drop_or_keep_them(disk, case):
    clean, saved = STRAY_ROWS[case]
    for reader in reversed(READERS):
        with pytest.raises(DatasetError, match=r"has (units|a row of totals|a note)") as error:
            load(disk, saved, reader)
    drop, keep = advised(error)
    pd.testing.assert_frame_equal(load(disk, saved, **drop), load(disk, clean))
    assert len(load(disk, saved, **keep)) > len(load(disk, clean))


def test_polars_is_told_how_to_skip_units(disk):
    clean, saved = STRAY_ROWS["units"]
    with pytest.raises(DatasetError) as error:
        load(disk, saved, "polars")
    assert load(disk, saved, "polars", **advised(error)[0]).equals(load(disk, clean, "polars"))


@pytest.mark.parametrize(
    "content",
    ["<!DOCTYPE html>\n<p>Sign in\n", "version https://git-lfs.github.com/spec/v1\nsize 1\n"],
)
def test_what_came_in_place_of_the_file_is_no_table(disk, content):
    with pytest.raises(DatasetError, match="holds no table"):
        load(disk, content)


def random_frame(chance):
    kinds = [
        [1, 20, 2026, -3],
        [1.5, 0.25, 1200.125, None],
        ["Oslo", "New York", "Bern", None],
        ["a;b", "c;d;e", "x|y", "a\tb", "1,5", 'say "no", twice', "two\nlines"],
        ["2026-01-31", "2026-02-01"],
    ]
    names = ["id", "unit price", "a;b", "x|y", "2025", "2026", "Name, full", "note:", "0"]
    height = chance.choice([1, 2, 5, 70])
    chosen = chance.sample(names, chance.randint(2, 5))
    frame = pd.DataFrame({name: chance.choices(chance.choice(kinds), k=height) for name in chosen})
    return frame.dropna(how="all")


def test_whatever_pandas_has_written_loads_as_pandas_reads_it(disk):
    chance = random.Random(0)
    for _ in range(100):
        content = random_frame(chance).to_csv(index=chance.random() < 0.2)
        assert load(disk, content).equals(pd.read_csv(io.StringIO(content))), content


def test_any_table_under_a_title_with_any_separator_loads_as_the_clean_one(disk):
    chance = random.Random(0)
    for _ in range(100):
        frame = random_frame(chance)
        frame.columns = ["id", "unit price", "city", "total", "day"][: frame.shape[1]]
        frame = frame.replace("1,5", "b")
        separator = chance.choice(",;\t|")
        padding = separator * (frame.shape[1] - 1) * chance.randint(0, 1)
        title = chance.choice(["", f"Our sales{padding}\n", f"Sales{padding}\n{padding}\n"])
        decimal = "." if separator == "," else chance.choice(".,")
        content = title + frame.to_csv(index=False, sep=separator, decimal=decimal)
        # Only a bare title over nothing but text is ambiguous, and the test above has that.
        is_all_text = not any(dtype.kind in "if" for dtype in frame.dropna(axis=1).dtypes)
        settled = {"skiprows": 1} if is_all_text and title == "Our sales\n" else {}
        clean = load(disk, frame.to_csv(index=False))
        assert load(disk, content, **settled).equals(clean), content
