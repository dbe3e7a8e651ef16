"""Pins, in projects with no starter record and in those from Keelway's own starters."""

import re
import shutil

import pytest

from keelway import __version__
from keelway_policies.gate.checking import check
from keelway_policies.upgrade import read_record
from keelway_starters.creation import create_project
from keelway_starters.packaged import TEMPLATES
from keelway_starters.record import Record
from tests.policies.upgrade.repositories import PYPROJECT, commit, git, upgrade, write

SOURCE = "git+file:///nowhere/keelway.git"
MARKED = {
    "pyproject.toml": PYPROJECT
    + f"""keelway_init_version = "«0.0.1→V»"
[project]
dependencies = ["keelway[s3] @ {SOURCE}@v«0.0.1→V»", "pandas==0.0.1"]  # keelway==0.0.1
[tool.poetry.dependencies]
kedro-viz = {{ version = "«==11.0→>=12,<13»", optional = true }}
""",
    "requirements/dev.txt": "Keelway «==0.0.1→==V» ; python_version > '3'\r\nkedro_viz==12.4\r\n",
    "docs/requirements.txt": "keelway>=0.0.1\nkeelway-extras==0.0.1\n",
    "Dockerfile": "FROM registry.example.com:5000/data/keelway-base:«0.0.1→V»-spark AS a\n",
    "docker/Dockerfile.gpu": "ARG TAG=«0.0.1→V»\nFROM keelway-base:${TAG}\nFROM python:0.0.1\n",
    "deploy/job.yaml": "a: keelway-base:«0.0.1→V»\nb: keelway-base:99.0\nc: keelway-base:latest\n",
    ".pre-commit-config.yaml": """repos:
  - repo: https://example.com/other/hooks
    rev: v0.0.1
  - repo: https://example.com/platform/keelway.git
    rev: v«0.0.1→V»  # the gate
  - rev: v0.0.1
    repo: https://example.com/other/more
""",
    ".github/workflows/ci.yml": f"""env: {{KEELWAY_SOURCE: "{SOURCE}@v«0.0.1→V»"}}
jobs:
  a:
    uses: platform/keelway/.github/workflows/project.yml@v«0.0.1→V»
  b:
    uses: other/tools/.github/workflows/lint.yml@v0.0.1
""",
    ".gitlab-ci.yml": "include:\n  - ref: v«0.0.1→V»\n    project: platform/keelway\n",
    "azure-pipelines.yml": """resources:
  repositories:
    - repository: platform
      name: data/keelway
      ref: refs/tags/v«0.0.1→V»
""",
}  # fmt: skip


def side(number):
    def chosen(change):
        return change[number].replace("V", __version__)

    return {path: re.sub("«(.*?)→(.*?)»", chosen, text) for path, text in MARKED.items()}


def test_pins_move_wherever_they_stand_and_nothing_else_does(tmp_path):
    write(tmp_path, {"policy.yml": "version: 1\nplugins: {kedro-viz: '>=12,<13'}\n"})
    project = commit(tmp_path / "shop", side(1))
    options = "--policy", tmp_path / "policy.yml", "--platform-source", f"{SOURCE}@v{__version__}"
    upgrade(project, *options)
    assert {path: (project / path).read_bytes().decode() for path in MARKED} == side(2)
    assert "Already up to date" in upgrade(commit(project), *options)


def test_a_digest_and_a_lock_file_are_left_for_a_person(tmp_path):
    files = {
        "pyproject.toml": PYPROJECT,
        "requirements.txt": "keelway==0.0.1\n",
        "uv.lock": '[[package]]\nname = "keelway"\nversion = "0.0.1"\n',
        "Dockerfile": "FROM keelway-base:0.0.1@sha256:abc\n",
    }
    output = upgrade(commit(tmp_path, files), status=1).partition("Left for you")[2]
    assert "Dockerfile:1: Move keelway-base" in output
    assert "uv.lock: Requirements changed" in output
    assert git(tmp_path, "diff", "--name-only") == "requirements.txt"


@pytest.fixture
def platform(tmp_path):
    """A repository of Keelway with two releases, as far as its starters go."""
    folder = tmp_path / "keelway"
    templates = shutil.copytree(TEMPLATES, folder / "starters/keelway_starters/templates")
    git(commit(folder), "tag", f"v{__version__}")
    for path in templates.rglob("cookiecutter.json"):
        path.write_text(path.read_text().replace(f'"{__version__}"', '"9.0.0"'))
    git(commit(folder, message="Move to the next image"), "tag", "v9.0.0")
    return f"git+{folder.as_uri()}"


def made_from(platform_source, parent):
    answers = {"project_name": "shop", "_ci": "github"}
    wanted = Record("company-default", platform_source, answers=answers)
    return commit(create_project(wanted, parent, asking=False))


def test_a_packaged_starter_comes_from_the_source_that_the_project_names(platform, tmp_path):
    project = made_from(f"{platform}@v{__version__}", tmp_path)
    revision = git(tmp_path / "keelway", "rev-parse", f"v{__version__}")
    record = project / ".keelway-starter.yml"
    record.write_text(re.sub("(?m)^revision: .*", f"revision: '{revision}'", record.read_text()))
    edited = (project / "Dockerfile").read_text() + "# ours\n"
    commit(project, {"Dockerfile": edited, "job.yml": f"image: keelway-base:{__version__}\n"})
    assert "Move to the next image" in upgrade(project, "--to", "v9.0.0")
    assert (project / "Dockerfile").read_text() == edited.replace(__version__, "9.0.0")
    assert (project / "job.yml").read_text() == "image: keelway-base:9.0.0\n"
    assert read_record(project).platform_source == f"{platform}@v9.0.0"
    for path in ("requirements.txt", ".github/workflows/keelway.yml"):
        assert f"{platform}@v9.0.0" in (project / path).read_text()
    assert check(project).passed
    assert "Already up to date" in upgrade(commit(project)), "a tag must not become its commit"


def test_a_new_project_is_up_to_date(keelway, tmp_path):
    keelway("new", "--name", "shop", cwd=tmp_path)
    project = commit(tmp_path / "shop")
    assert "Already up to date" in keelway("upgrade", cwd=project / "conf").output
    assert git(project, "status", "--porcelain") == ""


def test_a_source_that_cannot_be_had_keeps_its_pin(tmp_path):
    project = made_from(f"{SOURCE}@v0.1.0", tmp_path)
    assert "the pin stays" in upgrade(project)
    assert git(project, "status", "--porcelain") == ""


def test_a_source_with_a_port_and_a_ref_is_accepted_and_shown_whole(tmp_path):
    source = "git+https://git.example.com:8443/plat/keelway.git@v%s"
    files = {"pyproject.toml": PYPROJECT, "requirements.txt": f"keelway @ {source % '0.0.1'}\n"}
    output = upgrade(commit(tmp_path, files), "--dry-run", "--platform-source", source % "0.1.0")
    assert f"-keelway @ {source % '0.0.1'}\n+keelway @ {source % '0.1.0'}\n" in output
    assert "***" not in output
