import ibis
import pandas as pd
import pytest

from keelway import DataCatalog, Node, Pipeline, ThreadRunner
from keelway.errors import DatasetError
from keelway.io import AbstractDataset

FRAME = pd.DataFrame({"id": [1, 2], "city": ["Oslo", "Zürich"]})


def entry(path, name="t", **save_args):
    connection = {"backend": "duckdb", "database": str(path / "a.duckdb")}
    table = {"type": "ibis.TableDataset", "table_name": name, "connection": connection}
    return table | {"save_args": {"materialized": "table"} | save_args}


def table(path, **save_args):
    return AbstractDataset.from_config("t", entry(path, **save_args))


def rows(dataset):
    return dataset.load().order_by("id").to_pandas().to_numpy().tolist()


@pytest.mark.parametrize(
    ("save_args", "expected"),
    [
        ({}, [[2, "Bern"]]),
        ({"mode": "append"}, [[1, "Oslo"], [2, "Zürich"], [2, "Bern"]]),
        ({"mode": "upsert", "on": "id"}, [[1, "Oslo"], [2, "Bern"]]),
        ({"mode": "ignore"}, [[1, "Oslo"], [2, "Zürich"]]),
    ],
)
def test_each_mode_of_an_ibis_table(tmp_path, save_args, expected):
    dataset = table(tmp_path, **save_args)
    assert not dataset.exists()
    dataset.save(ibis.memtable(FRAME))
    dataset.save(pd.DataFrame({"id": [2], "city": ["Bern"]}))
    assert sorted(rows(dataset)) == sorted(expected)
    with pytest.raises(DatasetError, match="exists"):
        table(tmp_path, mode="error").save(FRAME)


@pytest.mark.parametrize(
    ("mode", "given", "message"),
    [
        ("append", {"number": [3], "town": ["Bern"]}, "has no column 'number'"),
        ("append", {"id": [2.5], "city": ["Bern"]}, "values that it would change"),
        ("upsert", {"id": ["002"], "city": ["Bern"]}, "values that it would change"),
        ("upsert", {"id": [3, 3], "city": ["Bern", "Rome"]}, "missing or repeated"),
        ("upsert", {"id": [3, None], "city": ["Bern", "Rome"]}, "missing or repeated"),
    ],
)
def test_rows_that_would_spoil_an_ibis_table_change_nothing(tmp_path, mode, given, message):
    dataset = table(tmp_path, mode=mode, **{"on": "id"} if mode == "upsert" else {})
    dataset.save(FRAME)
    with pytest.raises(DatasetError, match=message):
        dataset.save(pd.DataFrame(given))
    assert rows(dataset) == FRAME.to_numpy().tolist()


def test_a_stored_view_cannot_rest_on_rows_in_memory(tmp_path):
    with pytest.raises(DatasetError, match="only in memory"):
        table(tmp_path, materialized="view").save(ibis.memtable(FRAME).limit(1))


def test_an_expression_passes_between_nodes_as_it_is_and_runs_in_the_database(tmp_path):
    table(tmp_path).save(FRAME)
    seen = []

    def never_computed(source):
        # Computing it would fail, since a city is no number.
        seen.append(source.mutate(number=source.city.cast("int")))
        return seen[0]

    def select(expression):
        seen.append(expression)
        return expression.filter(expression.id > 1).select("id", "city")

    view = entry(tmp_path, "v", materialized="view")
    catalog = DataCatalog.from_config({"t": entry(tmp_path), "v": view})
    nodes = [Node(never_computed, "t", "between"), Node(select, "between", "v")]
    ThreadRunner().run(Pipeline(nodes), catalog)
    assert seen[0] is seen[1]
    assert rows(catalog["v"]) == [[2, "Zürich"]]


def test_an_expression_of_another_database_never_reads_this_ones_table(tmp_path):
    table(tmp_path / "source").save(FRAME)
    table(tmp_path).save(FRAME.head(1))
    foreign = table(tmp_path / "source").load()
    (copy := table(tmp_path, name="copy")).save(foreign)
    assert len(rows(copy)) == 2
    with pytest.raises(DatasetError, match="comes from another database"):
        table(tmp_path, name="v", materialized="view").save(foreign)


def test_a_delta_table_is_replaced_appended_to_and_read_as_it_was(tmp_path):
    def delta(**settings):
        entry = {"type": "pandas.DeltaTableDataset", "filepath": str(tmp_path / "t"), **settings}
        return AbstractDataset.from_config("t", entry)

    assert not delta().exists()
    delta().save(FRAME)
    delta().save(FRAME.iloc[[1]])
    delta(save_args={"mode": "append"}).save(FRAME)
    assert sorted(delta().load()["id"]) == [1, 2, 2]
    assert delta(load_args={"version": 0}).load().to_dict() == FRAME.to_dict()
    assert (delta().get_loaded_version(), len(delta().history)) == (2, 3)
    with pytest.raises(DatasetError):
        delta().save(FRAME.assign(more=1))
    with pytest.raises(DatasetError, match="holds numbers, and the data has text"):
        delta().save(FRAME.assign(id=["007", "008"]))
    assert len(delta().load()) == 3
