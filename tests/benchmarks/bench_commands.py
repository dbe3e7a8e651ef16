"""The command line, on projects that `kedro new` made and that both programs run unmodified."""

import shutil

from tests.benchmarks.harness import Row

REGISTRY = """
from kedro.pipeline import Pipeline, node

def step(x):
    return x + 1

def register_pipelines():
    names = ["first", *(f"d{{n}}" for n in range(1, {nodes})), "last"]
    steps = [node(step, a, b, name=f"to_{{b}}") for a, b in zip(names, names[1:])]
    return {{"__default__": Pipeline(steps)}}
"""


def measure(bench):
    kedro = bench.kedro / "kedro"
    programs = (bench.keelway, kedro)
    ours, theirs = bench.in_turns(
        *(lambda p=p: bench.run(p, "--help").seconds for p in programs), rounds=10
    )
    yield Row("`--help`", ours, "Kedro", theirs, at_least=5)

    empty = bench.kedro_project("chain")
    cases = [
        ("`run`, 1 node", 1, 0, (), 4),
        ("`run`, 1,000-node chain", 1000, 0, (), 15),
        ("`run`, 1,500 catalog entries", 1, 1500, (), 4),
        ("`run`, 100-node chain, ParallelRunner", 100, 0, ("--runner", "ParallelRunner"), 8),
    ]
    for work, nodes, entries, flags, target in cases:
        nodes = min(nodes, 10) if bench.quick else nodes
        project = shutil.copytree(empty, bench.folder / work[7:])
        _fill(project, nodes, entries)

        def run(program, project=project, nodes=nodes, flags=flags):
            seconds = bench.run(program, "run", *flags, cwd=project).seconds
            assert (project / "last.json").read_text() == str(nodes)
            (project / "last.json").unlink()
            return seconds

        ours, theirs = bench.in_turns(*(lambda p=p: run(p) for p in programs))
        yield Row(work, ours, "Kedro", theirs, at_least=target)

    for_kedro = bench.folder / cases[0][0][7:]
    native = _as_native(shutil.copytree(for_kedro, bench.folder / "native"))
    ours, theirs = bench.in_turns(
        lambda: bench.run(bench.keelway, "run", cwd=native).seconds,
        lambda: bench.run(kedro, "run", cwd=for_kedro).seconds,
        rounds=10,
    )
    assert (native / "last.json").read_text() == (for_kedro / "last.json").read_text()
    yield Row("`run`, 1 node, as a native project", ours, "Kedro", theirs, at_least=8)


def _as_native(project):
    (project / "pyproject.toml").write_text("[tool.keelway]\npackage_name = 'chain'")
    (project / "src/chain/settings.py").unlink()
    registry = project / "src/chain/pipeline_registry.py"
    registry.write_text(registry.read_text().replace("kedro.pipeline", "keelway"))
    return project


def _fill(project, nodes, entries):
    names = ["first", "last", *(f"other_{n}" for n in range(entries))]
    catalog = "".join(
        f"{name}:\n  type: json.JSONDataset\n  filepath: {name}.json\n" for name in names
    )
    (project / "conf/base/catalog.yml").write_text(catalog)
    (project / "src/chain/pipeline_registry.py").write_text(REGISTRY.format(nodes=nodes))
    (project / "first.json").write_text("0")
