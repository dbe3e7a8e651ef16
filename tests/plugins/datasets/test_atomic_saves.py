import json
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from keelway.errors import DatasetError

V1, V2 = "2026-01-01T00.00.00.000Z", "2026-01-02T00.00.00.000Z"
FAILS_HALF_WAY = [*range(5000), object()]
plain_or_versioned = pytest.mark.parametrize("versioned", [False, True], ids=["plain", "versioned"])

# Kills itself while it writes or, on S3, once the first parts of its upload have arrived.
KILLED_SAVE = """
import json, os, signal, sys
from keelway.io import AbstractDataset

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

class Fatal:
    __reduce__ = die

for entry in json.loads(sys.argv[1]):
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    data = [b"x" * 6_000_000, Fatal()]
    if "credentials" in entry:
        import s3fs
        s3fs.S3File.commit, data = die, data[0]
        entry["fs_args"] = {"open_args_save": {"block_size": 5 << 20}}
    AbstractDataset.from_config("data", entry).save(data)
    os._exit(0)
"""


@plain_or_versioned
def test_a_save_that_raises_leaves_the_old_data(place, versioned):
    place.dataset("json.JSONDataset", "a.json", versioned=versioned).save(["old"])
    before = place.files()
    with pytest.raises(DatasetError, match="not JSON serializable"):
        place.dataset("json.JSONDataset", "a.json", versioned=versioned).save(FAILS_HALF_WAY)
    assert place.dataset("json.JSONDataset", "a.json", versioned=versioned).load() == ["old"]
    assert place.files() == before


@plain_or_versioned
def test_a_first_save_that_raises_leaves_nothing(place, versioned):
    dataset = place.dataset("json.JSONDataset", "new/a.json", versioned=versioned)
    with pytest.raises(DatasetError):
        dataset.save(FAILS_HALF_WAY)
    assert not dataset.exists()
    assert place.files() == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")
@pytest.mark.parametrize("where", ["disk", "bucket"])
def test_a_killed_save_is_never_latest_or_present(where, request, tmp_path):
    place, kind = request.getfixturevalue(where), "pickle.PickleDataset"
    cases = [("a", False), ("b", True), ("first", False), ("first-version", True)]
    for name, versioned in cases[:2]:
        place.dataset(kind, name, versioned=versioned).save("old")
    entries = [place.entry(kind, name, versioned=versioned) for name, versioned in cases]
    script = ("import s3fs" if where == "bucket" else "") + KILLED_SAVE

    killed = subprocess.check_output(
        [sys.executable, "-c", script, json.dumps(entries)],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        timeout=300,
    )

    assert list(map(int, killed.split())) == [-signal.SIGKILL] * 4
    assert where == "disk" or os.listdir(tmp_path) == []
    datasets = [place.dataset(kind, name, versioned=versioned) for name, versioned in cases]
    assert [dataset.load() for dataset in datasets[:2]] == ["old", "old"]
    assert [dataset.exists() for dataset in datasets[2:]] == [False, False]
    everything = place.dataset("partitions.PartitionedDataset", "", dataset=kind).load()
    assert [load() for load in everything.values()] == ["old", "old"]


@pytest.mark.parametrize("where", ["bucket", "memory"])
def test_an_interrupted_upload_is_not_published(where, request, monkeypatch):
    place = request.getfixturevalue(where)
    dataset = place.dataset("text.TextDataset", "a.txt")
    dataset.save("old")

    def interrupted(_):
        yield b"ne"
        raise KeyboardInterrupt

    monkeypatch.setattr("keelway_plugins.datasets.storage.drafts.NamelessFile.blocks", interrupted)
    with pytest.raises(KeyboardInterrupt):
        dataset.save("newer")
    assert (dataset.load(), place.files()) == ("old", ["a.txt"])


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="counts open files")
def test_partitions_that_wait_for_their_upload_share_one_open_file(memory):
    dataset = memory.dataset("partitions.PartitionedDataset", "parts", dataset="text.TextDataset")
    counts = []

    def part(number):
        counts.append(len(os.listdir("/dev/fd")))
        return str(number) * number

    dataset.save({f"{n:02}": lambda n=n: part(n) for n in range(40)})

    assert max(counts) - counts[0] < 5
    assert [load() for load in dataset.load().values()] == [str(n) * n for n in range(40)]


