"""`keelway check`, beside Kedro's nearest command and beside itself on a larger project."""

import ast
import json
import shutil
import sysconfig
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path

from keelway import __version__
from tests.benchmarks.harness import Row
from tests.policies.gate.projects import commit_all, make_project, write

PIPELINE = """\
from keelway import Node, Pipeline

from .nodes import *


def create_pipeline():
    return Pipeline([
{nodes}    ])
"""
NODES_EACH = 20
BYTES_EACH = 3250
PARSE_ALL = """
import ast, pathlib
for file in pathlib.Path().rglob("*.py"):
    ast.parse(file.read_bytes())
"""


def as_kedro_project(source, target):
    """The same files, under Kedro's names."""
    shutil.copytree(source, target)
    renames = {
        "from keelway import": "from kedro.pipeline import",
        "from keelway.project import": "from kedro.framework.project import",
        "[tool.keelway]": "[tool.kedro]",
        f'keelway_init_version = "{__version__}"': 'kedro_init_version = "1.7.0"',
        "keelway.logging.ConsoleHandler": "kedro.logging.RichHandler",
    }
    for path in [
        *target.glob("src/**/*.py"),
        *target.glob("conf/*.yml"),
        target / "pyproject.toml",
    ]:
        text = path.read_text()
        for old, new in renames.items():
            text = text.replace(old, new)
        path.write_text(text)
    return target


def large_project(root, pipelines):
    make_project(root)
    for number in range(pipelines):
        names = ["orders", *(f"p{number}_d{index}" for index in range(NODES_EACH))]
        steps = list(enumerate(pairwise(names)))
        nodes = (f"        Node(f{n}, '{a}', '{b}', name='make_{b}'),\n" for n, (a, b) in steps)
        functions = (f"def f{n}(table):\n    return table.dropna().head({n})\n" for n, _ in steps)
        entries = (
            f"{n}:\n  type: pandas.CSVDataset\n  filepath: data/{n}.csv\n" for n in names[1:]
        )
        folder = f"src/shop/pipelines/p{number}"
        files = {
            f"{folder}/__init__.py": "from .pipeline import create_pipeline\n",
            f"{folder}/pipeline.py": PIPELINE.format(nodes="".join(nodes)),
            f"{folder}/nodes.py": "\n\n".join(functions),
            f"conf/base/catalog_p{number}.yml": "".join(entries),
        }
        write(root, files)
    commit_all(root)
    return root


def real_functions():
    """The text of each function and method of the standard library's own top-level modules."""
    for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.FunctionDef) and "nonlocal" not in (text := ast.unparse(node)):
                yield f"{text}\n\n\n"


def repository_of(root, count):
    """A small project among many files of real code. One file in twenty imports Keelway."""
    make_project(root)
    functions, total = cycle(real_functions()), 0
    for number in range(count):
        text = "import keelway\n" * (number % 20 == 0) + next(functions)
        while total + len(text) < (number + 1) * BYTES_EACH:
            text += next(functions)
        total += len(text)
        folder = ("src/shop/library", "scripts", "tests")[number % 3]
        write(root, {f"{folder}/part{number // 100}/module{number}.py": text.encode()})
    commit_all(root)
    return root


def measure(bench):
    def check(project):
        cost = bench.run(bench.keelway, "check", "--profile=strict", "--format=json", cwd=project)
        assert json.loads(cost.output)["findings"] == []
        return cost.seconds

    def describe(project):
        cost = bench.run(bench.kedro / "kedro", "catalog", "describe-datasets", cwd=project)
        assert "carrier_delays" in cost.output
        return cost.seconds

    bench.run(bench.keelway, "new", "--name", "gate-starter")
    starter = bench.folder / "gate-starter"
    twin = as_kedro_project(starter, bench.folder / "gate-twin")
    commit_all(starter)
    ours, theirs = bench.in_turns(partial(check, starter), partial(describe, twin))
    yield Row(
        "`check` on the starter", ours, "`kedro catalog describe-datasets`", theirs, at_least=3
    )

    size = 5 if bench.quick else 50
    small, large = (large_project(bench.folder / f"gate-{n}", n) for n in (size, 10 * size))
    ours, theirs = bench.in_turns(partial(check, large), partial(check, small), rounds=3)
    nodes = size * NODES_EACH
    yield Row(f"`check` on {10 * nodes:,} nodes", ours, f"{nodes:,} nodes", theirs, at_most=10)

    count = 100 if bench.quick else 2000
    repository, peaks = repository_of(bench.folder / "gate-files", count), []

    def check_files():
        cost = bench.run(bench.keelway, "check", "--profile=strict", cwd=repository)
        assert "no findings" in cost.output
        peaks.append(cost.peak_mib)
        return cost.seconds

    def parse_files():
        return bench.run(bench.python, "-c", PARSE_ALL, cwd=repository).seconds

    ours, theirs = bench.in_turns(check_files, parse_files, rounds=3)
    work = f"`check` on {count:,} Python files"
    yield Row(work, ours, "`ast.parse` of each", theirs, at_most=2)
    yield Row(f"{work}, memory", max(peaks), "the limit of 150 MB", 143, "MiB", at_most=1)
