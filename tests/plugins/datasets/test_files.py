import gzip
import pickle
import subprocess
import sys
import threading
import traceback
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pandas as pd
import pytest

from keelway.errors import DatasetError
from keelway.io import AbstractDataset, DataCatalog
from keelway.io.usage import Usage

FRAME = pd.DataFrame({"city": ["Zürich", "Oslo"], "flights": [3, 4]})
DOCUMENT = {"city": "Zürich", "flights": [3, 4.5, None]}
SAMPLES = [
    ("json.JSONDataset", "a.json", DOCUMENT),
    ("yaml.YAMLDataset", "a.yml", DOCUMENT),
    ("pickle.PickleDataset", "a.pkl", DOCUMENT),
    ("text.TextDataset", "a.txt", "Zürich\nOslo\n"),
    ("pandas.CSVDataset", "a.csv", FRAME),
    ("pandas.CSVDataset", "a.csv.gz", FRAME),
    ("pandas.CSVDataset", "a.csv.zip", FRAME),
    ("pandas.JSONDataset", "a.json", FRAME),
    ("pandas.ParquetDataset", "a.parquet", FRAME),
    ("pandas.ExcelDataset", "a.xlsx", FRAME),
]


def build(type, filepath, **settings):
    return AbstractDataset.from_config("data", {"type": type, "filepath": filepath, **settings})


@pytest.mark.filterwarnings("error::keelway.errors.KeelwayWarning")
@pytest.mark.parametrize(("type", "name", "data"), SAMPLES, ids=[f"{t}-{n}" for t, n, _ in SAMPLES])
def test_what_is_saved_loads_again_in_another_process(place, type, name, data):
    dataset = place.dataset(type, f"deep/er/{name}")
    assert not dataset.exists()
    dataset.save(data)
    loaded = pickle.loads(pickle.dumps(dataset)).load()
    assert loaded.equals(data) if data is FRAME else loaded == data
    assert dataset.exists()
    assert place.files() == [f"deep/er/{name}"]


@pytest.mark.parametrize(("type", "name", "data"), SAMPLES, ids=[f"{t}-{n}" for t, n, _ in SAMPLES])
def test_a_missing_file_is_named(disk, type, name, data):
    with pytest.raises(DatasetError, match=f"There is no file '.*/{name}'. Correct 'filepath'"):
        disk.dataset(type, name).load()


def test_local_files_need_neither_fsspec_nor_pandas(tmp_path):
    script = """if True:
        import sys
        from keelway.io import DataCatalog
        kind = "json.JSONDataset"
        entry = {"type": kind, "filepath": "a", "versioned": True}
        table = {"type": "pandas.CSVDataset", "filepath": "b"}
        parts = {"type": "partitions.PartitionedDataset", "path": "c", "dataset": kind}
        catalog = DataCatalog.from_config({"a": entry, "b": table, "c": parts})
        catalog.save("a", [1]), catalog.save("c", {"x": "y"})
        print(catalog.load("a"), catalog.exists("b"), catalog.load("c")["x"]())
        print({"fsspec", "pandas"} & set(sys.modules))
    """
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.splitlines() == ["[1] False y", "set()"]


