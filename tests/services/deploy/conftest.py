import shutil

import pytest

REPORT = "data/08_reporting/carrier_delays.csv"


@pytest.fixture(scope="session")
def flights_template(keelway, tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    keelway("new", "--name", "flights", cwd=folder)
    return folder / "flights"


@pytest.fixture(scope="session")
def local_report(keelway, flights_template, tmp_path_factory):
    """What the default starter writes in a plain run on this machine."""
    project = shutil.copytree(flights_template, tmp_path_factory.mktemp("local") / "flights")
    keelway("run", cwd=project)
    report = (project / REPORT).read_bytes()
    assert b"United Air Lines" in report
    return report


@pytest.fixture
def flights(flights_template, tmp_path):
    return shutil.copytree(flights_template, tmp_path / "flights")
