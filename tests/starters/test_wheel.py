"""A project's package where an installer would put it, with no pyproject.toml near it."""

import shutil
import subprocess
import sys

import pytest

CALLER = """
from keelway.errors import KeelwayError
from churn.__main__ import main

main(["--conf-source", "settings"])
try:
    main(["--conf-source", "settings", "--pipelines", "absent"])
except KeelwayError as error:
    print("Raised:", error)
"""


@pytest.fixture
def python(command, tmp_path, monkeypatch):
    command("new", "--starter", "company-minimal", "--name", "churn")
    (tmp_path / "job").mkdir()
    shutil.move("churn/src", tmp_path / "site-packages")
    shutil.move("churn/conf", tmp_path / "job/settings")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site-packages"))

    def run(*args):
        options = {"capture_output": True, "text": True, "timeout": 300}
        return subprocess.run([sys.executable, *args], cwd=tmp_path / "job", **options)

    return run


def test_main_returns_to_its_caller_and_raises_what_went_wrong(python, tmp_path):
    result = python("-c", CALLER)

    assert result.returncode == 0, result.stderr
    assert "Raised:" in result.stdout
    assert (tmp_path / "job/data/08_reporting/greeting.txt").read_text() == "Hello, world!\n"


def test_the_program_fails_with_a_message_and_a_status(python):
    result = python("-m", "churn", "--conf-source", "settings", "--pipelines", "absent")

    assert result.returncode == 1
    assert "absent" in result.stderr
    assert "Traceback" not in result.stderr
