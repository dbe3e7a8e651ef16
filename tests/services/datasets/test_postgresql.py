import signal
import subprocess
import sys
import traceback

import pytest

from keelway.errors import DatasetError
from keelway_plugins.datasets.sql import SQLQueryDataset
from tests.plugins.datasets.database_contract import FRAME, DatabaseContract
from tests.services.postgresql_server import running_postgresql

KILLED_SAVE = """
import os, signal, sys, pandas
from keelway_plugins.datasets.sql import SQLTableDataset

def insert_then_die(table, connection, keys, rows):
    connection.execute(table.table.insert(), [dict(zip(keys, row)) for row in rows])
    os.kill(os.getpid(), signal.SIGKILL)

save_args = {"if_exists": "replace", "chunksize": 1, "method": insert_then_die}
_, con, name = sys.argv
table = SQLTableDataset(table_name=name, credentials={"con": con}, save_args=save_args)
table.save(pandas.DataFrame({"other": [1, 2]}))
"""


@pytest.fixture(scope="module")
def postgresql():
    with running_postgresql() as server:
        yield server.url.replace("postgresql:", "postgresql+psycopg:")


class TestPostgreSQL(DatabaseContract):
    @pytest.fixture
    def con(self, postgresql):
        return postgresql

    def test_the_drivers_own_marks_are_bound_too(self, query):
        assert query("city = %(city)s", params={"city": "O'Hare"}) == ["O'Hare"]
        assert query("flights = any(:some)", params={"some": [4]}) == ["O'Hare"]
        assert query("flights::text = '3'") == ["Zürich"]

    def test_a_killed_save_leaves_the_table_as_it_was(self, con, name, table):
        table().save(FRAME)
        killed = subprocess.run([sys.executable, "-c", KILLED_SAVE, con, name], timeout=300)
        assert killed.returncode == -signal.SIGKILL
        assert table().load().equals(FRAME)

    def test_a_query_changes_nothing(self, con, name, table):
        table().save(FRAME)
        assert len(SQLQueryDataset(f"delete from {name} returning *", {"con": con}).load()) == 3
        assert table().load().equals(FRAME)

    def test_a_refused_password_is_not_shown(self, con):
        dataset = SQLQueryDataset("select 1", {"con": con.replace("right", "wrong")})
        with pytest.raises(DatasetError, match="authentication failed") as failure:
            dataset.load()
        assert "horse" not in "".join(traceback.format_exception(failure.value)) + repr(dataset)
