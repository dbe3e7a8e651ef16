"""Where config files are: a folder, an archive, or any fsspec URL."""

# fsspec and the archive modules are imported late, since most config is a local folder.
import os
import posixpath
from collections.abc import Iterator
from typing import IO, Protocol

from keelway.config.errors import ConfigError, MissingConfigException
from keelway.config.reader import check_size

SUFFIXES = (".yml", ".yaml", ".json")
LARGEST_ARCHIVE_MB = 256
MOST_FILES = 50_000
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


class Source(Protocol):
    """Paths are relative to the source, with forward slashes."""

    def has_folder(self, folder: str) -> bool: ...

    def files_under(self, folder: str) -> list[str]: ...

    def read(self, path: str) -> bytes: ...


def open_source(location: str, base_env: str) -> Source:
    is_remote = "://" in location and not location.startswith("file://")
    location = location.removeprefix("file://")
    try:
        if location.lower().endswith(_ARCHIVES) and not os.path.isdir(location):
            with _open_remote(location) if is_remote else open(location, "rb") as archive:
                return Snapshot(_without_top_folder(_unpacked(archive, location), base_env))
        return Snapshot(_downloaded(location)) if is_remote else Folder(location)
    except ConfigError:
        raise
    # Each archive format and each storage library has exceptions of its own.
    except Exception as error:
        raise MissingConfigException(
            f"The config source {location} cannot be read ({type(error).__name__}: {error}). "
            "Check --conf-source, and that your environment gives access to it."
        ) from error


class Folder:
    def __init__(self, root: str) -> None:
        self._root = root

    def has_folder(self, folder: str) -> bool:
        return os.path.isdir(os.path.join(self._root, folder))

    def files_under(self, folder: str) -> list[str]:
        found = []
        pending: list[tuple[str, tuple[str, ...]]] = [(folder, ())] * self.has_folder(folder)
        while pending:
            current, parents = pending.pop()
            real = os.path.realpath(os.path.join(self._root, current))
            for entry in () if real in parents else self._entries(real):
                path = posixpath.join(current, entry.name)
                if os.path.isdir(entry):
                    pending.append((path, (*parents, real)))
                else:
                    found.append(path)
            _check_count(len(found) + len(pending), self._root)
        return found

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(folder))
        except OSError as error:
            raise ConfigError(f"{folder} cannot be listed: {error.strerror}.") from None

    def read(self, path: str) -> bytes:
        full = os.path.join(self._root, path)
        try:
            check_size(os.path.getsize(full), full)
            with open(full, "rb") as file:
                return file.read()
        except OSError as error:
            raise ConfigError(f"{full} cannot be read: {error.strerror}.") from None


class Snapshot:
    """Files held in memory. Nothing is extracted, so no name in an archive can lead anywhere."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self._files = files

    def has_folder(self, folder: str) -> bool:
        return bool(self.files_under(folder))

    def files_under(self, folder: str) -> list[str]:
        return [path for path in self._files if not folder or path.startswith(f"{folder}/")]

    def read(self, path: str) -> bytes:
        return self._files[path]


def _open_remote(url: str) -> IO[bytes]:
    import fsspec

    file: IO[bytes] = fsspec.open(url).open()
    return file


def _downloaded(url: str) -> dict[str, bytes]:
    import fsspec

    filesystem, root = fsspec.url_to_fs(url, skip_instance_cache=True)
    listing = filesystem.find(root, detail=True)
    _check_count(len(listing), url)
    files = {}
    for path, details in listing.items():
        name = path.removeprefix(root).lstrip("/")
        files[name] = b""
        if name.lower().endswith(SUFFIXES):
            check_size(details.get("size") or 0, f"{url}/{name}")
            files[name] = filesystem.cat_file(path)
    return files


def _unpacked(archive: IO[bytes], location: str) -> dict[str, bytes]:
    files, total = {}, 0
    members = _zip_members if location.lower().endswith(".zip") else _tar_members
    for count, (name, size, content) in enumerate(members(archive)):
        total += size
        _check_count(count, location)
        if total > LARGEST_ARCHIVE_MB << 20:
            raise ConfigError(
                f"{location} unpacks to more than {LARGEST_ARCHIVE_MB} MB. Leave the data out."
            )
        path = posixpath.normpath(name.replace("\\", "/"))
        if path.startswith(("/", "../")):
            raise ConfigError(f"{location} has a file outside its own folder: '{name}'.")
        if content and not path.startswith("__MACOSX/"):
            files[path] = content.read(size) if path.lower().endswith(SUFFIXES) else b""
    return files


def _zip_members(archive: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    import zipfile

    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            with opened.open(member) as content:
                yield member.filename, member.file_size, None if member.is_dir() else content


def _tar_members(archive: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    import tarfile

    with tarfile.open(fileobj=archive) as opened:
        for member in opened:
            yield member.name, member.size, opened.extractfile(member)


def _without_top_folder(files: dict[str, bytes], base_env: str) -> dict[str, bytes]:
    """An archive may hold `conf/base/…` or `base/…`."""
    tops = {path.partition("/")[0] for path in files if not path.startswith(".")}
    if len(tops) != 1 or base_env in tops or tops & files.keys():
        return files
    return {path.partition("/")[2]: content for path, content in files.items() if "/" in path}


def _check_count(count: int, location: str) -> None:
    if count > MOST_FILES:
        raise ConfigError(f"{location} has more than {MOST_FILES:,} files. Leave the data out.")