def test_a_missing_extra_is_named_when_the_dataset_is_built(disk, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(DatasetError, match=r"pip install 'keelway\[pandas\] @ "):
        disk.dataset("pandas.CSVDataset", "a.csv")


@pytest.mark.parametrize(
    ("type", "content", "expected"),
    [
        ("json.JSONDataset", '{"a": "é"}\r\n'.encode("utf-8-sig"), {"a": "é"}),
        ("json.JSONDataset", '{"a": "é"}'.encode("utf-16"), {"a": "é"}),
        ("yaml.YAMLDataset", "a: é\r\n".encode("utf-8-sig"), {"a": "é"}),
        ("yaml.YAMLDataset", "a: é\r\n".encode("utf-16"), {"a": "é"}),
        ("text.TextDataset", "é\r\n".encode("utf-8-sig"), "é\n"),
    ],
)
def test_files_saved_on_windows_read_like_clean_ones(disk, type, content, expected):
    disk.write("a", content)
    assert disk.dataset(type, "a").load() == expected


def test_another_encoding_is_refused_with_the_setting_that_reads_it(disk):
    disk.write("a", "city\nZürich\n".encode("cp1252"))
    with pytest.raises(DatasetError, match=r"not UTF-8.*load_args: \{encoding"):
        disk.dataset("pandas.CSVDataset", "a").load()
    with pytest.raises(DatasetError, match=r"not UTF-8.*open_args_load: \{encoding"):
        disk.dataset("text.TextDataset", "a").load()
    text = disk.dataset("text.TextDataset", "a", fs_args={"open_args_load": {"encoding": "cp1252"}})
    assert text.load() == "city\nZürich\n"


def test_compressed_files_hold_what_their_names_say(disk):
    disk.dataset("pandas.CSVDataset", "a.csv.zip").save(FRAME)
    assert ZipFile(f"{disk.root}/a.csv.zip").namelist() == ["a.csv"]
    opened = {"compression": "gzip"}
    fs_args = {"open_args_load": opened, "open_args_save": opened}
    for type, name, data in SAMPLES[:6]:
        dataset = disk.dataset(type, name, fs_args=fs_args)
        dataset.save(data)
        assert b"rich" in gzip.decompress(disk.read(name))
        assert dataset.load().equals(data) if data is FRAME else dataset.load() == data


def test_a_table_loads_in_chunks(place):
    place.dataset("pandas.CSVDataset", "a.csv").save(FRAME)
    with place.dataset("pandas.CSVDataset", "a.csv", load_args={"chunksize": 1}).load() as chunks:
        assert [chunk["city"].item() for chunk in chunks] == ["Zürich", "Oslo"]


def test_a_folder_of_parquet_files_loads_as_one_frame(place):
    for year in (2025, 2026):
        place.dataset("pandas.ParquetDataset", f"table/year={year}/0.parquet").save(FRAME)
    loaded = place.dataset("pandas.ParquetDataset", "table").load()
    assert loaded["year"].tolist() == [2025, 2025, 2026, 2026]


def test_storage_options_reach_the_store(bucket):
    options = {"storage_options": bucket.access["credentials"]}
    build("pandas.CSVDataset", f"{bucket.root}/a.csv", save_args=options).save(FRAME)
    assert (
        build("pandas.CSVDataset", f"{bucket.root}/a.csv", load_args=options).load().equals(FRAME)
    )


def test_a_text_file_takes_its_encoding_from_its_arguments(disk):
    latin = {"encoding": "cp1252"}
    dataset = disk.dataset("text.TextDataset", "a", load_args=latin, save_args=latin)
    dataset.save("é")
    assert (disk.read("a"), dataset.load()) == (b"\xe9", "é")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.json", {}),
        ("a.json.gz", {"orient": "split"}),
        ("a.json", {"orient": "table"}),
        ("a.json", {"orient": "records", "lines": True}),
    ],
)
def test_json_keeps_every_digit(disk, name, arguments):
    numbers = [1.2e-12, 0.1 + 0.2, 1.2345678901234567e300]
    frame = pd.DataFrame({"x": [*numbers, None], "inner": [{"p": [1.2e-12]}] * 4, "n": 1})
    dataset = disk.dataset("pandas.JSONDataset", name, load_args=arguments, save_args=arguments)
    dataset.save(frame)
    pd.testing.assert_frame_equal(dataset.load(), frame, check_exact=True)
    assert dataset.load()["inner"][0] == {"p": [1.2e-12]}


def test_json_that_loses_nothing_or_names_its_precision_is_as_pandas_writes_it(disk):
    for value, arguments in ((1.5, {}), (1 / 3, {"double_precision": 3})):
        frame = pd.DataFrame({"x": [value]})
        disk.dataset("pandas.JSONDataset", "a", save_args=arguments).save(frame)
        assert disk.read("a").decode() == frame.to_json(**arguments)


