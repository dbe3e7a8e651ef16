"""A large value through a chain of nodes, in a project: from the command line and from Python."""

from tests.benchmarks.harness import Row

STEPS = """
import numpy

def make():
    values = numpy.ones(({megabytes} * 2**20 // 80, 10))
    return {made}

def same(data):
    return data

def total(data):
    return int(numpy.asarray(data).sum())
"""
REGISTRY = """
from keelway import Node, Pipeline
from large.steps import make, same, total

def register_pipelines():
    chain = [Node(same, f"d{n}", f"d{n + 1}") for n in range(5)]
    return {"__default__": Pipeline([Node(make, None, "d0"), *chain, Node(total, "d5", "total")])}
"""
PLAIN = """
import sys
sys.path.insert(0, "src")
from large.steps import make, same, total
print(total(same(same(same(same(same(make())))))), end="", file=open("total.json", "w"))
"""
SESSION = "from keelway import Session; Session.create().run()"
MADE = {"frame": "__import__('pandas').DataFrame(values, copy=False)", "array": "values"}


def measure(bench):
    totals, project = set(), bench.folder

    def peak(*command):
        cost = bench.run(*command)
        totals.add((project / "total.json").read_text())
        (project / "total.json").unlink()
        return cost.peak_mib

    for work, target in (("frame", 1.2), ("array", 2)):
        bench.write(
            {
                "pyproject.toml": "[tool.keelway]\npackage_name = 'large'",
                "conf/base/catalog.yml": "total: {type: json.JSONDataset, filepath: total.json}",
                "src/large/__init__.py": "",
                "src/large/pipeline_registry.py": REGISTRY,
                "src/large/steps.py": STEPS.format(
                    megabytes=50 if bench.quick else 500, made=MADE[work]
                ),
            }
        )
        command, session, plain = bench.in_turns(
            lambda: peak(bench.keelway, "run"),
            lambda: peak(bench.python, "-c", SESSION),
            lambda: peak(bench.python, "-c", PLAIN),
            rounds=2,
        )
        assert len(totals) == 1
        for way, ours in (("`keelway run`", command), ("`Session`", session)):
            label = f"A 500 MB {work} through 5 nodes under {way}, peak memory"
            yield Row(label, ours, "plain calls", plain, "MiB", at_most=target)
