"""The step that Kedro's official starters import, to drop the tools that were not chosen."""

import pytest
import tomlkit

from tests.services.compat.engines import kedro, keelway_alone

TREE = {
    "pyproject.toml": """
        [project]
        name = "shop"
        optional-dependencies = {docs = ["sphinx"], dev = ["ruff"], own = ["x"]}
        [tool.kedro]
        [tool.ruff.lint]
        select = ["F"]
        [tool.pytest.ini_options]
        addopts = "-ra"
        [tool.coverage.report]
        fail_under = 0
        """,
    "requirements.txt": "kedro\nkedro-datasets[pandas-csvdataset]>=3\nseaborn~=0.12.1\n",
    "conf/base/catalog.yml": "a: 1",
    **dict.fromkeys(
        [
            "conf/logging.yml",
            "conf/base/parameters.yml",
            "conf/base/parameters_reporting.yml",
            "data/01_raw/companies.csv",
            "docs/index.rst",
            "src/shop/pipelines/data_science/nodes.py",
            "tests/pipelines/data_science/test_pipeline.py",
        ],
        "",
    ),
}
STEP = """
import sys, pathlib
from kedro.templates.project.hooks.utils import setup_template_tools
files = pathlib.Path("requirements.txt"), pathlib.Path("pyproject.toml")
setup_template_tools(sys.argv[1], *files, "shop", sys.argv[2])
"""


@pytest.mark.parametrize(
    ("tools", "example"),
    [
        (["None"], "False"),
        (["Linting", "Documentation"], "True"),
        (["Testing", "Custom Logging", "Data Structure", "PySpark"], "False"),
    ],
)
def test_the_same_files_and_tables_are_left(tmp_path, write_files, tools, example):
    left = []
    for engine in (kedro(), keelway_alone()):
        root = write_files(tmp_path / engine.module, TREE)
        engine.script("-c", STEP, tools, example, cwd=root)
        files = {p.relative_to(root).as_posix(): p.read_text() for p in root.rglob("*.*")}
        files["pyproject.toml"] = tomlkit.parse(files["pyproject.toml"]).unwrap()
        files["requirements.txt"] = files["requirements.txt"].split()
        left.append(files)

    assert left[1] == left[0]
