"""Writing the page of a large pipeline, beside writing its Mermaid text."""

from tests.benchmarks.harness import Row

# Each node also reads a dataset from far back, since long edges are the hardest to draw.
REGISTRY = """
from keelway import Node, Pipeline

def register_pipelines():
    return {{"__default__": Pipeline([
        Node(max, [f"d{{n}}", f"d{{n // 2}}"], f"d{{n + 1}}", namespace=f"part_{{n // 20}}")
        for n in range({nodes})
    ])}}
"""
CATALOG = '"d{n}": {type: json.JSONDataset, filepath: "data/{n}.json"}'


def measure(bench):
    nodes = 40 if bench.quick else 4000
    bench.write(
        {
            "pyproject.toml": "[tool.keelway]\npackage_name = 'large'",
            "src/large/__init__.py": "",
            "src/large/pipeline_registry.py": REGISTRY.format(nodes=nodes),
            "conf/base/catalog.yml": CATALOG,
            "data/0.json": "1",
        }
    )
    bench.run(bench.keelway, "run")

    def write(name):
        seconds = bench.run(bench.keelway, "graph", "--output", name).seconds
        assert f"d{nodes}" in (bench.folder / name).read_text("utf-8")
        return seconds

    page, text = bench.in_turns(lambda: write("graph.html"), lambda: write("graph.mmd"))
    yield Row(f"`graph` of {nodes:,} nodes, as a page", page, "as Mermaid", text, at_most=4)
