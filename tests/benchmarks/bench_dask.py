"""What a node costs under DaskRunner, beside a plain future."""

from pathlib import Path

from tests.benchmarks.harness import Row

WORK = Path(__file__).with_name("dask_work.py")


def measure(bench):
    # Apart from the other benchmarks, since Pandera imports Dask wherever it is installed.
    python = bench.peer("dask", "--editable", f"{WORK.parents[2]}[dask]") / "python"
    size = 20 if bench.quick else 500
    for shape, words, most in (("chain", "in a chain", 1.5), ("fan", "side by side", 2.5)):
        figures = bench.run(python, WORK, shape, size).output.partition("least:")[2]
        ours, theirs = map(float, figures.split()[:2])
        work = f"Dask: each of {size} nodes {words}"
        yield Row(work, ours, "plain futures", theirs, "ms", at_most=most)
