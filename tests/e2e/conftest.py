import pytest
from click.testing import CliRunner

from keelway.cli.main import cli


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A new project from company-default."""
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(cli, ["new", "-s", "company-default", "-n", "flight-ops"])
    assert result.exit_code == 0, result.output
    return tmp_path / "flight-ops"
