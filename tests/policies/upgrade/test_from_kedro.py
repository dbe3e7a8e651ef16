"""Projects that Kedro made, which have no starter record."""
# ruff: noqa: E501

import json
import re
import subprocess
import sys

import pytest

from keelway_policies.errors import CheckError
from keelway_policies.gate.checking import check
from keelway_policies.upgrade import read_record
from tests.policies.upgrade.repositories import commit, git, numbered, snapshot, upgrade

SOURCE = "git+file:///nowhere/keelway.git@v0.1.0"
METADATA = '[tool.kedro]\npackage_name = "shop"\nproject_name = "Shop"\n'
ON_018 = {
    "pyproject.toml": METADATA + 'project_version = "0.18.4"\n',
    "src/requirements.txt": """black~=22.0
kedro[pandas.CSVDataSet]~=0.18.4
kedro-telemetry~=0.2.0
kedro-viz~=5.0  # graphs
""",
    "src/shop/__init__.py": "",
    "src/shop/settings.py": """from kedro.config import ConfigLoader

from shop.hooks import Seed

HOOKS = (Seed(),)
CONFIG_LOADER_CLASS = ConfigLoader
CONFIG_LOADER_ARGS = {"config_patterns": {"spark": ["spark*"]}}
""",
    "src/shop/hooks.py": """from kedro.framework.hooks import hook_impl
from kedro.io import MemoryDataSet


class Seed:
    @hook_impl
    def after_catalog_created(self, catalog, feed_dict):
        catalog.add("seed", MemoryDataSet(feed_dict["params:rate"]))

    @hook_impl
    def before_node_run(self, node, session_id):
        print("running", node.name, bool(session_id))
""",
    "src/shop/pipeline_registry.py": """from kedro.framework.project import find_pipelines


def register_pipelines():
    pipelines = find_pipelines()
    pipelines["__default__"] = sum(pipelines.values())
    return pipelines
""",
    "src/shop/pipelines/__init__.py": "",
    "src/shop/pipelines/sums/__init__.py": """from kedro.pipeline import node
from kedro.pipeline.modular_pipeline import pipeline


def add(numbers, seed):
    return sum(numbers) + seed


def create_pipeline():
    return pipeline(pipe=[node(add, ["numbers", "seed"], "total", name="add")])
""",
    "conf/base/catalog.yml": """numbers:
  type: json.JSONDataSet
  filepath: data/numbers.json
  layer: raw

total:
  type: kedro.extras.datasets.json.JSONDataSet
  filepath: data/total.json
""",
    "conf/base/parameters.yml": "rate: 10\n",
    "conf/local/.gitkeep": "",
    "data/numbers.json": "[1, 2]",
}


def test_a_project_from_kedro_018_runs_on_keelway_afterwards(keelway, tmp_path):
    upgrade(commit(tmp_path, ON_018), "--platform-source", SOURCE)
    assert (tmp_path / "src/requirements.txt").read_text().splitlines() == [
        "black~=22.0",
        "kedro-datasets[pandas-csvdataset]>=9",
        f"keelway @ {SOURCE}",
        "kedro~=1.7",
        "kedro-viz>=12  # graphs",
    ]
    assert check(tmp_path).passed
    assert "Already up to date" in upgrade(commit(tmp_path))
    assert "running add True" in keelway("run", cwd=tmp_path).output
    assert json.loads((tmp_path / "data/total.json").read_text()) == 13


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            '[project]\ndependencies = ["kedro[jupyter]~=0.19.9", "kedro-telemetry>=0.3"]\n',
            f'[project]\ndependencies = ["keelway @ {SOURCE}", "kedro[jupyter]~=1.7"]\n',
        ),
        (
            "[project]\ndependencies = [\n  'kedro==0.19.9',  # core\n"
            "  'kedro-datasets[matplotlib.MatplotlibWriter]>=3,<4',\n]\n",
            f"[project]\ndependencies = [\n  'keelway @ {SOURCE}',\n  'kedro~=1.7',  # core\n"
            "  'kedro-datasets[matplotlib-matplotlibdataset]>=9',\n]\n",
        ),
        (
            '[tool.poetry.dependencies]\nkedro = "^0.19.9"\n',
            "[tool.poetry.dependencies]\n"
            'keelway = { git = "file:///nowhere/keelway.git", rev = "v0.1.0" }\nkedro = "~=1.7"\n',
        ),
    ],
)
def test_keelway_is_required_in_the_projects_own_style(tmp_path, old, new):
    metadata = METADATA + 'kedro_init_version = "%s"\n'
    commit(tmp_path, {"pyproject.toml": old + metadata % "0.19.9"})
    upgrade(tmp_path, "--platform-source", SOURCE)
    assert (tmp_path / "pyproject.toml").read_text() == new + metadata % "1.7.0"


