import pandas as pd
import pytest

from keelway.errors import DatasetError
from keelway.session import Session
from keelway_plugins.datasets.sql import SQLQueryDataset
from tests.framework.tenancy.projects import project_files
from tests.plugins.datasets.database_contract import DatabaseContract


class TestSQLite(DatabaseContract):
    @pytest.fixture
    def con(self, tmp_path):
        return f"sqlite:///{tmp_path}/a.db"

    def test_the_drivers_own_marks_are_bound_too(self, query):
        assert query("flights = ?", params=[4]) == ["O'Hare"]

    def test_times_that_another_program_spelt_are_not_doubled(self, by_time, execute, name):
        execute(
            f"create table {name} (at datetime primary key, n int)",
            f"insert into {name} values ('2013-03-01 08:00:00', 1)",
        )
        with pytest.raises(DatasetError, match="spelt as in '2013-03-01 08:00:00'"):
            by_time.save(pd.DataFrame({"at": pd.to_datetime(["2013-03-01 08:00"]), "n": [2]}))
        by_time.save(pd.DataFrame({"at": ["2013-03-01 08:00:00"], "n": [3]}))
        assert list(by_time.load()["n"]) == [3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sql": "select 1"}, "need 'con'"),
        ({"credentials": {"con": "sqlite://"}}, "either as 'sql' or in a file"),
    ],
)
def test_an_incomplete_query_entry_is_refused(arguments, message):
    with pytest.raises(DatasetError, match=message):
        SQLQueryDataset(**arguments)


@pytest.mark.parametrize("con", ["sqlite:///wh.db", "sqlite+pysqlite:///file:wh.db?uri=true"])
def test_a_relative_database_starts_at_the_project(tmp_path, write_files, monkeypatch, con):
    files = {
        "conf/base/credentials.yml": f"db: {{con: '{con}'}}",
        "conf/base/catalog.yml": """
            rows: {type: pandas.SQLTableDataset, table_name: a, credentials: db}
            total: {type: pandas.SQLQueryDataset, sql: select sum(n) from a, credentials: db}
        """,
    }
    package = f"warehouse{len(con)}"
    write_files(tmp_path, project_files(package, "register_pipelines = dict", catalog="") | files)
    monkeypatch.chdir(tmp_path / "conf")

    catalog = Session.create(tmp_path).load_context().catalog
    catalog.save("rows", pd.DataFrame({"n": [1, 2]}))

    assert catalog.load("total").iloc[0, 0] == 3
    assert list(tmp_path.rglob("*.db")) == [tmp_path / "wh.db"]
