"""Finding and starting the real servers that these tests use."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

TOOLS = Path(os.environ.get("KEELWAY_TEST_TOOLS", Path(__file__).parents[2] / ".tools"))


def program(name, *, tool=None):
    """A program from `.tools/<tool>/bin` or PATH. Without it a test skips, and fails in CI."""
    found = shutil.which(name, path=TOOLS / (tool or name) / "bin")
    found = found or (tool is None and shutil.which(name))
    if not found:
        report = pytest.fail if os.environ.get("CI") else pytest.skip
        report(f"{name} is not installed; the scripts in .ci/install show how to get it")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def server(command, port, log, *, env=None, cwd=None):
    """Run a server until the block ends, entering once it listens on the port."""
    with open(log, "wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            env={**os.environ, **(env or {})},
            cwd=cwd,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + 180
        while not _listens(port):
            assert process.poll() is None, Path(log).read_text()
            assert time.monotonic() < deadline, Path(log).read_text()
            time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
