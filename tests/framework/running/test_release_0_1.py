"""What the first release left behind still works. That release is taken from git's history."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.conftest import PACKAGE_FOLDERS
from tests.framework.running.projects import Demo
from tests.framework.running.test_resume import fail_at
from tests.framework.running.test_resuming_safely import with_log


@pytest.fixture
def old(released_source, keelway):
    path = os.pathsep.join(str(released_source / package) for package in PACKAGE_FOLDERS)
    return lambda *args, **options: keelway(*args, env={"PYTHONPATH": path}, **options)


@pytest.fixture
def projects(tmp_path, old, keelway, write_files):
    """One project, as the old release and as this one runs it."""
    return [Demo(tmp_path / "demo", program, write_files) for program in (old, keelway)]


def test_its_history_opens_whole_and_its_failed_run_is_resumed(projects):
    then, now = projects
    log = with_log(then)
    then("run", "--pipelines", "side", "--stale-only", "--params", "alpha=2")
    fail_at(then, "report")
    shown = [json.loads(then("runs", command, "--json").stdout) for command in ("list", "show")]

    for _ in ("before the file is migrated", "and after"):
        runs = json.loads(now("runs", "list", "--json").stdout)["runs"]
        assert all(
            it.items() <= new.items() for it, new in zip(shown[0]["runs"], runs[-2:], strict=True)
        )
        nodes = json.loads(now("runs", "show", shown[1]["run_id"], "--json").stdout)["nodes"]
        assert all(
            it.items() <= new.items() for it, new in zip(shown[1]["nodes"], nodes, strict=True)
        )
        now("run", "--tags", "none", status=1)

    assert now.ran("--resume") == ["report", "total"]
    assert (log.read_text(), now.data("report")) == ("3\n", {"total": 3})


def test_its_failed_run_is_not_mixed_with_input_that_has_changed(projects):
    then, now = projects
    fail_at(then, "report")
    now.write({"data/raw.json": "[10]"})
    now("run", "--resume")
    assert (now.data("report"), now.data("counted")) == ({"total": 20}, 1)


def test_its_starters_project_runs(old, keelway, tmp_path):
    old("new", "--name", "first", "--starter", "company-minimal", cwd=tmp_path)
    assert "completed successfully" in keelway("run", cwd=tmp_path / "first").output


def test_the_alias_that_it_enabled_leads_to_this_release(released_source, tmp_path):
    installed = tmp_path / "installed"
    installed.symlink_to(released_source / "framework")
    venv.create(tmp_path / "venv")
    [site] = (tmp_path / "venv").glob("lib/*/site-packages")
    (site / "a.pth").write_text(f"{installed}\n{sysconfig.get_path('purelib')}\n")
    python = tmp_path / "venv/bin" / Path(sys.executable).name
    subprocess.run([python, "-m", "keelway", "compat", "enable"], check=True, cwd=tmp_path)

    installed.unlink()
    installed.symlink_to(Path(__file__).parents[3] / "framework")
    code = "import keelway.planning, kedro.io; print(kedro.io.DataCatalog is keelway.DataCatalog)"
    assert subprocess.check_output([python, "-c", code], cwd=tmp_path, text=True) == "True\n"
