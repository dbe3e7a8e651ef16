import pytest
from click.testing import CliRunner

from keelway.__main__ import cli


@pytest.fixture
def report(legacy):
    (legacy / "src/legacy/__init__.py").write_text("raise SystemExit('imported')")

    def run(status):
        result = CliRunner().invoke(cli, ["compat", "report", str(legacy)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def test_a_project_that_is_served_is_told_only_the_differences_that_touch_it(report, legacy):
    output = report(0)

    assert "Keelway serves all of them." in output
    assert "conf/base/catalog.yml:2\n    A short type gives Keelway's dataset" in output
    assert "appends" not in output

    entry = "log: {type: my.Log, save_args: {mode: a}, password: hunter2}\n# old: {overwrite: true}"
    (legacy / "conf/base/catalog_more.yml").write_text(entry, encoding="utf-16")
    output = report(0)
    assert "conf/base/catalog_more.yml:1\n    A save in mode 'a' appends" in output
    assert "hunter2" not in output
    assert "Overwriting" not in output


@pytest.mark.parametrize(
    ("code", "finding"),
    [
        ("from kedro.io.core import _gone", ":1: Keelway has no kedro.io.core._gone."),
        ("import kedro.extras.datasets as old", ":1: Keelway has no kedro.extras."),
        ("import kedro.io\nkedro.io.Gone()", ":2: Keelway has no kedro.io.Gone."),
        ("from kedro.io import core as c\nc.gone", ":2: Keelway has no kedro.io.core.gone."),
        ("mocker.patch('kedro.runner.gone')", ":1: Keelway has no kedro.runner.gone."),
        ("catalog._lazy_datasets", ":1: Keelway's classes have no _lazy_datasets"),
        ("try: import kedro.a\nexcept ImportError: import kedro.b", ":2: Keelway has no kedro.b."),
        ("import kedro\ndef broken(", ":2: It cannot be read (SyntaxError)."),
    ],
)
def test_what_is_not_served_is_named_with_its_line(report, legacy, write_files, code, finding):
    write_files(legacy, {"tests/test_it.py": code})

    assert f"tests/test_it.py{finding}" in report(1)


def test_what_would_not_fail_is_not_reported(report, legacy, write_files):
    code = """
        from kedro.pipeline import pipeline
        if TYPE_CHECKING:
            from kedro.io import Gone
        try:
            from kedro.io import DataSetError
        except ImportError:
            from kedro.io import DatasetError
        self._lazy_datasets = pipeline.__name__
        print(self._lazy_datasets)
        """
    write_files(legacy, {"a.py": code, "env/pyvenv.cfg": "", "env/b.py": "import kedro.gone"})

    report(0)


def test_a_plugin_is_read_and_not_imported(report, tmp_path, write_files, monkeypatch):
    files = {
        "kedro_old/__init__.py": "raise SystemExit('imported')",
        "kedro_old/hooks.py": "from kedro.framework.hooks.manager import get_hook_manager",
        "kedro_old-1.0.dist-info/entry_points.txt": "[kedro.hooks]\nx = kedro_old.hooks:hooks",
        "sets.py": "from kedro.io import AbstractDataset",
        "sets-2.0.dist-info/METADATA": "Requires-Dist: kedro>=1",
        "sets-2.0.dist-info/RECORD": "sets.py,,",
    }
    monkeypatch.syspath_prepend(write_files(tmp_path / "site", files))

    output = report(1)

    assert "kedro-old 1.0: not served\n    kedro_old/hooks.py:1: Keelway has no " in output
    assert "sets 2.0: served" in output
