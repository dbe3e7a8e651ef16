import json
import os
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from keelway.config.reader import read_yaml
from keelway.plugins import install_source
from keelway_ci import is_ci_file
from keelway_starters.record import RECORD_FILE, file_hash, read_record


def keelway_requirement(project):
    lines = Path(project, "requirements.txt").read_text().splitlines()
    return Requirement(next(line for line in lines if line.startswith("keelway")))


def test_a_name_is_all_that_it_needs(command):
    output = command("new", "--name", "Flight Ops")

    assert "cd flight-ops" in output
    assert os.listdir() == ["flight-ops"]
    assert Path("flight-ops/src/flight_ops/pipelines/report/nodes.py").is_file()
    assert Path("flight-ops/data/01_raw/flights.csv").stat().st_size < 300_000


def test_it_asks_for_a_missing_name(command):
    command("new", "--starter", "company-minimal", input="churn\n")

    assert Path("churn/src/churn/settings.py").is_file()


def test_the_record_has_the_answers_and_a_hash_of_every_file(command):
    command("new", "--name", "flight-ops", "--ci", "gitlab")

    project = Path("flight-ops")
    record = read_record(project)
    files = [file for file in project.rglob("*") if file.is_file() and file.name != RECORD_FILE]
    assert record.files == {
        file.relative_to(project).as_posix(): file_hash(file.read_bytes()) for file in files
    }
    assert (record.starter, record.platform_source) == ("company-default", install_source())
    assert record.answers == {
        "project_name": "flight-ops",
        "repo_name": "flight-ops",
        "python_package": "flight_ops",
        "_ci": "gitlab",
    }


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("email", "would hide the module"),
        ("Pandas", "would hide the module"),
        ("keelway", "would hide the module"),
        ("import", "is a Python keyword"),
        ("2024-report", "with a letter first"),
        ("x", "Use 2 to 50"),
        ("", "cannot name a project"),
        ("a" * 51, "Use 2 to 50"),
        ("../elsewhere", "cannot name a project"),
        ("café", "cannot name a project"),
        ('say "hi"', "cannot name a project"),
        ("ops\n", "cannot name a project"),
    ],
)
def test_a_bad_name_is_refused(command, name, cause):
    assert cause in command("new", "--name", name, status=1)
    assert os.listdir() == []


def test_an_existing_folder_is_left_alone(command, write_files):
    write_files(".", {"churn/notes.txt": "mine"})

    assert "exists already" in command("new", "--name", "churn", status=1)
    assert os.listdir("churn") == ["notes.txt"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"*/z.txt": "{{ cookiecutter.typo }}"}, "z.txt: the template cannot be rendered"),
        ({"*/z.txt": "one\n{% if %}"}, "z.txt:2: the template cannot be rendered"),
        ({"hooks/post_gen_project.py": "raise SystemExit('no licence')"}, "no licence"),
        ({"cookiecutter.json": "{"}, "cookiecutter.json is not valid JSON"),
        ({"starter.yml": "version: 2"}, "needs a newer Keelway"),
        ({"starter.yml": "version: 1\nextend: [a]"}, "Did you mean 'extends'?"),
        ({"starter.yml": "version: 1\nextends: company-ml"}, "'extends' must be a list"),
        ({"starter.yml": "version: 1\noptional: {a: b}"}, "'optional'"),
        ({"starter.yml": "version: 1\nextends: [company]"}, "extends 'company', which is neither"),
        ({"starter.yml": "version: 1\nextends: [.]"}, "extends itself"),
        ({"*/{{ '..' }}/escaped": ""}, "outside the project"),
    ],
)
def test_a_broken_starter_leaves_nothing_behind(command, starter, files, cause):
    folder = starter({"*/a.txt": "fine", **files})

    assert cause in command("new", "--name", "churn", "--starter", folder, status=1)
    assert os.listdir() == []


def test_a_misspelt_alias_gets_a_suggestion(command):
    output = command("new", "--name", "churn", "--starter", "company-defualt", status=1)

    assert "Did you mean 'company-default'?" in output


