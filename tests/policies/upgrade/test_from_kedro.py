"""Projects that Kedro made, which have no starter record."""

import json

import pytest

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
