import pytest

from tests.framework.running.history_contract import HistoryContract


@pytest.fixture
def demo(quick):
    return quick


class TestSQLite(HistoryContract):
    pass