def test_the_project_installs_keelway_from_where_this_one_came(command):
    command("new", "--name", "churn")

    requirement = keelway_requirement("churn")
    assert (requirement.url, requirement.extras) == (install_source(), {"pandas", "plots"})


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("git+ssh://git@example.com/k.git@v1", "git+ssh://git@example.com/k.git@v1"),
        ("git@example.com:p/k.git", "git+ssh://git@example.com/p/k.git"),
        ("https://example.com/k.git@v1", "git+https://example.com/k.git@v1"),
        ("https://example.com/keelway-1.whl", "https://example.com/keelway-1.whl"),
    ],
)
def test_another_platform_source_can_be_named(command, given, written):
    command("new", "-n", "churn", "-s", "company-minimal", "--platform-source", given)

    assert keelway_requirement("churn").url == written


def test_a_folder_as_platform_source_becomes_a_url(command):
    Path("my keelway").mkdir()

    command("new", "-n", "churn", "-s", "company-minimal", "--platform-source", "my keelway")

    assert keelway_requirement("churn").url == Path("my keelway").resolve().as_uri()


@pytest.mark.parametrize("source", ["keelway", "keelway==0.1", "https://example.com/k\n-e ."])
def test_the_bare_name_is_never_a_source(command, source):
    assert "is not a folder" in command("new", "-n", "churn", "--platform-source", source, status=1)


@pytest.mark.parametrize("option", ["--platform-source", "--starter"])
def test_a_password_in_a_url_is_neither_written_nor_shown(command, option):
    output = command("new", "-n", "churn", option, "https://ci:Gr4nite@127.0.0.1/k.git", status=1)

    assert "holds a password" in output
    assert "Gr4nite" not in output


@pytest.mark.parametrize(
    ("provider", "file"),
    [
        ("github", ".github/workflows/keelway.yml"),
        ("gitlab", ".gitlab/keelway.yml"),
        ("azure", ".azure/keelway.yml"),
    ],
)
def test_ci_files_name_the_platform_source(command, provider, file):
    command("new", "-n", "churn", "-s", "company-minimal", "--ci", provider)

    assert json.dumps(install_source()) in Path("churn", file).read_text()


def test_starter_list_describes_each_alias(command):
    output = command("starter", "list")

    assert "company-spark" in output
    assert "The flights report on Spark." in output


@pytest.mark.parametrize("name", ["no", "yes", "off", "null"])
def test_a_name_that_is_a_yaml_word_stays_text(command, name):
    command("new", "--name", name)
    for path in Path(name, "conf").rglob("*.yml"):
        assert not read_yaml(path.read_bytes(), path.name).doubts
    assert name in yaml.safe_load(Path(name, "conf/logging.yml").read_text())["loggers"]


GITHUB = [".github/workflows/ci.yml", ".github/workflows/keelway.yml"]
GITLAB = [".gitlab-ci.yml", ".gitlab/keelway.yml"]


@pytest.mark.parametrize(
    ("in_starter", "options", "expected"),
    [
        ({}, [], GITHUB),
        ({}, ["--ci", "none"], []),
        ({}, ["--config", "answers.yml"], GITLAB),
        ({"cookiecutter.json": '{"_ci": "gitlab"}'}, [], GITLAB),
        ({"cookiecutter.json": '{"_ci": "none"}'}, [], []),
        ({"cookiecutter.json": '{"_ci": "gitlab"}'}, ["--ci", "github"], GITHUB),
        ({"*/Jenkinsfile": "keelway check"}, [], ["Jenkinsfile"]),
    ],
)
def test_a_project_has_ci_unless_told_otherwise(command, starter, in_starter, options, expected):
    Path("answers.yml").write_text("ci: gitlab")
    folder = starter({"starter.yml": "extends: [company-minimal]"} | in_starter)

    command("new", "-n", "churn", "-s", folder, *options)

    assert list(filter(is_ci_file, read_record(Path("churn")).files)) == expected


@pytest.mark.parametrize("version", ["", 'version: "1"\n'])
def test_a_starters_version_may_be_quoted_or_left_out(command, starter, version):
    command(
        "new", "-n", "churn", "-s", starter({"starter.yml": f"{version}extends: [company-minimal]"})
    )

    assert Path("churn/Dockerfile").is_file()
