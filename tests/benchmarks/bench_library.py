"""Pipelines, config and runners as a library. Times leave out the start of Python and imports."""

from pathlib import Path

from tests.benchmarks.harness import Row

WORK = Path(__file__).with_name("library_work.py")


def measure(bench):
    pythons = {
        "kedro": bench.kedro / "python",
        "hamilton": bench.peer("hamilton", "sf-hamilton") / "python",
    }
    scale = 10 if bench.quick else 1

    def compare(work, *contenders, memory=False, rounds=3):
        results = {}

        def cost(library, size):
            python = pythons.get(library, bench.python)
            env = {"HAMILTON_TELEMETRY_ENABLED": "false"}
            done = bench.run(python, WORK, work, library, size // scale, env=env)
            seconds, result = done.output.split()[-2:]
            assert results.setdefault(size, result) == result
            return done.peak_mib if memory else float(seconds)

        return bench.in_turns(*(lambda c=c: cost(*c) for c in contenders), rounds=rounds)

    ours, theirs = compare("run", ("keelway", 1000), ("kedro", 1000))
    yield Row("Library run of 1,000 nodes", ours, "Kedro", theirs, at_least=100)
    ours, theirs = compare("build_and_run", ("keelway", 10_000), ("hamilton", 10_000))
    yield Row("Library build and run of 10,000 nodes", ours, "Hamilton", theirs, at_least=1)
    ours, theirs = compare("add_up", ("keelway", 10_000), ("kedro", 10_000))
    yield Row("`sum` of 100 pipelines, 10,000 nodes", ours, "Kedro", theirs, at_least=30)
    ours, theirs = compare("load_catalog", ("keelway", 10_000), ("libyaml", 10_000))
    yield Row("Loading 10,000 catalog entries", ours, "libyaml alone", theirs, at_most=1.5)
    for what, unit in (("time", "s"), ("peak memory", "MiB")):
        sizes = ("keelway", 100_000), ("keelway", 10_000)
        ours, theirs = compare("build_and_run", *sizes, memory=unit == "MiB", rounds=10)
        yield Row(f"100,000 nodes, {what}", ours, "10,000 nodes", theirs, unit, at_most=12)
