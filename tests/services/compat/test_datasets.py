"""Data that Kedro's datasets and Keelway's both work on."""

import json
import subprocess

from keelway_plugins.datasets.partitions import IncrementalDataset
from tests.services.compat.engines import PROBES, Engine, kedro, keelway_beside_kedro
from tests.services.programs import program

READ_AND_CONFIRM = """
import json, sys
from kedro_datasets.partitions import IncrementalDataset
dataset = IncrementalDataset(path=sys.argv[1], dataset="text.TextDataset")
names = list(dataset.load())
dataset.confirm()
print(json.dumps(names))
"""


def test_each_goes_on_from_the_others_checkpoint_and_only_keelway_reads_late_files(tmp_path):
    def on_kedro():
        command = [program("python", tool="kedro"), "-c", READ_AND_CONFIRM, tmp_path]
        return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])

    def keelway():
        dataset = IncrementalDataset(path=tmp_path, dataset="text.TextDataset")
        names = list(dataset.load())
        dataset.confirm()
        return names

    for engine, arriving, read in [
        (on_kedro, "b", "b"),
        (keelway, "d", "d"),
        (on_kedro, "ce", "e"),
        (keelway, "f", "cf"),
        (on_kedro, "", ""),
    ]:
        for name in arriving:
            (tmp_path / name).write_text(name)
        assert engine() == list(read)


LEFT_OUT = [
    "huggingface.HFDataset",  # Building it asks Hugging Face's servers.
    "tensorflow.TensorFlowModelDataset",  # TensorFlow would double the time to install.
]


def test_every_class_of_kedro_datasets_behaves_as_on_kedro(tmp_path):
    engine = Engine(program("python", tool="kedro-datasets"), "keelway")
    env = {"HOME": tmp_path, "MPLBACKEND": "agg", "SPARK_LOCAL_IP": "127.0.0.1"}
    env |= {"HF_HOME": tmp_path, "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    probe = [engine.python, PROBES / "every_dataset.py"]
    subprocess.run(probe, cwd=tmp_path, env=engine.environment(env), check=True, timeout=600)

    report = json.loads((tmp_path / "observed.json").read_text())
    theirs, ours = report["kedro"], report["keelway"]
    assert theirs["engine"].startswith("kedro.")
    assert ours["engine"].startswith("keelway.")
    assert [it for it in report["classes"] if it not in theirs["datasets"]] == LEFT_OUT
    assert {name: it for name, it in theirs["datasets"].items() if "raises" in it} == {}
    assert ours["datasets"] == theirs["datasets"]


DESCRIBED = """
from keelway.plugins import entry_points
from kedro.io import DataCatalog

FILE, CON = {"filepath": "/data/a.csv"}, {"credentials": {"con": "sqlite://"}}
FOLDER = {"path": "/data", "dataset": "text.TextDataset"}
ENTRIES = {
    "APIDataset": {"url": "http://127.0.0.1/a"},
    "EagerPolarsDataset": FILE | {"file_format": "csv"},
    "LazyPolarsDataset": FILE | {"file_format": "csv"},
    "IncrementalDataset": FOLDER,
    "PartitionedDataset": FOLDER,
    "PlotlyDataset": FILE | {"plotly_args": {"type": "bar"}},
    "SQLQueryDataset": CON | {"sql": "select 1"},
    "SQLTableDataset": CON | {"table_name": "a"},
    "TableDataset": {"table_name": "a"},
}
for name in sorted(entry.name for entry in entry_points("keelway.datasets")):
    entry = ENTRIES.get(name.partition(".")[2], FILE)
    both = {it: {"type": it, **entry} for it in (f"kedro_datasets.{name}", name)}
    theirs, ours = (it._describe() for it in DataCatalog.from_config(both).values())
    print(name, *(key for key, it in theirs.items() if key not in ours or ours[key] != it))
"""


def test_an_approved_dataset_describes_itself_as_that_of_kedro_datasets(tmp_path):
    engine = Engine(program("python", tool="kedro-datasets"), "keelway")
    lines = engine.script("-W", "ignore", "-c", DESCRIBED, cwd=tmp_path).stdout.splitlines()

    assert len(lines) > 20
    assert [line for line in lines if " " in line] == [
        "pandas.SQLQueryDataset filepath load_args execution_options",  # They are not made texts.
        "spark.SparkDataset save_args",  # The default mode is overwrite.
    ]


SHORT_TYPES = """
from kedro.io import DataCatalog
from kedro_datasets import json, partitions, plotly, text

catalog = DataCatalog.from_config({
    "note": {"type": "text.TextDataset", "filepath": "a.txt"},
    "data": {"type": "json.JSONDataset", "filepath": "a.json"},
})
print(isinstance(catalog["note"], text.TextDataset), isinstance(catalog["data"], text.TextDataset))
print(isinstance(catalog["data"], plotly.JSONDataset), catalog.filter(by_type=json.JSONDataset))
days = partitions.PartitionedDataset(path="days", dataset="text.TextDataset")
print("TextDataset()" in repr(days))
"""


def test_a_short_type_passes_for_the_class_of_kedro_datasets(tmp_path):
    output = keelway_beside_kedro().script("-c", SHORT_TYPES, cwd=tmp_path).stdout

    assert output == "True False\nFalse ['data']\nTrue\n"


MOCKED = """
from unittest.mock import patch
from kedro.io import DataCatalog
from kedro_datasets.text import TextDataset

catalog = DataCatalog.from_config({
    "note": {"type": "text.TextDataset", "filepath": "a.txt"},
    "data": {"type": "json.JSONDataset", "filepath": "a.json"},
})
catalog.save("note", "real")
with patch.object(TextDataset, "save") as save, patch.object(TextDataset, "load", lambda _: "fake"):
    catalog.save("note", "test")
    catalog.save("data", [1])
    seen = [save.call_args.args, catalog.load("note"), catalog.load("data")]
with patch.object(TextDataset, "exists", return_value=False):
    seen.append(catalog.exists("note"))
with patch.object(TextDataset, "load", autospec=True, side_effect=TextDataset.load) as spy:
    seen += [catalog.load("note"), spy.call_count]
print(*seen, catalog.load("note"))
"""


def test_a_mock_of_a_class_of_kedro_datasets_spares_the_real_data(tmp_path):
    for engine in (kedro(), keelway_beside_kedro()):
        output = engine.script("-c", MOCKED, cwd=tmp_path).stdout

        assert output.splitlines()[-1] == "('test',) fake [1] False real 1 real"