def test_what_needs_a_person_is_listed_and_the_rest_is_applied(tmp_path):
    files = {
        "src/shop/old.py": "\nfrom kedro.io import LambdaDataSet\n",
        "src/shop/bad.py": "def\n",
    }
    left = upgrade(commit(tmp_path, ON_018 | files), status=1).partition("Left for you")[2]
    assert "old.py:2: `kedro.io.LambdaDataSet` was removed" in left
    assert "bad.py:1: Upgrade it by hand" in left
    assert "DataSet" not in (tmp_path / "conf/base/catalog.yml").read_text()


def test_findings_of_other_rules_are_shown_and_leave_the_status_alone(tmp_path):
    commit(tmp_path, ON_018 | {"conf/base/credentials.yml": "db:\n  password: summer24\n"})
    output = upgrade(tmp_path)
    assert "no-secrets-in-base" in output
    assert "summer24" not in output


def test_a_broken_pyproject_is_refused(tmp_path):
    commit(tmp_path, {"pyproject.toml": METADATA + "oops\n"})
    assert "not valid TOML" in upgrade(tmp_path, status=2)


def test_adopting_adds_the_starters_files_and_overwrites_none(keelway, tmp_path):
    project = commit(tmp_path / "shop", ON_018 | {"README.md": "Ours\n"})
    upgrade(project)
    before = snapshot(commit(project))
    upgrade(project, "--adopt", "company-default")
    after = snapshot(project)
    assert {path: after[path] for path in before} == before
    assert {"Dockerfile", ".gitignore"} <= after.keys()
    assert read_record(project).answers["python_package"] == "shop"
    assert "Already up to date" in upgrade(commit(project))
    assert "already" in upgrade(project, "--adopt", "company-ml", status=2)
    keelway("run", cwd=project)


def test_an_adopted_project_gets_the_starters_later_changes(starter, tmp_path):
    starter.release({"a.txt": numbered()})
    project = commit(tmp_path / "old", ON_018 | {"a.txt": numbered((2, "ours"))})
    upgrade(project, "--adopt", starter.folder)
    starter.release({"a.txt": numbered((9, "theirs"))})
    upgrade(commit(project))
    assert (project / "a.txt").read_text() == numbered((2, "ours"), (9, "theirs"))
    assert git(project, "diff", "--name-only").split() == [".keelway-starter.yml", "a.txt"]


def test_every_list_that_the_project_is_installed_from_gets_keelway(tmp_path):
    lists = dict.fromkeys(("requirements.txt", "requirements-docs.txt"), "kedro~=1.0\n")
    project = '[build-system]\nrequires = ["hatchling"]\n[project]\ndependencies = ["kedro"]\n'
    commit(tmp_path, {"pyproject.toml": project + METADATA, **lists})
    assert "allow-direct-references" in upgrade(tmp_path, "--platform-source", SOURCE, status=1)
    found = git(tmp_path, "grep", "--files-with-matches", "keelway @")
    assert found.split() == ["pyproject.toml", "requirements.txt"]
    assert (tmp_path / "requirements-docs.txt").read_text() == "kedro~=1.7\n"


