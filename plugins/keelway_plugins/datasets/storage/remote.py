"""Files behind a URL, through fsspec."""

import io
import os
import posixpath
import shutil
from contextlib import suppress
from functools import partial
from typing import IO, Any

from keelway.errors import DatasetError
from keelway.io.paths import HTTP_PROTOCOLS
from keelway.masking import remember_secrets_in
from keelway.plugins import missing_extra
from keelway_plugins.datasets.storage.drafts import Draft, draft_name, is_draft
from keelway_plugins.datasets.storage.local import remove_abandoned_drafts

_S3 = ("s3", "s3a")
# These show an object only once its upload is complete, and have no cheap rename.
_OBJECT_STORES = (*_S3, "gs", "gcs", "abfs", "abfss", "az", "oci", "oss")
_CONTENT_STAMPS = ("ETag", "etag", "md5Hash", "crc32c", "sha")
_TIME_STAMPS = ("mtime", "last_modified", "LastModified", "modificationTime", "modify", "created")
_BLOCK = 8 << 20


class RemoteStorage:
    def __init__(self, location: str, options: dict[str, Any]) -> None:
        from fsspec import get_filesystem_class

        remember_secrets_in([location, options])
        # In `simplecache::s3://bucket/key`, the path is that of the first link that has one.
        url = next(link for link in location.split("::") if "://" in link)
        scheme, _, rest = url.partition("://")
        self.protocol = "s3" if scheme.lower() == "s3n" else scheme.lower()
        self._is_chained = url != location
        self._location = location if self._is_chained else f"{self.protocol}://{rest}"
        self._options = options
        try:
            filesystem_class = get_filesystem_class(self.protocol)
        except ImportError:
            if self.protocol in _S3:
                raise missing_extra("A file on S3", "s3") from None
            raise
        self.root: str = filesystem_class._strip_protocol(f"{self.protocol}://{rest}")

    @property
    def _is_object_store(self) -> bool:
        return self.protocol in _OBJECT_STORES and not self._is_chained

    @property
    def filesystem(self) -> Any:
        """Asked for each time: fsspec keeps the connection, and makes a new one after a fork."""
        from fsspec.core import url_to_fs

        # Other runs write here too, so a remembered listing would soon be wrong.
        if self._is_object_store:
            return url_to_fs(self._location, **{"use_listings_cache": False} | self._options)[0]
        filesystem = url_to_fs(self._location, **self._options)[0]
        filesystem.invalidate_cache()
        return filesystem

    def location_of(self, path: str) -> str:
        inner = path.removeprefix(self.root)
        return self._location.rstrip("/") + inner if inner else self._location

    def exists(self, path: str) -> bool:
        # fsspec's own `exists` answers no when the storage is down or refuses us.
        return self._kind(path) is not None

    def is_file(self, path: str) -> bool:
        return self._kind(path) == "file"

    def _kind(self, path: str) -> str | None:
        try:
            return str(self.filesystem.info(path)["type"])
        except (FileNotFoundError, NotADirectoryError):
            return None

    def glob(self, pattern: str) -> list[str]:
        return list(self.filesystem.glob(pattern))

    def files_under(self, path: str, **find_args: Any) -> list[str]:
        return sorted(self._listing(path, **find_args).keys() - {path})

    def _listing(self, path: str, **find_args: Any) -> dict[str, Any]:
        found = self.filesystem.find(path, **find_args | {"detail": True})
        # A console marks a folder with an empty object whose name ends in a slash.
        return {
            name: info
            for name, info in found.items()
            if not name.endswith("/") and not is_draft(posixpath.basename(name))
        }

    def remove(self, paths: list[str]) -> None:
        # One by one, since `rm` would read brackets and stars in a name as a pattern.
        for path in paths:
            self.filesystem.rm_file(path)

    def open(self, path: str, **open_args: Any) -> IO[bytes]:
        filesystem = self.filesystem
        # Parquet and Excel readers seek, which many web servers do not allow. And an archive,
        # which fsspec does not keep, is closed along with its files when we let go of it.
        if self.protocol in HTTP_PROTOCOLS or not filesystem.cachable:
            return io.BytesIO(filesystem.cat_file(path, **open_args))
        file: IO[bytes] = filesystem.open(path, "rb", **open_args)
        return file

    def fingerprint(self, path: str) -> str | None:
        from hashlib import sha256

        try:
            info = self.filesystem.info(path)
        except FileNotFoundError:
            return None
        files = {path: info} if info["type"] == "file" else self._listing(path)
        stamps = [(name[len(path) :], _stamp(files[name])) for name in sorted(files)]
        is_known = stamps and all(stamp for _, stamp in stamps)
        return sha256(repr(stamps).encode()).hexdigest()[:32] if is_known else None

    def draft(self, path: str, *, mode: str, **open_args: Any) -> Draft:
        from tempfile import gettempdir

        if self.protocol in HTTP_PROTOCOLS:
            raise DatasetError(f"'{path}' is served over {self.protocol}, which is read-only.")
        remove_abandoned_drafts(gettempdir())
        draft = os.path.join(gettempdir(), draft_name())
        # The folder for temporary files is shared with the machine's other users.
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL, 0o600))
        return Draft(path, draft, partial(self._publish, draft, path, mode, open_args), True)

    def _publish(self, draft: str, path: str, mode: str, open_args: dict[str, Any]) -> None:
        filesystem = self.filesystem
        if mode == "x" and self.protocol not in _S3:
            if self.exists(path):
                raise FileExistsError(f"Another run saved '{path}'.")
            mode = "w"
        if self._is_object_store:
            _upload(draft, filesystem.open(path, f"{mode}b", **open_args))
            return
        folder = posixpath.dirname(path)
        filesystem.makedirs(folder, exist_ok=True)
        if mode == "a":
            _upload(draft, filesystem.open(path, "ab", **open_args))
            return
        hidden = posixpath.join(folder, draft_name())
        try:
            _upload(draft, filesystem.open(hidden, "wb", **open_args))
            filesystem.mv(hidden, path)
        except BaseException:
            with suppress(Exception):
                filesystem.rm_file(hidden)
            raise


def _upload(draft: str, remote: Any) -> None:
    try:
        with open(draft, "rb") as source:
            shutil.copyfileobj(source, remote, _BLOCK)
    except BaseException:
        # Closing it, as `with` or the garbage collector would, publishes what has arrived.
        with suppress(Exception):
            remote.closed = True
        with suppress(Exception):
            remote.discard()
        raise
    remote.close()


def _stamp(info: dict[str, Any]) -> str | None:
    stamps = (info.get(key) for key in _CONTENT_STAMPS + _TIME_STAMPS)
    return next((f"{info.get('size')} {stamp}" for stamp in stamps if stamp), None)
