"""One piece of work in one library, in a process of its own. Prints its seconds and its result.

Run as `python library_work.py WORK LIBRARY SIZE`, in an environment that has the library.
"""

import logging
import sys
import time
from importlib import import_module
from types import ModuleType, SimpleNamespace


def step(x):
    return x + 1


def api_of(library):
    pipeline, io, runner = (
        import_module(f"{library}.{name}") for name in ("pipeline", "io", "runner")
    )
    logging.disable()
    return SimpleNamespace(
        chain=lambda func, start, stop: pipeline.Pipeline(
            [pipeline.node(func, f"d{n}", f"d{n + 1}", name=f"n{n}") for n in range(start, stop)]
        ),
        run=lambda chain, first: (
            runner.SequentialRunner()
            .run(chain, io.DataCatalog({"d0": io.MemoryDataset(first)}))
            .popitem()[1]
            .load()
        ),
    )


def run(library, size):
    api = api_of(library)
    chain = api.chain(step, 0, size)
    return lambda: api.run(chain, 0)


def build_and_run(library, size):
    if library != "hamilton":
        api = api_of(library)
        return lambda: api.run(api.chain(step, 0, size), 0)
    from hamilton import driver

    sys.setrecursionlimit(size * 10)
    module = sys.modules["steps"] = ModuleType("steps")
    source = (f"def d{n + 1}(d{n}: int) -> int:\n    return d{n} + 1\n" for n in range(size))
    exec("".join(source), vars(module))
    last = f"d{size}"
    return lambda: (
        driver.Builder().with_modules(module).build().execute([last], inputs={"d0": 0})[last]
    )


def add_up(library, size):
    api, each = api_of(library), size // 100
    parts = [api.chain(step, start, start + each) for start in range(0, size, each)]
    return lambda: len(sum(parts).nodes)


def load_catalog(library, size):
    import yaml

    text = "".join(
        f"d{n}:\n  type: pandas.CSVDataset\n  filepath: data/d{n}.csv\n" for n in range(size)
    )
    with open("catalog.yml", "w") as file:
        file.write(text)
    if library == "libyaml":
        return lambda: len(yaml.load(text.encode(), yaml.CSafeLoader))
    from keelway import DataCatalog, OmegaConfigLoader

    return lambda: len(DataCatalog.from_config(OmegaConfigLoader(".")["catalog"]))


if __name__ == "__main__":
    work = globals()[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
    started = time.perf_counter()
    result = work()
    print(time.perf_counter() - started, result)
