"""Starters that are not Keelway's: folders, repositories, packages, and those made for Kedro."""

import json
import os
from pathlib import Path

import pytest

from keelway.git import git
from keelway_starters.record import read_record


@pytest.fixture
def repository(starter, commit):
    """Has the starter in `etl`, with one text at the tag v1 and another on main."""
    root = starter({"*/version.txt": "one"}, "repository/etl").parent
    first = commit(root)
    git("tag", "v1", cwd=root)
    starter({"*/version.txt": "two"}, "repository/etl")
    return root, {"one": first, "two": commit(root)}


@pytest.mark.parametrize(("checkout", "text"), [(None, "two"), ("v1", "one"), ("main", "two")])
def test_a_git_url_with_checkout_and_directory(command, repository, checkout, text):
    root, commits = repository
    url = f"git+{root.as_uri()}"

    command(
        "new",
        "-n",
        "churn",
        "-s",
        url,
        "--directory=etl",
        *["--checkout", checkout] * bool(checkout),
    )

    record = read_record(Path("churn"))
    assert Path("churn/version.txt").read_text() == text
    assert (record.source, record.directory, record.revision) == (url, "etl", commits[text])


def test_kedros_own_starters_are_known_by_name(command, starter, commit, monkeypatch):
    root = starter({"*/ship.txt": "shuttle"}, "mirror/spaceflights-pandas").parent
    commit(root)
    url = "https://github.com/kedro-org/kedro-starters.git"
    settings = {"COUNT": "1", "KEY_0": f"url.{root.as_uri()}.insteadOf", "VALUE_0": url}
    for name, value in settings.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")

    command("new", "-n", "demo", "--starter", "spaceflights-pandas")

    assert Path("demo/ship.txt").read_text() == "shuttle"
    assert read_record(Path("demo")).source == f"git+{url}"


def test_a_folder_in_a_repository_is_recorded_from_its_root(command, repository):
    root, commits = repository

    command("new", "-n", "churn", "-s", root / "etl")

    record = read_record(Path("churn"))
    assert (record.source, record.directory, record.revision) == (str(root), "etl", commits["two"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--directory=etl", "--checkout=v9"], "no branch, tag or commit 'v9'"),
        (["--directory=elt"], "has no folder 'elt'"),
        ([], "Choose one with --directory: 'etl'"),
    ],
)
def test_a_wrong_place_in_a_repository_is_named(command, repository, options, cause):
    assert cause in command("new", "-n", "churn", "-s", repository[0].as_uri(), *options, status=1)


def test_keelways_starters_need_no_git(command, monkeypatch):
    monkeypatch.setenv("PATH", "")

    command("new", "-n", "churn", "-s", "company-minimal")

    assert "Is git installed" in command("new", "-n", "other", "-s", "file:///x.git", status=1)


def test_a_starter_extends_one_of_keelways(command, starter):
    folder = starter(
        {
            "starter.yml": "version: 1\nextends: [company-minimal]\nwithout: [notebooks/*]",
            "cookiecutter.json": '{"_requirements": ["acme>=2"], "_base_image": "acme/base"}',
            "*/AGENTS.md.append": "Ask the owners of {{ cookiecutter.project_name }}.\n",
            "*/conf/base/parameters_hello.yml": "audience: Acme\n",
        }
    )

    command("new", "-n", "churn", "-s", folder)

    agents = Path("churn/AGENTS.md").read_text()
    assert agents.startswith("# Conventions of churn")
    assert agents.endswith("Ask the owners of churn.\n")
    assert Path("churn/conf/base/parameters_hello.yml").read_text() == "audience: Acme\n"
    assert Path("churn/requirements.txt").read_text().endswith("\nacme>=2\n")
    assert "BASE_IMAGE=acme/base:" in Path("churn/Dockerfile").read_text()
    assert not Path("churn/notebooks").exists()


