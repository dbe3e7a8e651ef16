import pytest

from tests.framework.running.projects import Demo


@pytest.fixture
def demo(tmp_path, keelway, write_files):
    return Demo(tmp_path / "demo", keelway, write_files)