def test_a_dry_run_shows_no_secret_that_stands_near_a_change(tmp_path):
    catalog = "a:\n  type: pandas.SQLTableDataSet\n  credentials:\n    password: summer24\n"
    commit(tmp_path, ON_018 | {"conf/base/catalog_sql.yml": catalog})
    output = upgrade(tmp_path, "--dry-run")
    assert "+  type: pandas.SQLTableDataset" in output
    assert "summer24" not in output


def left_for_you(project, *arguments):
    return upgrade(project, *arguments, status=1).partition("Left for you")[2].partition("\n\n")[0]


def test_the_flags_of_the_projects_own_commands_are_left_alone(tmp_path):
    cli = "import click\n@click.group()\ndef cli(): ...\n@cli.command()\n@click.option('-p')\n"
    own = {
        "src/shop/cli.py": cli + "def run(p): ...\n@cli.command('lint')\ndef other(): ...\n",
        "Makefile": "a:\n\tkedro run -p x\n\tkedro lint\n\tkedro catalog list\n",
    }
    assert "Makefile:2" not in upgrade(commit(tmp_path, ON_018 | own))
    expected = own["Makefile"].replace("catalog list", "catalog describe-datasets")
    assert (tmp_path / "Makefile").read_text() == expected


def test_a_kedro_name_that_keelway_lacks_is_a_step_and_a_finding(tmp_path):
    code = """from kedro.versioning import Journal
import kedro.io
from kedro.pipeline.node import Node, _to_list
from kedro.pipeline import node, pipeline
from kedro import __version__
kedro.io.core.nothing(kedro.io.DataCatalog.from_config, pipeline.__name__)
def f(pipeline):
    return pipeline.nodes
try:
    from kedro.gone import Thing
except ImportError:
    pass
"""
    left = left_for_you(commit(tmp_path, ON_018 | {"src/shop/old.py": code}))
    assert "old.py:1: Keelway has no `kedro.versioning.Journal`" in left
    found = [each for each in check(tmp_path).findings if each.rule == "unknown-import"]
    assert [(each.position.line, each.subject) for each in found] == [
        (1, "kedro.versioning.Journal"),
        (3, "kedro.pipeline.node._to_list"),
        (6, "kedro.io.core.nothing"),
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('[project]\nrequires-python = ">=3.9"', '[project]\nrequires-python = ">=3.10"'),
        ("[project]\nrequires-python = '>= 3.8, <3.13'", "[project]\nrequires-python = '>=3.10,<3.13'"),
        ('[project]\nrequires-python = "~=3.11"', '[project]\nrequires-python = "~=3.11"'),
        ('[tool.poetry.dependencies]\npython = "^3.9"', '[tool.poetry.dependencies]\npython = "^3.10"'),
    ],
)  # fmt: skip
def test_python_is_raised_to_what_keelway_needs(tmp_path, old, new):
    upgrade(commit(tmp_path, ON_018 | {"pyproject.toml": f"{old}\n{METADATA}"}))
    assert (tmp_path / "pyproject.toml").read_text() == f"{new}\n{METADATA}"


def test_a_python_that_cannot_simply_be_raised_is_listed(tmp_path):
    text = f'[project]\nrequires-python = ">=3.7,<3.10"\n{METADATA}'
    files = {
        "pyproject.toml": text,
        ".python-version": "3.9\n",
        "src/setup.py": 'setup(name="shop", python_requires="<3.10")\n',
        "Dockerfile": "FROM python:3.8-slim\n",
        "ci.yml": "python-version: ['3.11', '3.9']\nother: {python-version: '3.10'}\n",
    }
    expected = [
        ".python-version:1",
        "Dockerfile:1",
        "ci.yml:1",
        "pyproject.toml:2",
        "src/setup.py:1",
    ]
    for changes in (ON_018 | files, {}):
        left = left_for_you(commit(tmp_path, changes))
        assert (
            sorted(re.findall(r"((?:src/)?[^/\s]+): Keelway needs Python 3.10", left)) == expected
        )