def test_files_come_out_as_cookiecutter_writes_them(command, starter, tmp_path):
    from cookiecutter.main import cookiecutter

    variables = {
        "project_name": "x",
        "repo_name": "{{ cookiecutter.project_name | slugify }}",
        "engine": ["pandas", "spark"],
        "docs": False,
        "owners": {"lead": "{{ cookiecutter.repo_name }}-lead"},
        "__loud": "{{ cookiecutter.project_name.upper() }}",
        "_copy_without_render": ["*.html", "raw"],
    }
    folder = starter(
        {
            "cookiecutter.json": json.dumps(variables),
            "templates/head.txt": "# {{ cookiecutter.__loud }}\n",
            "*/{{cookiecutter.engine}}.py": "{% include 'head.txt' %}{{cookiecutter.owners.lead}}",
            "*/{% if cookiecutter.docs %}docs.md{% endif %}": "left out",
            "*/page.html": "{{ kept }}",
            "*/raw/notes.txt": "{{ kept }}",
            "*/run.bat": b"echo {{ cookiecutter.repo_name }}\r\n",
            "*/run.sh": "#!/bin/sh\n",
            "*/logo.png": b"\x89PNG\r\n\x1a\n\x00\xff{{",
        }
    )
    next(folder.glob("*/run.sh")).chmod(0o755)
    (tmp_path / "config.yml").write_text(f"replay_dir: {tmp_path / 'replay'}")
    theirs = cookiecutter(
        str(folder),
        no_input=True,
        extra_context={"project_name": "My App"},
        output_dir=tmp_path,
        config_file=tmp_path / "config.yml",
    )

    command("new", "-n", "My App", "-s", folder, "--ci", "none")

    def contents(root):
        files = filter(Path.is_file, Path(root).rglob("[!.]*"))
        return {f.relative_to(root): (f.read_bytes(), os.access(f, os.X_OK)) for f in files}

    assert contents("my-app") == contents(theirs)
    assert len(contents("my-app")) == 6


KEDRO_STARTER = {
    "cookiecutter.json": """
        {"project_name": "New Kedro Project",
         "repo_name": "{{ cookiecutter.project_name.replace(' ', '-').lower() }}",
         "team": "data", "kedro_version": "{{ cookiecutter.kedro_version }}",
         "tools": "none", "example_pipeline": "no"}
    """,
    "prompts.yml": """
        project_name:
          title: Project Name
        team:
          title: Team
          text: Who is on call for it?
          regex_validator: "^[^ ]+$"
          error_message: It must be one word.
    """,
    "*/about.txt": "{{cookiecutter.team}} {{cookiecutter.kedro_version}} {{cookiecutter.tools}}",
}


def test_a_kedro_starter_asks_its_own_questions(command, starter):
    output = command("new", "-s", starter(KEDRO_STARTER), input="Big Data\nops\n")

    assert "Who is on call for it?" in output
    assert Path("big-data/about.txt").read_text() == "ops 1.7.0 ['None']"


def test_with_a_name_its_other_questions_take_their_defaults(command, starter):
    command("new", "-s", starter(KEDRO_STARTER), "-n", "churn")

    assert Path("churn/about.txt").read_text().startswith("data ")
    assert "team" not in read_record(Path("churn")).answers


def test_an_answer_must_match_the_starters_pattern(command, starter):
    output = command("new", "-s", starter(KEDRO_STARTER), input="churn\nthe ops\n", status=1)

    assert "team cannot be 'the ops'. It must be one word." in output


def test_an_answer_is_text_and_not_a_template(command, starter):
    command("new", "-s", starter(KEDRO_STARTER), input="churn\n{{7*7}}\n")

    assert Path("churn/about.txt").read_text().startswith("{{7*7}} ")


def test_a_kedro_starters_script_can_import_from_kedro(command, starter):
    script = """
        from pathlib import Path
        from kedro.templates.project.hooks.utils import setup_template_tools

        setup_template_tools("['Testing']", "requirements.txt", "pyproject.toml", "churn", "False")
    """
    files = {"hooks/post_gen_project.py": script, "*/pyproject.toml": ""}
    files |= {"*/docs/index.md": "", "*/tests/test_run.py": ""}

    command("new", "-s", starter(KEDRO_STARTER | files), "-n", "churn")

    assert Path("churn/tests").is_dir()
    assert not Path("churn/docs").exists()


def test_a_plugin_for_kedro_offers_its_starters(keelway, starter, write_files, tmp_path):
    folder = starter(KEDRO_STARTER)
    site = write_files(
        tmp_path / "site",
        {
            "acme-2.0.dist-info/METADATA": "Name: acme\nVersion: 2.0\n",
            "acme-2.0.dist-info/entry_points.txt": "[kedro.starters]\nstarter = acme:starters\n",
            "acme.py": f"""
                from kedro.framework.cli.starters import KedroStarterSpec
                starters = [KedroStarterSpec(alias="acme-etl", template_path={str(folder)!r})]
            """,
        },
    )

    keelway("new", "-n", "churn", "-s", "acme-etl", cwd=tmp_path, env={"PYTHONPATH": site})

    record = read_record(tmp_path / "churn")
    assert (record.starter, record.source, record.revision) == ("acme-etl", None, "2.0")
    listing = keelway("starter", "list", env={"PYTHONPATH": site}).stdout
    assert "acme-etl" in listing.partition("Starters from acme")[2]
