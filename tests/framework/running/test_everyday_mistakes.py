import threading

import pandas as pd
import pandera.pandas as pa
import pytest

from keelway import DataCatalog, Node, Pipeline, SequentialRunner
from keelway.errors import DatasetError
from keelway.validation import DataValidationError

SCHEMA = pa.DataFrameSchema({"n": pa.Column(int), "x": pa.Column(float)})
NODES = "src/demo/nodes.py"


def test_a_file_that_no_pattern_takes_gets_a_warning(quick):
    quick.write({"conf/local/params.yml": "alpha: 2"})
    output = quick("run").output
    assert "conf/local/params.yml is not read" in output
    assert "parameters*, parameters*/**, **/parameters*" in output


@pytest.mark.parametrize("entry", ["{filepath: x.json}", "{type: json.JSONDataset}"])
def test_half_an_entry_in_local_is_blamed_on_that_file(quick, entry):
    quick.write({"conf/local/catalog.yml": f"report: {entry}"})
    output = quick("run", status=1).output
    assert "Error: conf/local/catalog.yml:1: Catalog entry 'report'" in output
    assert "An entry is replaced whole" in output


def test_an_input_that_is_a_parameter_is_pointed_out(quick):
    quick.edit("src/demo/pipeline_registry.py", "params:model", "alpha")
    assert "Did you mean 'params:alpha'?" in quick("run", status=1).output


@pytest.mark.parametrize(
    ("kind", "takes"),
    [
        ("pandas.CSVDataset", "DataFrame"),
        ("pandas.ParquetDataset", "DataFrame"),
        ("pandas.ExcelDataset", "DataFrame"),
        ("pandas.JSONDataset", "DataFrame"),
        ("text.TextDataset", "str"),
    ],
)
def test_a_tuple_for_one_output_is_named(tmp_path, kind, takes):
    catalog = DataCatalog.from_config({"out": {"type": kind, "filepath": str(tmp_path / "out")}})
    pipeline = Pipeline([Node(lambda: (pd.DataFrame(), 1), None, "out")])
    with pytest.raises(DatasetError, match=rf"tuple of 2 \(DataFrame, int\).* takes a {takes}"):
        SequentialRunner().run(pipeline, catalog)


def test_a_type_from_kedro_datasets_is_not_taken_for_a_slip():
    entries = {"a": {"type": "pandas.OddDataset"}, "b": {"type": "pandas.CSVDatset"}}
    catalog = DataCatalog.from_config(entries)
    with pytest.raises(DatasetError, match="come from the package kedro-datasets") as raised:
        catalog["a"]
    assert "Did you mean" not in str(raised.value)
    with pytest.raises(DatasetError, match=r"Did you mean 'pandas\.CSVDataset'"):
        catalog["b"]


def test_a_value_that_cannot_be_copied_names_the_copy_mode():
    pipeline = Pipeline([Node(lambda: threading.Lock(), None, "lock"), Node(id, "lock", "out")])
    with pytest.raises(DatasetError, match=r"'lock'.*copy_mode: assign"):
        SequentialRunner().run(pipeline, DataCatalog())


def test_a_header_without_rows_is_called_so(tmp_path):
    (tmp_path / "a.csv").write_text("n,x\n")
    entry = {"type": "pandas.CSVDataset", "filepath": str(tmp_path / "a.csv")}
    catalog = DataCatalog.from_config({"a": entry | {"validator": f"{__name__}.SCHEMA"}})
    with pytest.raises(DataValidationError, match="has no rows"):
        catalog.load("a")


def test_a_breakpoint_in_a_worker_asks_for_the_default_runner(demo):
    demo.edit(NODES, 'trouble("clean")', "breakpoint()")
    output = demo("run", "--runner", "ParallelRunner", status=1).output
    assert "Node clean reached a breakpoint" in output
    assert "Use the default runner" in output


@pytest.mark.parametrize("params", ["alpha=${{ x }}", "model.scale=${nothing}"])
def test_a_fault_in_params_names_the_flag(quick, params):
    output = quick("run", "--params", params, status=1).output
    assert "Error: --params: In" in output
    assert "parameters.yml" not in output


def test_graph_makes_the_folder_of_its_output(quick):
    quick("graph", "--output", "new/folder/graph.dot")
    assert "digraph" in (quick.root / "new/folder/graph.dot").read_text()


def test_new_prints_the_install_command_of_the_readme(keelway, tmp_path):
    output = keelway("new", "--name", "demo", "--starter", "company-minimal", cwd=tmp_path).output
    [install] = [line.strip() for line in output.splitlines() if "pip install" in line]
    assert install in (tmp_path / "demo/README.md").read_text().splitlines()


def test_pdb_opens_in_the_node_and_not_in_what_it_called(demo):
    demo.write({"fail_total": ""})
    output = demo(
        "run", "--pdb", input="p numbers, model['scale']\ndown\np name\nq\n", status=1
    ).output
    assert "([1, 2], 2)" in output
    assert "(Pdb) 'total'" in output
    assert "keelway run --resume" in output


def test_pdb_refuses_workers(quick):
    assert "default runner" in quick("run", "--pdb", "-r", "ParallelRunner", status=2).output
