"""POST /run on a project of one node, beside Kedro's server.

The output's path holds a parameter of the request, so a run that takes another's shows up as a
wrong output. Kedro runs requests in threads of one process, and Keelway forks for each.
"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.benchmarks.harness import QUIET, Row
from tests.services.programs import free_port, server

REGISTRY = """
from kedro.pipeline import Pipeline, node

def echo(name):
    return name

def register_pipelines():
    return {"__default__": Pipeline([node(echo, "params:name", "result", name="write")])}
"""
CATALOG = "result:\n  type: text.TextDataset\n  filepath: out/${runtime_params:name,none}.txt\n"


def measure(bench):
    project = bench.kedro_project("served")
    (project / "src/served/pipeline_registry.py").write_text(REGISTRY)
    (project / "conf/base/catalog.yml").write_text(CATALOG)
    count = 16 if bench.quick else 200
    results = {"keelway": [], "kedro": []}
    for turn in range(1 if bench.quick else 3):
        for program in (bench.keelway, bench.kedro / "kedro"):
            results[program.name].append(_serve(program, project, f"{program.name}{turn}", count))
    (ours, theirs) = ([min(it) for it in zip(*rows, strict=True)] for rows in results.values())
    wrong = {name: sum(row[2] for row in rows) for name, rows in results.items()}
    assert wrong["keelway"] == 0

    yield Row(
        "Server: one request, median", ours[0] * 1000, "Kedro", theirs[0] * 1000, "ms", at_most=1
    )
    kedro = f"Kedro, with {wrong['kedro']} of {count * len(results['kedro'])} outputs wrong"
    yield Row(f"Server: {count} requests, 8 at a time", ours[1], kedro, theirs[1])


def _serve(program, project, prefix, count):
    """The median of requests in turn, the time of a burst, and the burst's wrong outputs."""
    port = free_port()
    command = [program, "server", "start", "--host", "127.0.0.1", "--port", port]
    command += ["--no-auth"] if program.name == "keelway" else []
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300, trust_env=False)

    def ask(name):
        started = time.perf_counter()
        client.post("/run", json={"params": {"name": name}}).raise_for_status()
        return time.perf_counter() - started

    names = [f"{prefix}-{number}" for number in range(count)]
    with server(command, port, project / "log", env=QUIET, cwd=project), client:
        median = statistics.median(ask(f"{prefix}-alone") for _ in range(max(count // 4, 20)))
        assert (project / f"out/{prefix}-alone.txt").exists()
        started = time.perf_counter()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(ask, names))
        burst = time.perf_counter() - started
    outputs = {name: project / f"out/{name}.txt" for name in names}
    wrong = sum(not path.exists() or path.read_text() != name for name, path in outputs.items())
    return median, burst, wrong
