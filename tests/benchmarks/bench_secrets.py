"""What masking costs a run as its secrets grow in number. All of them are made up."""

import secrets

from tests.benchmarks.harness import Row

REGISTRY = """
from keelway import Node, Pipeline

def step(x):
    print("The value is", x)
    return x + 1

def register_pipelines():
    names = ["params:first", *(f"d{n}" for n in range(100))]
    return {"__default__": Pipeline([Node(step, a, b) for a, b in zip(names, names[1:])])}
"""


def measure(bench):
    many = 500 if bench.quick else 5000
    projects = [_project(bench.folder / str(count), count) for count in (many, many // 4)]
    ours, theirs = bench.in_turns(
        *(lambda p=p: bench.run(bench.keelway, "run", cwd=p).seconds for p in projects)
    )
    yield Row(f"`run`, 100 nodes, {many:,} secrets", ours, "A quarter as many", theirs, at_most=4)


def _project(folder, count):
    blocks = (f"db{n}: {{password: s{secrets.token_hex(12)}}}\n" for n in range(count))
    files = {
        "pyproject.toml": "[tool.keelway]\npackage_name = 'masked'",
        "src/masked/__init__.py": "",
        "src/masked/pipeline_registry.py": REGISTRY,
        "conf/base/parameters.yml": "first: 0",
        "conf/local/credentials.yml": "".join(blocks),
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
