import subprocess
import sys
import textwrap

import pytest

FILES = {
    "pyproject.toml": """
        [tool.kedro]
        package_name = "legacy"
        project_name = "Legacy"
        kedro_init_version = "1.2.0"
        """,
    "conf/base/parameters.yml": "word: hello",
    "conf/base/catalog.yml": """
        shout:
          type: text.TextDataset
          filepath: data/${runtime_params:word, hello}.txt
        """,
    "src/legacy/__init__.py": "",
    "src/legacy/pipeline_registry.py": """
        from kedro.pipeline import Node, Pipeline

        def shout(word):
            return word.upper()

        def register_pipelines():
            return {"__default__": Pipeline([Node(shout, "params:word", "shout", name="shout")])}
        """,
}


@pytest.fixture
def legacy(tmp_path, write_files):
    """A project that was written for Kedro."""
    return write_files(tmp_path / "legacy", FILES)


@pytest.fixture
def aliased(tmp_path):
    """Run a script with the alias on, in a process of its own, and give what it prints."""

    def run(code, cwd=tmp_path):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(code))
        start = (
            "import runpy, sys; from keelway.plugins import alias; alias.install();"
            "runpy.run_path(sys.argv[1], run_name='__main__')"
        )
        result = subprocess.run(
            [sys.executable, "-c", start, script], cwd=cwd, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run
