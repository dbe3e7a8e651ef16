"""Files behind a URL, through fsspec."""

# fsspec takes 30 ms to import, so it waits until a store is really opened.
import io
import posixpath
from contextlib import nullcontext, suppress
from hashlib import sha256
from typing import IO, Any

from keelway.errors import DatasetError
from keelway.io.paths import HTTP_PROTOCOLS
from keelway.masking import remember_secrets_in
from keelway.plugins import missing_extra
from keelway_plugins.datasets.storage.conditional_writes import UPDATES
from keelway_plugins.datasets.storage.drafts import Draft, NamelessFile, draft_name
from keelway_plugins.datasets.storage.open_uploads import ending_dead_uploads
from keelway_plugins.datasets.storage.ranges import Change

_S3 = ("s3", "s3a")
# These show an object only once its upload is complete, and have no cheap rename.
_OBJECT_STORES = (*_S3, "gs", "gcs", "abfs", "abfss", "az", "oci", "oss")
_CONTENT_STAMPS = ("ETag", "etag", "md5Hash", "crc32c", "sha")
_TIME_STAMPS = ("mtime", "last_modified", "LastModified", "modificationTime", "modify", "created")
_BUFFER_ARGUMENTS = ("block_size", "cache_type", "cache_options")
# S3 takes nothing smaller in parts.
_SMALLEST_IN_PARTS = 5 << 20


class RemoteStorage:
    #: The size that the latest fingerprint found, so that history needs no request of its own.
    seen_bytes: int | None = None

    def __init__(self, location: str, options: dict[str, Any]) -> None:
        from fsspec.core import strip_protocol

        remember_secrets_in([location, options])
        # In `simplecache::s3://bucket/key`, the path is that of the first link that has one.
        url = next(link for link in location.split("::") if "://" in link)
        scheme, _, rest = url.partition("://")
        self.protocol = "s3" if scheme.lower() == "s3n" else scheme.lower()
        self._is_chained = url != location
        self._location = location if self._is_chained else f"{self.protocol}://{rest}"
        self._options = options
        try:
            self.root: str = strip_protocol(f"{self.protocol}://{rest}")
        except ImportError:
            if self.protocol in _S3:
                raise missing_extra("A file on S3", "s3") from None
            raise

    @property
    def _is_object_store(self) -> bool:
        return self.protocol in _OBJECT_STORES and not self._is_chained

    @property
    def can_append(self) -> bool:
        """Whether the store can keep two writers apart."""
        return self.protocol in UPDATES and not self._is_chained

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

    def moved_to(self, root: str) -> "RemoteStorage":
        """Another path on the same server, with the same credentials."""
        if "://" in self.root or not self._location.endswith(self.root):
            raise DatasetError(f"'{self._location}' cannot be given another path. Build a dataset.")
        return RemoteStorage(self._location.removesuffix(self.root) + root, self._options)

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

    def files_under(self, path: str, *, follow_links: bool = True, **find_args: Any) -> list[str]:
        """The files at any depth that are not hidden, in order."""
        return sorted(self._listing(path, **find_args).keys() - {path})

    def _listing(self, path: str, **find_args: Any) -> dict[str, Any]:
        found = self.filesystem.find(path, **find_args | {"detail": True})
        # A console marks a folder with an empty object whose name ends in a slash.
        return {
            name: info
            for name, info in found.items()
            if not name.endswith("/") and "/." not in name[len(path.rstrip("/")) :]
        }

    def remove(self, paths: list[str]) -> None:
        # One by one, since `rm` would read brackets and stars in a name as a pattern.
        for path in paths:
            self.filesystem.rm_file(path)

    def reading(self, path: str, **open_args: Any) -> IO[bytes]:
        """The file, for a `with` block. A remote append is whole at every moment."""
        filesystem = self.filesystem
        # Parquet and Excel readers seek, which many web servers do not allow. And an archive,
        # which fsspec does not keep, is closed along with its files when we let go of it.
        if self.protocol in HTTP_PROTOCOLS or not filesystem.cachable:
            return io.BytesIO(filesystem.cat_file(path, **open_args))
        file: IO[bytes] = filesystem.open(path, "rb", **open_args)
        return file

    snapshot = reading

    def read(self, path: str, **open_args: Any) -> bytes:
        with self.reading(path, **open_args) as file:
            return file.read()

    def fingerprint(self, path: str) -> str | None:
        try:
            info = self.filesystem.info(path)
        except FileNotFoundError:
            return None
        files = {path: info} if info["type"] == "file" else self._listing(path)
        self.seen_bytes = sum(it.get("size") or 0 for it in files.values()) or None
        stamps = [(name[len(path) :], _stamp(files[name])) for name in sorted(files)]
        is_known = stamps and all(stamp for _, stamp in stamps)
        return sha256(repr(stamps).encode()).hexdigest()[:32] if is_known else None

    def draft(self, path: str, *, is_new: bool = False, **open_args: Any) -> Draft:
        """A draft of the file. With `is_new`, publishing it fails if the file exists by then."""
        if self.protocol in HTTP_PROTOCOLS:
            raise DatasetError(f"'{path}' is served over {self.protocol}, which is read-only.")
        draft = NamelessFile()

        def publish() -> None:
            self._publish(draft, path, is_new, open_args)
            draft.close()

        return Draft(path, draft, draft.descriptor(), publish)

    def update(self, path: str, change: Change, *, appends: bool, **open_args: Any) -> None:
        """Add to the file, or else replace it, with what `change` makes of its content.

        No other update comes between the reading and the writing. `change` may be called again.
        """
        write_args = {key: it for key, it in open_args.items() if key not in _BUFFER_ARGUMENTS}
        UPDATES[self.protocol](self.filesystem, write_args).update(path, change, appends=appends)

    def _publish(
        self, draft: NamelessFile, path: str, is_new: bool, open_args: dict[str, Any]
    ) -> None:
        filesystem = self.filesystem
        # Only the store's own condition settles a race, but not every store has or heeds one.
        if is_new and self.exists(path):
            raise FileExistsError(path)
        if self._is_object_store:
            mode = "xb" if is_new and self.protocol in UPDATES else "wb"
            in_parts = self.protocol in _S3 and draft.size >= _SMALLEST_IN_PARTS
            with ending_dead_uploads(filesystem, path) if in_parts else nullcontext():
                _upload(draft, filesystem.open(path, mode, **open_args))
            return
        folder = posixpath.dirname(path)
        filesystem.makedirs(folder, exist_ok=True)
        hidden = posixpath.join(folder, draft_name())
        try:
            _upload(draft, filesystem.open(hidden, "wb", **open_args))
            filesystem.mv(hidden, path)
        except BaseException:  # An interrupt must not leave the hidden file.
            with suppress(Exception):  # Whatever the store says, the first error counts.
                filesystem.rm_file(hidden)
            raise


def _upload(draft: NamelessFile, remote: Any) -> None:
    try:
        for block in draft.blocks():
            remote.write(block)
    except BaseException:
        # Closing it, as `with` or the garbage collector would, publishes what has arrived.
        with suppress(Exception):
            remote.closed = True
        with suppress(Exception):  # Whatever the store says, the first error counts.
            remote.discard()
        raise
    remote.close()


def _stamp(info: dict[str, Any]) -> str | None:
    stamps = (info.get(key) for key in _CONTENT_STAMPS + _TIME_STAMPS)
    return next((f"{info.get('size')} {stamp}" for stamp in stamps if stamp), None)
