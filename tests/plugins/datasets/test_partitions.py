import pickle
from pathlib import Path

import pytest

from keelway.errors import DatasetError
from keelway.io import DataCatalog
from keelway.io.usage import Usage
from keelway.tenancy.errors import TenantError
from keelway.tenancy.guard import TenantGuard
from tests.plugins.datasets.places import Place

PARTITIONED = "partitions.PartitionedDataset"
TEXT = {"dataset": "text.TextDataset", "filename_suffix": ".txt"}


def partitioned(place, **settings):
    return place.dataset("partitions.PartitionedDataset", "p", **TEXT | settings)


def incremental(place, **settings):
    return place.dataset("partitions.IncrementalDataset", "p", **TEXT | settings)


def contents(dataset):
    return {name: load() for name, load in dataset.load().items()}


def test_partitions_are_files_that_load_on_demand(place):
    dataset = partitioned(place)
    assert not dataset.exists()
    dataset.save({"2026/01 [a]": "one", "b": lambda: "two"})
    place.write("p/notes.md", b"")
    assert place.files() == ["p/2026/01 [a].txt", "p/b.txt", "p/notes.md"]
    assert contents(dataset) == {"2026/01 [a]": "one", "b": "two"}
    assert pickle.loads(pickle.dumps(dataset.load()))["b"]() == "two"
    assert contents(partitioned(place, load_args={"maxdepth": 1})) == {"b": "two"}


def test_a_folder_without_partitions_is_an_error(place):
    place.write("p/.gitkeep", b"")
    with pytest.raises(DatasetError, match="No partitions found"):
        partitioned(place, filename_suffix="").load()


