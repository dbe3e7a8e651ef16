import pytest

from tests.plugins.deploy.projects import project_writer


@pytest.fixture
def project(tmp_path, write_files, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return project_writer(tmp_path, write_files)
