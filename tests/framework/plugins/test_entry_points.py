import shutil
import sys
from importlib import metadata

import pytest

from keelway.plugins import entry_points

GROUP = "keelway.hooks"


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize(
    ("holder", "folder", "stating"),
    [
        ("site", "acme_hooks-1.2.dist-info", "METADATA"),
        ("site", "Acme.Hooks-1.2.DIST-INFO", "METADATA"),
        ("site", "acme_hooks-1.2-py3.10.egg-info", "PKG-INFO"),
        ("site", "acme_hooks.egg-info", "PKG-INFO"),
        ("acme_hooks-1.2-py3.10.egg", "EGG-INFO", "PKG-INFO"),
    ],
)
def test_the_scan_finds_what_importlib_finds(
    holder, folder, stating, is_zipped, tmp_path, write_files, monkeypatch
):
    files = {
        f"{folder}/{stating}": "Metadata-Version: 2.1\nName: acme-hooks\nVersion: 1.2\n",
        f"{folder}/entry_points.txt": f"[{GROUP}]\naudit = acme_hooks:audit\n",
    }
    place = tmp_path / holder
    if is_zipped:
        source = write_files(tmp_path / "source", files)
        shutil.move(shutil.make_archive(tmp_path / "packed", "zip", source), place)
    else:
        write_files(place, files)
    (tmp_path / "no-archive").write_text("text")
    others = [str(tmp_path / name) for name in ("no-archive", "missing")]
    monkeypatch.setattr(sys, "path", [str(place), *others, *sys.path])

    theirs = [
        (it.name, it.value, it.dist.name, it.dist.version)
        for it in metadata.entry_points(group=GROUP)
    ]
    assert ("audit", "acme_hooks:audit", "acme-hooks", "1.2") in theirs
    assert [entry[1:] for entry in entry_points(GROUP)] == theirs
