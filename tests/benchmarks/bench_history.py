"""A long run with its history in a PostgreSQL on this machine, beside the same with SQLite."""

from tests.benchmarks.harness import Row
from tests.services.postgresql_server import running_postgresql

REGISTRY = """
from keelway import Pipeline, node

def step(x=0):
    return x + 1

def register_pipelines():
    names = [None, *(f"d{{n}}" for n in range({nodes}))]
    steps = [node(step, a, b, name=f"to_{{b}}") for a, b in zip(names, names[1:])]
    return {{"__default__": Pipeline(steps)}}
"""
FILE = "d{0}: {{type: json.JSONDataset, filepath: data/d{0}.json}}\n"
MOST_MORE_SECONDS = 1


def measure(bench):
    nodes = 50 if bench.quick else 1000
    with running_postgresql() as server:
        for kept, stored in ("in memory", [nodes - 1]), ("in files", range(nodes)):
            project = f"history {kept}".replace(" ", "-")
            files = {
                "pyproject.toml": '[tool.keelway]\npackage_name = "chain"\n',
                "src/chain/__init__.py": "",
                "src/chain/pipeline_registry.py": REGISTRY.format(nodes=nodes),
                "conf/base/catalog.yml": "".join(map(FILE.format, stored)),
            }
            bench.write({f"{project}/{name}": text for name, text in files.items()})

            def seconds(address, folder=bench.folder / project):
                variables = {"KEELWAY_HISTORY": address}
                return bench.run(bench.keelway, "run", cwd=folder, env=variables).seconds

            shared, own = bench.in_turns(lambda: seconds(server.url), lambda: seconds(""))
            work = f"`run`, {nodes:,} nodes with data {kept}, history in PostgreSQL"
            yield Row(work, shared, "SQLite, and 1 s", own + MOST_MORE_SECONDS, at_most=1)