def test_overwrite_removes_what_the_save_did_not_write(place):
    partitioned(place).save({"a": "old", "gone/[b]": "old"})
    place.write("p2/a.txt", b"a neighbour")
    partitioned(place).save({"c": "old"})
    assert len(contents(partitioned(place))) == 3
    partitioned(place, overwrite=True).save({"a": "new"})
    assert place.files() == ["p/a.txt", "p2/a.txt"]
    assert contents(partitioned(place)) == {"a": "new"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_function_that_raises_loses_no_finished_partition_and_removes_none(place, overwrite):
    dataset = partitioned(place, overwrite=overwrite)
    dataset.save({"a": "old", "z": "old"})
    with pytest.raises(DatasetError, match="ZeroDivisionError"):
        dataset.save({"a": "new", "b": "new", "c": lambda: 1 / 0})
    assert contents(dataset) == {"a": "new", "b": "new", "z": "old"}
    assert place.files() == ["p/a.txt", "p/b.txt", "p/z.txt"]


@pytest.mark.parametrize("name", ["../escape", "a/../../escape", "..\\escape", "a::b", "/a", "./a"])
def test_a_name_cannot_leave_the_folder_or_take_anothers_file(disk, name):
    with pytest.raises(DatasetError, match=r"does not name a file inside|would be one file"):
        partitioned(disk).save({"a": "fine", name: "stray"})
    assert disk.files() == []


def test_versioned_partitions_load_their_newest(place):
    dataset = partitioned(place, dataset={"type": "text.TextDataset", "versioned": True})
    dataset.save({"a": "old", "b": "old"})
    dataset.save({"a": "new"})
    assert contents(dataset) == {"a": "new", "b": "old"}
    place.write("p/plain.txt", b"")
    with pytest.raises(DatasetError, match="is a plain file"):
        dataset.load()


def test_mistakes_in_the_inner_entry_show_when_it_is_built(disk):
    with pytest.raises(DatasetError, match="Did you mean 'save_args'"):
        partitioned(disk, dataset={"type": "json.JSONDataset", "save_arg": {}})
    with pytest.raises(DatasetError, match=r"'validator' .*Move it up"):
        partitioned(disk, dataset={"type": "json.JSONDataset", "validator": "a.b"})


def test_the_fingerprint_follows_names_and_contents(place):
    dataset, seen = partitioned(place, overwrite=True), {None}
    for data in ({"a": "1"}, {"a": "2"}, {"b": "2"}, {"b": "2", "c": ""}):
        dataset.save(data)
        assert dataset._fingerprint() not in seen
        seen.add(dataset._fingerprint())


def test_only_partitions_after_the_checkpoint_load(place):
    place.write("p/.gitkeep", b"")
    assert incremental(place).load() == {}
    first = incremental(place, filename_suffix="")
    first.save({"a": "1", "b": "2"})
    assert first.load() == {"a": "1", "b": "2"}
    first.confirm()
    place.write("p/c", b"3")
    assert place.read("p/CHECKPOINT") == b"b"
    assert first.load() == {"a": "1", "b": "2"}
    first.release()
    assert first.load() == {"c": "3"}
    assert list(incremental(place, filename_suffix="", checkpoint="").load()) == ["a", "b", "c"]


def test_a_file_that_arrives_after_the_load_is_not_confirmed(disk):
    dataset = incremental(disk)
    disk.write("p/a.txt", b"1")
    dataset.load()
    dataset.release()
    disk.write("p/b.txt", b"2")
    dataset.confirm()
    assert incremental(disk).load() == {"b": "2"}


def test_the_checkpoint_is_the_last_by_the_comparison_in_use(disk):
    incremental(disk).save({"a": "1", "a-b": "2", "b": "3"})
    backwards = {"comparison_func": "operator.lt", "filepath": f"{disk.root}/mark"}
    dataset = incremental(disk, checkpoint=backwards | {"force_checkpoint": "b"})
    assert set(dataset.load()) == {"a", "a-b"}
    dataset.confirm()
    assert disk.read("mark") == b"a"
    assert incremental(disk, checkpoint=backwards).load() == {}


def read_and_confirm(place, **settings):
    dataset = incremental(place, **settings)
    names = list(dataset.load())
    dataset.confirm()
    return names


def test_a_file_that_arrives_behind_the_checkpoint_is_read_once(place):
    place.write("p/c.txt", b"")
    assert read_and_confirm(place) == ["c"]
    place.write("p/a.txt", b"")
    assert (read_and_confirm(place), read_and_confirm(place)) == (["a"], [])
    assert place.read("p/CHECKPOINT") == b"c"


def test_files_behind_a_checkpoint_that_kedro_or_a_person_moved_count_as_read(disk):
    for name, content in {"a.txt": b"", "c.txt": b"", "CHECKPOINT": b"c\n"}.items():
        disk.write(f"p/{name}", content)
    assert read_and_confirm(disk) == []
    for name, content in {"b.txt": b"", "d.txt": b"", "e.txt": b"", "CHECKPOINT": b"e"}.items():
        disk.write(f"p/{name}", content)
    assert read_and_confirm(disk) == ["b"]
    disk.write("p/CHECKPOINT", b"c")
    assert read_and_confirm(disk) == ["d", "e"]
    Path(disk.root, "p/CHECKPOINT").unlink()
    assert read_and_confirm(disk) == list("abcde")


def test_confirm_covers_what_was_loaded_or_pinned_and_no_more(disk):
    incremental(disk).save({"b": "2", "d": "4"})
    incremental(disk).confirm()
    first = incremental(disk)
    assert first._loaded_keys() is None
    first.load()
    incremental(disk).save({"a": "1", "c": "3", "e": "5"})
    for expected in (["a", "c", "e"], []):
        resumed = incremental(disk)
        resumed._pin_keys(first._loaded_keys())
        assert resumed.load() == {"b": "2", "d": "4"}
        resumed.confirm()
        assert read_and_confirm(disk) == expected
    assert disk.read("p/CHECKPOINT") == b"e"


def test_a_missing_incremental_folder_stops_unless_a_node_fills_it(disk):
    dataset = incremental(disk)
    for action in (
        dataset.load,
        lambda: dataset._prepare_for_usage(Usage("p", is_read=True, in_run=True)),
    ):
        with pytest.raises(DatasetError, match="There is no folder"):
            action()
    dataset._prepare_for_usage(Usage("p", is_read=True, is_written=True, in_run=True))
    assert dataset.load() == {}


def test_hidden_files_are_no_partitions_and_letter_case_does_not_count(place):
    for name in (".ipynb_checkpoints/a-checkpoint.txt", "._a.txt", "~$a.txt", "a.txt", "B.TXT"):
        place.write(f"p/{name}", name.encode())
    assert contents(partitioned(place)) == {"B": "B.TXT", "a": "a.txt"}
    with pytest.raises(DatasetError, match="hidden file"):
        partitioned(place).save({".a": "lost"})


def test_a_linked_folder_is_read_once_and_never_cleared(disk):
    for name in ("p/2026/a.txt", "elsewhere/b.txt"):
        disk.write(name, b"old")
    for link, target in {"linked": "../elsewhere", "latest": "2026", "up": ".."}.items():
        Path(disk.root, "p", link).symlink_to(target)
    assert list(partitioned(disk).load()) == ["2026/a", "linked/b"]
    partitioned(disk, overwrite=True).save({"c": "new"})
    assert contents(partitioned(disk)) == {"c": "new", "linked/b": "old"}


def test_overwrite_removes_only_partitions(place):
    others = [".hidden/a.txt", "CHECKPOINT", "deep/a.txt", "notes.md"]
    for name in (*others, "old.txt"):
        place.write(f"p/{name}", b"")
    partitioned(place, overwrite=True, load_args={"maxdepth": 1}).save({"z": "new"})
    assert place.files() == [f"p/{name}" for name in (*others, "z.txt")]


@pytest.mark.parametrize("in_run", [True, False])
@pytest.mark.parametrize(
    ("path", "holds"),
    [(".", "project"), ("..", "the project"), ("src", "own files"), ("data", "data of 'raw'")],
)
def test_overwrite_stops_in_a_folder_that_holds_more(tmp_path, write_files, path, holds, in_run):
    files = dict.fromkeys(["pyproject.toml", "src/a.txt", "data/raw/a.txt"], "precious")
    write_files(project := tmp_path / "project", files)
    dataset = Place(f"{project}").dataset(PARTITIONED, path, overwrite=True, **TEXT)
    others = {"raw": [f"{project}/data/raw/a.txt"]}
    usage = Usage("p", False, True, project, lambda: others, in_run=in_run)
    if not in_run:
        dataset._prepare_for_usage(usage)
    with pytest.raises(DatasetError, match=f"holds .*{holds}"):
        dataset._prepare_for_usage(usage) if in_run else dataset.save({"a": "new"})
    assert {(project / name).read_text() for name in files} == {"precious"}


def test_overwrite_knows_a_project_without_being_told_and_shares_its_own_path(disk):
    disk.write("p/a.txt", b"old")
    dataset, folder = partitioned(disk, overwrite=True), f"{disk.root}/p"
    others = {"feed": [f"{folder}/", f"{folder}/CHECKPOINT"], "all": [f"{folder}/*.txt"]}
    dataset._prepare_for_usage(
        Usage("p", is_written=True, other_locations=lambda: others, in_run=True)
    )
    dataset.save({"b": "new"})
    disk.write("p/.git/HEAD", b"")
    with pytest.raises(DatasetError, match="holds a project"):
        dataset.save({"c": "new"})
    assert list(dataset.load()) == ["b"]


def test_the_tenant_guard_sees_each_partition_and_the_checkpoint(tmp_path, write_files):
    write_files(tmp_path, {"ours/p/a.txt": "1", "shared/p/a.txt": "1", "theirs/a.txt": "secret"})
    (tmp_path / "ours/p/linked").symlink_to(tmp_path / "theirs")
    catalog = DataCatalog.from_config(
        {
            "own": {"type": "partitions.PartitionedDataset", "path": tmp_path / "ours/p", **TEXT},
            "feed": {
                "type": "partitions.IncrementalDataset",
                "path": tmp_path / "shared/p",
                **TEXT,
            },
        }
    )
    catalog.guard = TenantGuard("acme", [f"{tmp_path}/ours"], [f"{tmp_path}/shared"], [])
    with pytest.raises(TenantError):
        catalog.save("own", {"a": "new", "linked/a": "new"})
    assert catalog.load("feed") == {"a": "1"}
    with pytest.raises(TenantError, match="read-only"):
        catalog.confirm("feed")
    assert (tmp_path / "ours/p/a.txt").read_text() == "1"
    assert (tmp_path / "theirs/a.txt").read_text() == "secret"
