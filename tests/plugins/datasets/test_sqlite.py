import pytest

from keelway.errors import DatasetError
from keelway_plugins.datasets.sql import SQLQueryDataset
from tests.plugins.datasets.database_contract import DatabaseContract


class TestSQLite(DatabaseContract):
    @pytest.fixture
    def con(self, tmp_path):
        return f"sqlite:///{tmp_path}/a.db"

    def test_the_drivers_own_marks_are_bound_too(self, query):
        assert query("flights = ?", params=[4]) == ["O'Hare"]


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
