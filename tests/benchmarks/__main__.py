"""Runs the benchmarks that are named, or all of them, and prints a Markdown table."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import Bench

known = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", help=", ".join(known))
parser.add_argument("--quick", action="store_true", help="small sizes, to see that they work")
arguments = parser.parse_args()

print("| Work | Keelway | Peer | Ratio | Target |\n|---|---|---|---|---|")
for name in arguments.names or known:
    with tempfile.TemporaryDirectory() as folder:
        module = import_module(f"tests.benchmarks.bench_{name}")
        for row in module.measure(Bench(folder, quick=arguments.quick)):
            print(row, flush=True)
