from contextlib import closing

import pytest

from keelway.server.database import Database
from keelway.server.jobs import Caller
from keelway.server.ledger import Ledger
from tests.framework.running.history_contract import HistoryContract


@pytest.fixture
def demo(quick):
    return quick


class TestSQLite(HistoryContract):
    pass


def test_pruning_removes_the_servers_ended_runs_with_their_logs(demo):
    with closing(Database(demo.root / ".keelway")) as database:
        ledger = Ledger(database)
        ended = ledger.end(ledger.add(Caller(), {}), "succeeded", None)
        waiting = ledger.add(Caller(), {})
        ledger.log_of(ended.id).touch()
        assert "1 logs" in demo("runs", "prune", "--older-than", "0m").output
        assert [bool(ledger.find(Caller(), it.id)) for it in (ended, waiting)] == [False, True]
        assert not ledger.log_of(ended.id).exists()
