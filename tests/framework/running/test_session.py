import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from keelway import KeelwayError, Session
from tests.framework.running.projects import FILES


@pytest.fixture
def project(tmp_path, write_files, monkeypatch):
    """Makes projects that this process imports, and forgets them afterwards."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def make(package, files=None, folder=None):
        renamed = {
            path.replace("demo", package): text.replace("demo", package)
            for path, text in FILES.items()
        }
        return write_files(tmp_path / (folder or package), renamed | (files or {}))

    yield make
    for name in [name for name in sys.modules if name.startswith("opened_")]:
        del sys.modules[name]


def test_two_projects_are_open_at_once_with_their_own_settings(project):
    def scaled(package, scale):
        settings = f'CONFIG_LOADER_ARGS = {{"custom_resolvers": {{"own": lambda: {scale}}}}}'
        files = {
            f"src/{package}/settings.py": settings,
            "conf/base/parameters.yml": "model:\n  scale: ${own:}",
        }
        return Session.create(project(package, files))

    sessions = scaled("opened_a", 1), scaled("opened_b", 10)
    assert [session.run()["report"].load() for session in sessions] == [{"total": 3}, {"total": 30}]


def test_a_second_package_of_the_same_name_is_refused(project):
    Session.create(project("opened_a"))
    with pytest.raises(KeelwayError, match="imported already"):
        Session.create(project("opened_a", folder="copy"))


def test_runs_at_one_moment_get_their_own_ids_and_versions(project):
    catalog = FILES["conf/base/catalog.yml"].replace(
        "counted.json", "counted.json, versioned: true"
    )
    root = project("opened_a", {"conf/base/catalog.yml": catalog})
    sessions = [Session.create(root) for _ in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda session: session.run(pipeline_names=["side"]), sessions))
    versions = {path.name for path in (root / "data/counted.json").iterdir()}
    assert len(versions) == 12
    assert versions == {session.session_id for session in sessions}


def test_a_session_gives_its_context_and_runs_once(project):
    with Session.create(project("opened_a"), runtime_params={"model": {"scale": 5}}) as session:
        context = session.load_context()
        assert context.params["model"] == {"scale": 5, "rate": 0.1}
        assert (context.catalog.load("raw"), context.catalog.load("params:model.scale")) == (
            [1, -5, 2],
            5,
        )
        session.run()
        with pytest.raises(KeelwayError, match="runs once"):
            session.run()
