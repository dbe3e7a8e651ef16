"""Asks a subprocess to import the pipelines, for what cannot be read from the syntax tree."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from keelway.errors import Position
from keelway.pipeline import Node, Pipeline
from keelway_policies.model.python.nodes import NodeFunction
from keelway_policies.model.python.pipelines import Pipelines
from keelway_policies.model.repository.files import Problem


def import_pipelines(root: Path, limit: float, static: Pipelines, registry: Position) -> Pipelines:
    """If the import fails, what was read statically still counts, and the failure is a problem."""
    answer = _ask_worker(root, limit)
    if "error" in answer:
        position = Position(*answer["position"]) if answer.get("position") else registry
        return Pipelines(static.registered, {Problem(position, answer["error"]): []})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        nodes = [_node(described, registry) for described in answer["nodes"]]
    found = Pipelines({n: Pipeline(nodes[i] for i in at) for n, at in answer["pipelines"].items()})
    # Without raise_errors, find_pipelines() leaves out a pipeline that fails to import.
    expected = {*static.registered, *(n for names in static.unresolved.values() for n in names)}
    if missing := sorted(expected - found.registered.keys()):
        found.unresolved[Problem(registry, "the registry left it out, as if its import failed")] = (
            missing
        )
    return found


def _node(described: dict[str, Any], registry: Position) -> Node:
    position = Position(*described["position"]) if described["position"] else registry
    defined = (it if isinstance(it, str) else Position(*it) for it in described["definitions"])
    function = NodeFunction(described["function"], position, described["input_types"], defined)
    options = {key: described[key] for key in ("name", "namespace", "tags", "confirms", "each")}
    return Node(function, described["inputs"], described["outputs"], **options)


def _ask_worker(root: Path, limit: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "pipelines.json")
        worker = subprocess.Popen(
            [sys.executable, "-B", "-m", "keelway_policies.model.python.deep_worker", root, answer],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            status = worker.wait(limit)
        except subprocess.TimeoutExpired:
            return {"error": f"importing them took more than {limit:g} s (see --timeout)"}
        finally:
            _end(worker)
        try:
            return dict(json.loads(answer.read_bytes()))
        except (OSError, ValueError):
            return {"error": f"importing them ended the process with status {status}"}


def _end(worker: "subprocess.Popen[bytes]") -> None:
    """With whatever the project's code started, such as a JVM."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)
    worker.kill()
    worker.wait()
