"""Runs that are killed at seeded moments, or that run out of disk.

KEELWAY_TEST_KILLS sets the number of kills for each runner and storage.
"""

import json
import os
import random
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import fsspec
import pytest

from tests.framework.running.projects import Demo

KILLS = int(os.environ.get("KEELWAY_TEST_KILLS", "2"))
STORED = ("a", "b", "c", "d", "e")
REGISTRY = """
    from pathlib import Path

    from keelway import Pipeline, node


    def start(base):
        Path("started").touch()
        return [base + n for n in range(60_000)]


    def mix(*lists):
        return [sum(values) * 3 % 1_000_003 for values in zip(*lists)]


    def split(values):
        return mix(values), mix(values[::-1])


    def register_pipelines():
        return {"__default__": Pipeline([
            node(start, "params:alpha", "a"),
            node(mix, "a", "in_memory"),
            node(split, "a", ["b", "also_in_memory"]),
            node(mix, ["in_memory", "b"], "c"),
            node(mix, ["in_memory", "also_in_memory"], "d"),
            node(mix, ["c", "d"], "e"),
        ])}
    """


def project_on(root, tmp_path, keelway, write_files):
    demo = Demo(tmp_path / "demo", keelway, write_files)
    entries = {
        name: {
            "type": "json.JSONDataset",
            "filepath": f"{root}/{name}.json",
            "versioned": name == "b",
        }
        for name in STORED
    }
    demo.write(
        {"src/demo/pipeline_registry.py": REGISTRY, "conf/base/catalog.yml": json.dumps(entries)}
    )
    return demo


def read_all(storage, root):
    """What a reader finds. Part of a file would not parse."""
    paths = {name: f"{root}/{name}.json" for name in STORED}
    paths["b"] = max(storage.glob(f"{root}/b.json/*/b.json"))
    return {name: json.loads(storage.cat_file(path)) for name, path in paths.items()}


@contextmanager
def reading_all_the_while(storage, root):
    done, failures = threading.Event(), []

    def read():
        while not done.wait(0.02):
            try:
                read_all(storage, root)
            except Exception as error:
                failures.append(error)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join()
    assert not failures


def expected(base):
    def mix(*lists):
        return [sum(values) * 3 % 1_000_003 for values in zip(*lists, strict=True)]

    a = [base + n for n in range(60_000)]
    c, d = mix(mix(a), mix(a)), mix(mix(a), mix(a[::-1]))
    return {"a": a, "b": mix(a), "c": c, "d": d, "e": mix(c, d)}


@pytest.mark.parametrize("runner", ["SequentialRunner", "ThreadRunner", "ParallelRunner"])
@pytest.mark.parametrize("place", ["local", "s3"])
def test_a_killed_run_resumes_to_a_clean_runs_outputs(
    request, tmp_path, keelway, write_files, runner, place
):
    bucket = request.getfixturevalue("s3") if place == "s3" else None
    storage, root = (
        (bucket.fs, bucket.url) if bucket else (fsspec.filesystem("file"), tmp_path / "out")
    )
    demo = project_on(root, tmp_path, keelway, write_files)
    demo("run", "--runner", runner)
    assert read_all(storage, root) == expected(1)
    nodes = json.loads(demo("runs", "show", "--json").stdout)["nodes"]
    longest = sum(node["seconds"] for node in nodes)
    draw, base, killed = random.Random(f"{runner} {place}"), 1, 0
    while killed < KILLS:
        base += 1
        (demo.root / "started").unlink()
        with reading_all_the_while(storage, root):
            process = demo.start("--runner", runner, "--params", f"alpha={base}", until="started")
            time.sleep(draw.uniform(0, longest))
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
            read_all(storage, root)
            # A kill that came after the last save does not count.
            killed += "Running" in demo("run", "--resume").stdout
        assert read_all(storage, root) == expected(base)
    assert len(storage.glob(f"{root}/b.json/*/b.json")) == base


@pytest.fixture
def small_disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]).returncode:
        pytest.skip("mounting a file system takes root")
    yield folder
    subprocess.run(["umount", folder], check=True)


def test_a_full_disk_loses_no_earlier_data(small_disk, tmp_path, keelway, write_files):
    demo = project_on(small_disk, tmp_path, keelway, write_files)
    env = {"KEELWAY_STATE_DIR": small_disk / "state"}
    demo("run", env=env)
    before = sorted(small_disk.rglob("*.json"))
    space = os.statvfs(small_disk)
    (small_disk / "filler").write_bytes(bytes(space.f_bavail * space.f_bsize - 200_000))
    assert "No space left" in demo("run", "--params", "alpha=2", env=env, status=1).stderr
    assert read_all(fsspec.filesystem("file"), small_disk) == expected(1)
    assert sorted(small_disk.rglob("*.json")) == before
    assert not list(small_disk.rglob(".keelway*"))
    (small_disk / "filler").unlink()
    demo("run", "--resume", env=env)
    assert read_all(fsspec.filesystem("file"), small_disk) == expected(2)


def test_a_read_only_project_runs_with_a_warning(small_disk, tmp_path, keelway, write_files):
    demo = project_on(tmp_path / "out", small_disk, keelway, write_files)
    demo.edit("src/demo/pipeline_registry.py", 'Path("started").touch()', "")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert "Warning: The run history" in demo("run").stderr
    assert read_all(fsspec.filesystem("file"), tmp_path / "out") == expected(1)
