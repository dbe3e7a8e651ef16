import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from keelway import __version__
from keelway.git import git
from keelway_starters.packaged import TEMPLATES

STARTERS = sorted(folder.name for folder in TEMPLATES.glob("company-*"))


@pytest.mark.parametrize("starter", STARTERS)
# Imports are sorted by the package's name, and lines are wrapped by its length.
@pytest.mark.parametrize("name", ["ab", "zurich-flight-operations-reporting"])
def test_a_new_project_is_clean_under_ruff_and_the_strict_profile(command, starter, name):
    command("new", "--name", name, "--starter", starter, "--ci", "github")

    assert "no findings" in command("check", name, "--profile", "strict")
    for arguments in (["check"], ["format", "--diff"]):
        subprocess.run([sys.executable, "-m", "ruff", *arguments], cwd=name, check=True)


@pytest.mark.parametrize("starter", STARTERS)
def test_a_new_project_carries_the_conventions_and_the_base_image(command, starter):
    command("new", "--name", "churn", "--starter", starter)

    assert "keelway check" in Path("churn/AGENTS.md").read_text()
    # If this fails after a release, set _keelway_version in parts/project/cookiecutter.json.
    assert f"BASE_IMAGE=keelway-base:{__version__}\n" in Path("churn/Dockerfile").read_text()


def test_git_takes_the_sample_but_no_secret_and_no_output(command, write_files):
    command("new", "--name", "churn")
    project = write_files("churn", {"data/08_reporting/out.csv": "", ".keelway/runs": ""})
    git("init", cwd=project)

    ignored = git("ls-files", "--others", "--ignored", "--exclude-standard", cwd=project).split()

    assert ignored == [".keelway/runs", "conf/local/credentials.yml", "data/08_reporting/out.csv"]


def test_no_file_is_kept_twice():
    files = (f for f in TEMPLATES.glob("**/{{*repo_name}}/**/*") if "__pycache__" not in f.parts)
    contents = Counter(file.read_bytes() for file in files if file.is_file())

    assert [content for content, count in contents.items() if content and count > 1] == []
