import sys

import pytest
from click.testing import CliRunner

from keelway.cli.main import cli
from keelway.git import git

PROJECT = "{{ cookiecutter.repo_name }}"


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder. Returns what it printed."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*args, status=0, input=""):
        result = CliRunner().invoke(cli, list(map(str, args)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def starter(tmp_path, write_files):
    """Write a cookiecutter template. Paths that start with `*/` are the project's."""

    def write(files, folder="starter"):
        variables = '{"project_name": "x", "repo_name": "{{ cookiecutter.project_name }}"}'
        named = {path.replace("*", PROJECT): text for path, text in files.items()}
        defaults = {} if "starter.yml" in files else {"cookiecutter.json": variables}
        return write_files(tmp_path / folder, defaults | named)

    return write


@pytest.fixture
def commit():
    """Commit all that is in a folder, and return the commit."""

    def run(folder, subject="Change the starter"):
        git("init", "--quiet", "--initial-branch=main", cwd=folder)
        git("add", "--all", "--force", cwd=folder)
        git(
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@example.com",
            "commit",
            "-m",
            subject,
            cwd=folder,
        )
        return git("rev-parse", "HEAD", cwd=folder).strip()

    return run
