import os

import pytest

OLD = [f"2020-01-0{day}T08.00.00.000Z" for day in (1, 2, 3)]


@pytest.fixture
def versions(demo):
    demo.append("conf/base/catalog.yml", "  versioned: true\n")
    demo.write({f"data/report.json/{version}/report.json": "1" for version in [*OLD, "golden"]})
    return lambda: sorted(path.parent.name for path in demo.root.glob("data/report.json/*/*.json"))


def test_versions_are_listed_newest_first(demo, versions):
    os.utime(demo.root / "data/report.json/golden/report.json", (0, 0))
    assert demo("catalog", "versions").stdout.split()[3::2] == [*OLD[::-1], "golden"]


def test_a_version_that_a_link_or_another_entry_leads_to_stays(demo, versions):
    (demo.root / "data/report.json/best").symlink_to(OLD[0])
    entry = f"{{type: json.JSONDataset, filepath: data/report.json/{OLD[1]}/report.json}}"
    demo.append("conf/base/catalog.yml", f"baseline: {entry}\n")
    assert "removed: 0" in demo("catalog", "prune", "--keep", "1").stdout


def test_a_dry_run_removes_nothing_and_keep_leaves_the_newest(demo, versions):
    assert (
        f"Would remove report {OLD[0]}"
        in demo("catalog", "prune", "--keep", "2", "--dry-run").stdout
    )
    assert len(versions()) == 4
    demo("catalog", "prune", "--keep", "2")
    assert versions() == [*OLD[1:], "golden"]
    assert not (demo.root / "data/report.json" / OLD[0]).exists()


def test_the_newest_version_and_all_that_is_no_version_stay(demo, versions):
    demo.write({f"data/report.json/{OLD[0]}/notes.txt": "mine"})
    demo("catalog", "prune", "--older-than", "9999w")
    assert len(versions()) == 4
    demo("catalog", "prune", "--older-than", "30d")
    assert versions() == [OLD[2], "golden"]
    assert (demo.root / "data/report.json" / OLD[0] / "notes.txt").read_text() == "mine"


def test_a_dataset_that_the_project_only_reads_is_pruned_only_by_name(demo):
    demo.edit("conf/base/catalog.yml", "data/raw.json", "data/feed.json, versioned: true")
    demo.write({f"data/feed.json/{version}/feed.json": "1" for version in OLD})
    assert "removed: 0" in demo("catalog", "prune", "--keep", "1").stdout
    assert "removed: 2" in demo("catalog", "prune", "raw", "--keep", "1").stdout


def test_versions_on_s3(demo, s3):
    demo.edit("conf/base/catalog.yml", "data/report.json", f"{s3.url}/r.json\n  versioned: true")
    s3.fs.pipe({f"{s3.bucket}/r.json/{version}/r.json": b"1" for version in OLD})
    demo("catalog", "prune", "--keep", "1")
    assert s3.fs.find(s3.bucket) == [f"{s3.bucket}/r.json/{OLD[2]}/r.json"]


@pytest.mark.parametrize(
    "flags", [[], ["--keep", "0"], ["--older-than", "30"], ["raw", "--keep", "1"]]
)
def test_an_unclear_request_removes_nothing(demo, versions, flags):
    assert demo("catalog", "prune", *flags, status=None).returncode in (1, 2)
    assert len(versions()) == 4
