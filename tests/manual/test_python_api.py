import shutil

import pytest

from tests.manual.python_api import Api, breaks
from tests.manual.references import ROOT


@pytest.fixture(scope="module")
def api():
    return Api(ROOT)


def test_every_public_name_has_a_docstring(api):
    assert api.undocumented() == []


def test_the_changelog_names_every_break_since_the_last_release(api, released_source):
    unreleased = (ROOT / "CHANGELOG.md").read_text("utf-8").split("\n## ")[1]
    entries = [entry for entry in unreleased.split("\n- ") if "**Upgrade:**" in entry]
    unnamed = [
        (name, what)
        for name, what in breaks(Api(released_source), api)
        if not any(f"`{name}`" in entry for entry in entries)
    ]
    assert unnamed == [], "Undo each, or name it in the changelog with its **Upgrade:** step."


def test_each_kind_of_break_is_seen(released_source, tmp_path):
    changed = shutil.copytree(released_source, tmp_path / "changed")
    for path, old, new in [
        ("framework/keelway/io/__init__.py", '    "CachedDataset",\n', ""),
        ("framework/keelway/io/data_catalog.py", "def release(", "def forget("),
        ("framework/keelway/io/data_catalog.py", "def exists(self, ds_name", "def exists(self, it"),
        ("framework/keelway/io/memory_dataset.py", "copy_mode", "mode"),
        ("framework/keelway/project/discovery.py", "raise_errors", "strict"),
        ("plugins/keelway_plugins/datasets/pickle.py", "backend", "library"),
        ("plugins/keelway_plugins/hooks/mlflow.py", "tracking_uri", "uri"),
        ("policies/keelway_policies/model/project.py", "def datasets(", "def entries("),
    ]:
        file = changed / path
        file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")

    assert {name for name, _ in breaks(Api(released_source), Api(changed))} == {
        "keelway.io.CachedDataset",
        "DataCatalog.release",
        "DataCatalog.exists",
        "MemoryDataset",
        "find_pipelines",
        "pickle.PickleDataset",
        "mlflow",
        "ProjectModel.datasets",
    }
