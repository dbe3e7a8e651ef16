"""Small projects to check. A line that ends in `<<<` is where a finding is expected."""

import re
import subprocess
import textwrap
from pathlib import Path

from keelway_policies.gate import checking
from keelway_policies.policy import load_policy

PIPELINE = "src/shop/pipelines/report/pipeline.py"
NODES = "src/shop/pipelines/report/nodes.py"
REGISTRY = "src/shop/pipeline_registry.py"
SETTINGS = "src/shop/settings.py"
CATALOG = "conf/base/catalog.yml"
MORE_CATALOG = "conf/base/catalog_more.yml"
_MARK = re.compile(r" *<<<$", re.MULTILINE)


def pyproject(*dependencies, tool="keelway", version="0.1.0"):
    listed = "".join(f"    {line}\n" for line in dependencies)
    return (
        f'[project]\nname = "shop"\ndependencies = [\n{listed}]\n\n[tool.{tool}]\n'
        f'package_name = "shop"\nproject_name = "Shop"\n{tool}_init_version = "{version}"\n'
    )


def with_nodes(*nodes):
    """The project's pipeline, with these nodes after its own two."""
    listed = "".join(f"        {line}\n" for line in nodes)
    return {
        PIPELINE: "from keelway import Node, Pipeline\n\nfrom .nodes import *\n\n\n"
        "def create_pipeline():\n    return Pipeline([\n"
        '        Node(step, ["orders", "params:rate"], "cleaned", name="clean"),\n'
        '        Node(step, "cleaned", "totals", name="total"),\n'
        f"{listed}    ])\n"
    }


ON_KEDRO = {"pyproject.toml": pyproject('"kedro~=1.7",', tool="kedro", version="1.7.0")}
CLEAN = {
    "pyproject.toml": pyproject('"keelway>=0.1",'),
    "src/shop/__init__.py": "",
    SETTINGS: "",
    REGISTRY: """
        from keelway.project import find_pipelines


        def register_pipelines():
            pipelines = find_pipelines(raise_errors=True)
            pipelines["__default__"] = sum(pipelines.values())
            return pipelines
        """,
    "src/shop/pipelines/__init__.py": "",
    "src/shop/pipelines/report/__init__.py": "from .pipeline import create_pipeline\n",
    NODES: "def step(*inputs):\n    return inputs\n",
    **with_nodes(),
    CATALOG: """
        orders:
          type: pandas.CSVDataset
          filepath: data/orders.csv
        totals:
          type: pandas.ParquetDataset
          filepath: data/totals.parquet
        """,
    "conf/base/parameters.yml": "rate: 0.2\n",
}


def write(root, files):
    """Write the files, and give the places that they mark. None stands for no file."""
    marked = []
    for name, content in files.items():
        if isinstance(content, str):
            text = textwrap.dedent(content).removeprefix("\n")
            marked += [f"{name}:{n}" for n, x in enumerate(text.split("\n"), 1) if _MARK.search(x)]
            content = _MARK.sub("", text).encode()
        if content is not None:
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    return sorted(marked)


def make_project(root, files=None):
    return write(root, CLEAN | (files or {}))


def git(root, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *args], cwd=root, check=True, capture_output=True)


def commit_all(root):
    git(root, "init", "--quiet", "--initial-branch=main")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message=Add the project")


def findings(root, rule=None, *, profile="strict", **options):
    """Under the project's `policy.yml`, if it has one."""
    policy = Path(root, "policy.yml")
    result = checking.check(
        root, load_policy(policy if policy.exists() else None, profile), **options
    )
    return [finding for finding in result.findings if rule in (None, finding.rule)]


def places(found):
    return sorted(str(finding.position) for finding in found)