@pytest.mark.parametrize(
    ("type", "arguments"),
    [("CSVDataset", {}), ("ExcelDataset", {}), ("JSONDataset", {"orient": "records"})],
)
def test_a_named_index_is_saved_unless_a_node_would_get_a_column_more(disk, type, arguments):
    frame = pd.DataFrame({"c": ["a", "a", "b"], "d": ["x", "y", "y"], "n": [1, 2, 3]})

    def saved(data, is_read=False, **save_args):
        settings = {"load_args": arguments, "save_args": arguments | save_args}
        dataset = disk.dataset(f"pandas.{type}", "a", **settings)
        dataset._prepare_for_usage(Usage("a", is_read=is_read, is_written=True, in_run=True))
        dataset.save(data)
        return dataset.load().to_dict("list")

    assert saved(frame.groupby(["c", "d"]).sum()) == frame.to_dict("list")
    assert saved(frame.groupby("c")["n"].sum()) == {"c": ["a", "b"], "n": [3, 3]}
    assert saved(frame.set_index("c", drop=False), is_read=True) == frame.to_dict("list")
    assert saved(frame[frame["n"] > 2], is_read=True) == {"c": ["b"], "d": ["y"], "n": [3]}
    assert list(saved(frame.set_index("c"), is_read=True, index=False)) == ["d", "n"]
    with pytest.raises(DatasetError, match=r"'c' in its index.*(index: true|reset_).*index: false"):
        saved(frame.set_index("c"), is_read=True)
    summary = frame.describe().head(2)
    assert list(saved(summary).values()) == [["count", "mean"], [3, 2]]
    assert list(saved(summary.assign(name=summary.index), is_read=True)) == ["n", "name"]
    with pytest.raises(DatasetError, match="labels such as 'count' in its index"):
        saved(summary, is_read=True)


def test_yaml_holds_numpy_numbers_and_refuses_what_it_could_not_load(disk):
    dataset = disk.dataset("yaml.YAMLDataset", "a.yml")
    flights = FRAME["flights"]
    dataset.save({"size": (1, 2), "mean": flights.mean(), flights.max(): flights.to_numpy()})
    with pytest.raises(DatasetError, match="cannot hold a DataFrame"):
        dataset.save({"frame": FRAME})
    assert dataset.load() == {"size": [1, 2], "mean": 3.5, 4: [3, 4]}


def test_pickles_take_another_backend(disk):
    dataset = disk.dataset("pickle.PickleDataset", "a", backend="marshal")
    dataset.save(DOCUMENT)
    assert dataset.load() == DOCUMENT
    with pytest.raises(DatasetError, match="has no load"):
        disk.dataset("pickle.PickleDataset", "a", backend="os")


def test_the_fingerprint_follows_the_content(place):
    dataset = place.dataset("text.TextDataset", "a")
    assert dataset._fingerprint() is None
    dataset.save("one")
    first = dataset._fingerprint()
    assert first
    assert first == dataset._fingerprint()
    place.write("a", b"two")
    assert dataset._fingerprint() not in (first, None)


def test_the_location_is_whole_and_names_its_protocol(place):
    assert place.dataset("text.TextDataset", "a")._locations() == [f"{place.root}/a"]


def test_chained_urls_are_read(disk, tmp_path):
    with ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("inner/a.txt", "packed")
    assert build("text.TextDataset", f"zip://inner/a.txt::{tmp_path}/a.zip").load() == "packed"


@pytest.fixture
def web(tmp_path):
    handler = type("Quiet", (SimpleHTTPRequestHandler,), {"log_message": lambda *_: None})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_on_the_web_loads_and_cannot_be_saved(web, tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    dataset = build("pandas.ParquetDataset", f"http://{web}/a.parquet?download=1")
    assert dataset.load().equals(FRAME)
    with pytest.raises(DatasetError, match="read-only"):
        dataset.save(FRAME)


@pytest.mark.parametrize("type", ["pandas.CSVDataset", "json.JSONDataset"])
@pytest.mark.parametrize(
    "settings",
    [
        {"filepath": "http://ada:{secret}@{web}/missing"},
        {"filepath": "http://{web}/missing?X-Amz-Signature={secret}"},
        {"filepath": "http://{web}/", "load_args": {"password": "{secret}"}},
        {"filepath": "http://{web}/", "credentials": "block"},
    ],
)
def test_a_failed_load_shows_no_password(type, settings, web, caplog, request):
    secret = f"pw{abs(hash(request.node.name))}"
    entry = {"type": type, **settings}
    entry["filepath"] = entry["filepath"].format(secret=secret, web=web)
    if "load_args" in entry:
        entry["load_args"] = {"password": secret}
    catalog = DataCatalog.from_config({"a": entry}, {"block": {"password": secret}})
    with caplog.at_level("INFO"), pytest.raises(DatasetError) as failure:
        catalog.load("a")
    shown = "".join(traceback.format_exception(failure.value)) + repr(catalog) + caplog.text
    assert web in shown
    assert secret not in shown


def test_previews_show_the_first_rows(disk):
    for type, name, _ in SAMPLES[4:]:
        dataset = disk.dataset(type, name)
        dataset.save(FRAME)
        assert dataset.preview(nrows=1)["data"] == [["Zürich", 3]]