def test_readers_see_one_whole_save_while_several_write(disk):
    dataset = disk.dataset("text.TextDataset", "a.txt")
    dataset.save("a" * 200_000)

    def write_then_read(letter):
        dataset.save(letter * 200_000)
        return dataset.load()

    with ThreadPoolExecutor(4) as pool:
        assert all(it == it[0] * 200_000 for it in pool.map(write_then_read, "bcdefghijklmnopq"))


def test_versions_lie_where_kedro_keeps_them(place):
    for version in (V1, V2):
        place.dataset("text.TextDataset", "a.txt", None, version, versioned=True).save(version)
    assert place.files() == [f"a.txt/{V1}/a.txt", f"a.txt/{V2}/a.txt"]
    assert place.dataset("text.TextDataset", "a.txt", versioned=True).load() == V2
    assert place.dataset("text.TextDataset", "a.txt", V1, versioned=True).load() == V1


def test_of_two_runs_that_save_one_version_at_once_the_second_fails(place):
    def dataset():
        return place.dataset("pickle.PickleDataset", "a", None, V1, versioned=True)

    class Overtaken:
        def __reduce__(self):
            dataset().save("first")
            return str, ("second",)

    with pytest.raises(DatasetError):
        dataset().save(Overtaken())
    assert dataset().load() == "first"


def test_a_task_that_is_tried_again_replaces_its_own_version(place):
    dataset = place.dataset("text.TextDataset", "a", None, V1, versioned=True)
    dataset.save("first")
    dataset._replaces_version = True
    dataset.save("again")
    assert dataset.load() == "again"


def test_a_plain_file_where_versions_should_be_is_left_alone(place):
    place.write("a.txt", b"precious")
    with pytest.raises(DatasetError, match=r"plain file.*move it to '.*a\.txt/.*Z/a\.txt'"):
        place.dataset("text.TextDataset", "a.txt", versioned=True).save("new")
    assert (place.files(), place.read("a.txt")) == (["a.txt"], b"precious")


def test_versions_where_a_plain_file_should_be_are_pointed_out(disk):
    disk.dataset("text.TextDataset", "a.txt", versioned=True).save("old")
    plain = disk.dataset("text.TextDataset", "a.txt")
    for action in (plain.load, lambda: plain.save("new")):
        with pytest.raises(DatasetError, match="add 'versioned: true'"):
            action()


def test_a_save_keeps_links_and_permissions(disk, tmp_path):
    real, link = tmp_path / "real.txt", Path(disk.root, "link.txt")
    real.write_text("old")
    real.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(real)
    disk.dataset("text.TextDataset", "link.txt").save("new")
    assert link.is_symlink()
    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == ("new", 0o640)


def test_a_new_file_has_the_permissions_of_any_other(disk):
    disk.write("other", b"")
    disk.dataset("text.TextDataset", "a").save("new")
    assert Path(disk.root, "a").stat().st_mode == Path(disk.root, "other").stat().st_mode


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(disk):
    pipe = Path(disk.root, "pipe")
    pipe.parent.mkdir()
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    disk.dataset("text.TextDataset", "pipe").save("through")
    assert (os.read(reader, 100), pipe.is_fifo()) == (b"through", True)
    os.close(reader)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can give files")
def test_a_save_keeps_the_owner_and_its_draft_is_as_closed_as_the_file(disk):
    disk.write("a", b"old")
    path = Path(disk.root, "a")
    os.chown(path, 1234, 4321)
    path.chmod(0o600)
    seen = []

    def access(file):
        status = file.stat()
        return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)

    class Watcher:
        def __reduce__(self):
            seen.extend(map(access, path.parent.glob(".keelway-draft-*")))
            return str, ("new",)

    disk.dataset("pickle.PickleDataset", "a").save(Watcher())
    assert [*seen, access(path)] == [(1234, 4321, 0o600)] * 2


def test_only_drafts_of_long_dead_runs_are_cleared_away(disk):
    for name in (".keelway-draft-old", ".keelway-draft-live", "old"):
        disk.write(name, b"part")
        if name.endswith("old"):
            os.utime(Path(disk.root, name), (0, 0))
    disk.dataset("text.TextDataset", "a").save("new")
    assert disk.files() == [".keelway-draft-live", "a", "old"]
