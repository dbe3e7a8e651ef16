import os
import time

import pytest

from keelway.io.usage import Usage

V1, V2, V3 = (f"2020-01-0{day}T00.00.00.000Z" for day in (1, 2, 3))


def versioned(place, save_version=None):
    return place.dataset("text.TextDataset", "a", None, save_version, versioned=True)


def test_a_named_version_is_the_newest_only_until_the_next_save(disk):
    for age, version in enumerate(["hotfix", V2, "backup", V1], 1):
        versioned(disk, version).save(version)
        os.utime(f"{disk.root}/a/{version}/a", (time.time() - age * 60,) * 2)
    assert versioned(disk).list_versions(full_path=False) == ["hotfix", V2, V1, "backup"]
    assert versioned(disk).load() == "hotfix"
    versioned(disk).save("now")
    assert versioned(disk).load() == "now"


def test_a_later_timestamp_wins_in_every_store(place):
    for version in ("backup", "hotfix", ".hidden"):
        place.write(f"a/{version}/a", version.encode())
    assert versioned(place).load() == "hotfix"
    versioned(place, V1).save(V1)
    assert versioned(place).load() == V1


@pytest.mark.parametrize(("in_run", "expected"), [(None, V2), (False, V2), (True, V1)])
def test_only_a_run_keeps_to_the_version_that_it_found(disk, in_run, expected):
    versioned(disk, V1).save(V1)
    dataset = versioned(disk)
    if in_run is not None:
        dataset._prepare_for_usage(Usage("a", in_run=in_run))
    assert dataset.load() == V1
    versioned(disk, V2).save(V2)
    assert dataset.load() == expected


@pytest.mark.parametrize(("in_run", "expected"), [(False, V3), (True, V2)])
def test_a_run_loads_its_own_save_and_a_notebook_the_newest(disk, in_run, expected):
    dataset = versioned(disk, V2)
    dataset._prepare_for_usage(Usage("a", in_run=in_run))
    dataset.save(V2)
    versioned(disk, V3).save(V3)
    assert dataset.load() == expected
