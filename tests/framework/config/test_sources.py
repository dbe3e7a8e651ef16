import io
import shutil
import tarfile
import zipfile

import pytest

from keelway import OmegaConfigLoader
from keelway.config import ConfigError, MissingConfigException

FILES = {"base/parameters.yml": "a: 1\nb: 1", "prod/parameters/more.yml": "b: 2"}


def load(source):
    return OmegaConfigLoader(source, env="prod", base_env="base")["parameters"]


@pytest.mark.parametrize("form", ["zip", "gztar"])
@pytest.mark.parametrize(("root", "top"), [("", "conf"), ("conf", ".")])
def test_an_archive_with_or_without_its_top_folder(tmp_path, write_files, form, root, top):
    write_files(tmp_path / "conf", FILES)
    archive = shutil.make_archive(tmp_path / "packed", form, tmp_path / root, top)
    assert load(archive) == {"a": 1, "b": 2}


def test_a_folder_or_an_archive_on_s3(tmp_path, write_files, s3):
    s3.fs.put(str(write_files(tmp_path / "conf", FILES)), f"{s3.bucket}/conf", recursive=True)
    s3.fs.put(
        shutil.make_archive(tmp_path / "c", "gztar", tmp_path, "conf"), f"{s3.bucket}/c.tar.gz"
    )
    assert load(f"{s3.url}/conf") == load(f"{s3.url}/c.tar.gz") == {"a": 1, "b": 2}


@pytest.mark.parametrize("name", ["../escaped.yml", "/tmp/escaped.yml", "conf/../../escaped.yml"])
def test_an_archive_cannot_reach_outside_its_folder(tmp_path, name):
    with tarfile.open(tmp_path / "conf.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    with pytest.raises(ConfigError, match="outside its own folder"):
        load(tmp_path / "conf.tar.gz")
    assert [path.name for path in tmp_path.iterdir()] == ["conf.tar.gz"]


def test_an_archive_that_unpacks_too_large_is_refused(tmp_path):
    with (
        zipfile.ZipFile(
            tmp_path / "conf.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("base/parameters.yml", "w") as member,
    ):
        for _ in range(257):
            member.write(bytes(1 << 20))
    with pytest.raises(ConfigError, match="more than 256 MB"):
        load(tmp_path / "conf.zip")


def test_a_damaged_archive_is_named(tmp_path):
    (tmp_path / "conf.zip").write_text("not a zip file")
    with pytest.raises(MissingConfigException, match=r"conf\.zip cannot be read"):
        load(tmp_path / "conf.zip")
