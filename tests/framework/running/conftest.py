import pytest

from tests.framework.running.forking import Forking
from tests.framework.running.projects import Demo


@pytest.fixture
def demo(tmp_path, keelway, write_files):
    return Demo(tmp_path / "demo", keelway, write_files)


@pytest.fixture(scope="session")
def forking(tmp_path_factory):
    runs = Forking(tmp_path_factory.mktemp("forked"))
    yield runs
    runs.close()


@pytest.fixture
def quick(tmp_path, forking, write_files):
    """The demo, for tests that run it many times and do not tell stdout from stderr."""
    return Demo(tmp_path / "demo", forking, write_files)
