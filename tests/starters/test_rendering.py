"""Rendering again from a project's record, as an upgrade does."""

import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from keelway import KeelwayError
from keelway_starters.errors import SourceUnavailableError
from keelway_starters.packaged import TEMPLATES
from keelway_starters.record import Record, dump_record, parse_record, read_record
from keelway_starters.rendering import render


def test_a_record_renders_the_files_that_it_describes(command, tmp_path):
    command("new", "-n", "churn", "-s", "company-ml", "--ci", "github")
    record = read_record(Path("churn"))

    rendering = render(record, tmp_path / "cache")
    again, files = rendering.record, rendering.files

    assert again == record
    assert files["README.md"].content == Path("churn/README.md").read_bytes()


def test_a_default_moves_with_the_starter_and_an_answer_stays(command, starter, commit, tmp_path):
    def pin(version):
        variables = f'{{"project_name": "x", "repo_name": "app", "pin": "{version}"}}'
        text = "{{ cookiecutter.project_name }} {{ cookiecutter.pin }}"
        return starter({"cookiecutter.json": variables, "*/pin.txt": text})

    commit(pin("1.0"))
    command("new", "-n", "churn", "-s", tmp_path / "starter")
    record = read_record(Path("app"))
    commit(pin("2.0"))

    old = render(record, tmp_path / "cache").files
    new = render(replace(record, revision=None), tmp_path / "cache").files

    assert (old["pin.txt"].content, new["pin.txt"].content) == (b"churn 1.0", b"churn 2.0")


@pytest.mark.parametrize("kind", ["git", "folder", "wheel"])
def test_an_older_packaged_starter_comes_from_the_platform_source(tmp_path, commit, kind):
    root = tmp_path / "older keelway"
    templates = shutil.copytree(TEMPLATES, root / "starters/keelway_starters/templates")
    next(templates.glob("parts/platform/*/AGENTS.md")).write_text("older")
    with zipfile.ZipFile(tmp_path / "keelway.whl", "w") as wheel:
        for file in templates.rglob("*"):
            wheel.write(file, file.relative_to(root / "starters"))
    revision = commit(root)
    next(templates.glob("parts/platform/*/AGENTS.md")).write_text("newer")
    commit(root)
    source = {
        "git": f"git+{root.as_uri()}@{revision}",
        "folder": root.as_uri(),
        "wheel": (tmp_path / "keelway.whl").as_uri(),
    }[kind]

    wanted = Record("company-minimal", source, revision=revision)
    files = render(wanted, tmp_path / "cache", from_platform_source=True).files

    assert files["AGENTS.md"].content == b"older"


def test_a_platform_source_that_is_gone_is_never_guessed_at(tmp_path):
    wanted = Record("company-minimal", (tmp_path / "gone.whl").as_uri(), revision="0.0.9")

    with pytest.raises(SourceUnavailableError):
        render(wanted, tmp_path / "cache", from_platform_source=True)


def test_rendering_runs_no_script(starter, tmp_path):
    script = f"open({str(tmp_path / 'ran')!r}, 'w')"
    folder = starter({"hooks/pre_gen_project.py": script, "*/a.txt": ""})

    render(Record("etl", "", str(folder)), tmp_path / "cache")

    assert not (tmp_path / "ran").exists()


def test_a_template_cannot_reach_python(starter, tmp_path):
    folder = starter({"*/a.txt": "{{ cookiecutter.__class__.__mro__ }}"})

    with pytest.raises(KeelwayError, match="unsafe"):
        render(Record("etl", "", str(folder)), tmp_path / "cache")


def test_a_template_cannot_link_to_a_file_outside_it(starter, tmp_path):
    folder = starter({"*/a.txt": ""})
    (tmp_path / "private").write_text("mine")
    next(folder.glob("*/a.txt")).with_name("b.txt").symlink_to(tmp_path / "private")

    with pytest.raises(KeelwayError, match="links to a file outside"):
        render(Record("etl", "", str(folder)), tmp_path / "cache")


def test_a_record_keeps_values_that_yaml_would_take_for_others():
    answers = {"project_name": "no", "a": "010", "b": "1e3", "c": "2024-01-01", "on": "é"}
    record = Record("etl", "file:///k", revision="1234567e89", answers=answers, pending={"a": [1]})

    assert parse_record(dump_record(record)) == record


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"version: 1", b"version: 2", "needs a newer Keelway"),
        (b"files: {}", b"files: {../x: a}", "outside the project"),
        (b"starter: etl", b"", "needs 'starter'"),
    ],
)
def test_a_damaged_record_is_refused(old, new, cause):
    with pytest.raises(KeelwayError, match=cause):
        parse_record(dump_record(Record("etl", "file:///k")).replace(old, new))