@pytest.mark.parametrize("home", ["src/requirements.txt", "pyproject.toml"])
def test_the_dockerfile_that_adopting_adds_finds_all_that_it_needs(keelway, tmp_path, home):
    files = dict(ON_018)
    if home == "pyproject.toml":
        del files["src/requirements.txt"]
        files[home] += '[project]\nname = "shop"\ndependencies = ["kedro~=0.18.4", "rich"]\n'
    project = commit(tmp_path / "shop", files)
    upgrade(project, "--adopt", "company-default")
    dockerfile = (project / "Dockerfile").read_text()
    assert re.findall(r"(?m)^COPY (\S+) /tmp/", dockerfile) == [home]
    assert f"!{home}" in (project / ".dockerignore").read_text().split()
    for step in re.findall(r"(?m)^RUN python (.*tomlkit.*)", dockerfile):
        step = step.replace("/tmp/pyproject", "pyproject").replace("/tmp/", "../")
        subprocess.run(f'"{sys.executable}" {step}', shell=True, cwd=project, check=True)
        assert {"kedro~=1.7", "rich"} < set((tmp_path / "requirements.txt").read_text().split("\n"))
    keelway(*json.loads(dockerfile.rpartition("CMD ")[2])[1:], cwd=project)
    assert "Already up to date" in upgrade(commit(project))


def test_a_test_of_the_last_log_line_is_rewritten_or_listed(tmp_path):
    line = '"Pipeline execution completed successfully."'
    searched = f"def test(caplog):\n    message = {line}\n    assert message in caplog.text\n"
    compared = f"def test(caplog):\n    assert caplog.messages[-1] == {line}\n"
    left = left_for_you(commit(tmp_path, ON_018 | {"test_a.py": searched, "test_b.py": compared}))
    assert (tmp_path / "test_a.py").read_text() == searched.replace('ly."', 'ly"')
    assert "test_b.py:2: The last log line" in left


def test_a_tests_loader_is_rewritten_where_the_settings_use_the_new_one(tmp_path):
    files = {
        "src/shop/settings.py": (
            "from kedro.config import OmegaConfigLoader\nCONFIG_LOADER_CLASS = OmegaConfigLoader\n"
        ),
        "conf/base/parameters.yml": "rate: 10\nagain: ${rate}\n",
        "test_run.py": 'from kedro.config import ConfigLoader\nConfigLoader(conf_source="conf")\n',
    }
    upgrade(commit(tmp_path, ON_018 | files))
    assert (tmp_path / "test_run.py").read_text() == (
        "from kedro.config import OmegaConfigLoader\n"
        'OmegaConfigLoader(conf_source="conf", base_env="base", default_run_env="local")\n'
    )


def test_errors_that_the_upgrade_brings_are_named_with_their_cause(tmp_path):
    files = {
        "pyproject.toml": METADATA + 'kedro_init_version = "1.7.0"\n',
        "requirements.txt": "kedro~=1.7\n",
        "src/shop/__init__.py": "",
        "src/shop/pipeline_registry.py": "def register_pipelines():\n    return {}\n",
        "conf/base/catalog.yml": "",
        "Dockerfile": "FROM python:3.12\n",
    }
    assert check(commit(tmp_path, files)).passed
    output = upgrade(tmp_path)
    assert "approved-base-image is new. It was a warning on Kedro." in output
    assert "the gate now fails" in output


def test_a_project_from_before_pyproject_is_called_too_old(tmp_path):
    commit(tmp_path, {".kedro.yml": "context_path: shop.run.ProjectContext\n"})
    assert "older than Keelway can read" in upgrade(tmp_path, status=2)
    with pytest.raises(CheckError, match="older than Keelway can read"):
        check(tmp_path)
