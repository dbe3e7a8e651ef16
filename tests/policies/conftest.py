import pytest
from click.testing import CliRunner

from keelway.cli.main import cli
from tests.policies.gate.projects import findings, make_project, places


@pytest.fixture(autouse=True)
def _packaged_policy(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("KEELWAY_POLICY", raising=False)


@pytest.fixture
def expect(tmp_path):
    """Assert that a rule reports exactly the marked lines of a project, and give its findings."""

    def check(rule, files, **options):
        marked = make_project(tmp_path, files)
        found = findings(tmp_path, **options)
        own = [finding for finding in found if finding.rule == rule]
        assert places(own) == marked, found
        if rule not in ("unreadable-file", "unresolved-pipeline"):
            # Otherwise a look-alike could pass only because the gate never understood it.
            assert not [f for f in found if f.rule in ("unreadable-file", "unresolved-pipeline")]
        return own

    return check


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command line, in this process and in the test's folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(*args, status=0, env=None):
        result = CliRunner().invoke(cli, list(map(str, args)), env=env, catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        return result

    return invoke
