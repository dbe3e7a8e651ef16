"""Updates an object only if nobody has changed it since it was read, and else tries again."""

# A store's library is imported where that store is used, since the others may be missing.
import errno
import posixpath
import random
import threading
import time
from contextlib import suppress
from typing import IO, Any

from keelway.errors import DatasetError
from keelway_plugins.datasets.storage.drafts import draft_name
from keelway_plugins.datasets.storage.ranges import Change, first_bytes

Info = dict[str, Any]
_GIVE_UP_AFTER_SECONDS = 300
_INSTEAD = "Save each batch as a file, with partitions.PartitionedDataset."
_tested_stores: set[tuple[Any, str]] = set()


class ObjectUpdates:
    """The part that all stores share. `info` is fsspec's, of the object as it was read."""

    # Imitations of a store may accept a condition and ignore it.
    may_ignore_conditions = True

    def __init__(self, filesystem: Any, write_args: dict[str, Any]) -> None:
        self._fs, self._write_args = filesystem, write_args

    def update(self, path: str, change: Change, *, appends: bool) -> None:
        """Add to the object, or else replace it, with what `change` makes of its content."""
        self._test_conditions(path)
        deadline, pause = time.monotonic() + _GIVE_UP_AFTER_SECONDS, 0.02
        while time.monotonic() < deadline:
            info = self._info(path)
            content = None
            try:
                content = change(self._content(path, info))
                if info is None:
                    return self._create(path, content, appends)
                return (self._append if appends else self._replace)(path, info, content)
            # Each store's library has errors of its own.
            except Exception as error:  # Each store's library has errors of its own.
                # What was read while someone else wrote may have made no sense.
                was_mixed = content is None and _stamp(self._info(path)) != _stamp(info)
                if not (was_mixed or _is_conflict(error)):
                    raise
            time.sleep(random.uniform(0, pause))
            pause = min(pause * 2, 2)
        raise DatasetError(f"Others kept changing '{path}', so nothing was added. {_INSTEAD}")

    def _test_conditions(self, path: str) -> None:
        store = hash(self._fs), path.partition("/")[0]
        if not self.may_ignore_conditions or store in _tested_stores:
            return
        trial = posixpath.join(posixpath.dirname(path), draft_name())
        try:
            self._fs.pipe_file(trial, b"1", **self._write_args)
        except PermissionError:
            # Only a real store has rights as fine as one object.
            return
        try:
            self._replace(trial, {"ETag": '"0"', "generation": "1"}, b"2")
        except Exception as error:  # Each store's library has errors of its own.
            if not _is_conflict(error):
                raise
        else:
            raise DatasetError(
                f"The store of '{path}' ignores the conditions on a write, so two appends at "
                f"once would lose rows. {_INSTEAD}"
            )
        finally:
            with suppress(OSError):
                self._fs.rm_file(trial)
        _tested_stores.add(store)

    def _info(self, path: str) -> Info | None:
        self._fs.invalidate_cache(path)
        try:
            info: Info = self._fs.info(path)
        except FileNotFoundError:
            return None
        if info["type"] != "file":
            raise IsADirectoryError(errno.EISDIR, "It is a folder", path)
        return info

    def _content(self, path: str, info: Info | None) -> IO[bytes]:
        size = info["size"] if info else 0
        return first_bytes(size, lambda start, end: self._fs.cat_file(path, start=start, end=end))

    def _create(self, path: str, content: bytes, appends: bool) -> None:
        self._fs.pipe_file(path, content, mode="create", **self._write_args)

    def _append(self, path: str, info: Info, addition: bytes) -> None:
        self._replace(path, info, self._content(path, info).read() + addition)

    def _replace(self, path: str, info: Info, content: bytes) -> None:
        raise NotImplementedError


class _S3Updates(ObjectUpdates):
    _SMALLEST_PART, _LARGEST_PART = 5 << 20, 5 << 30

    def _replace(self, path: str, info: Info, content: bytes) -> None:
        self._call("put_object", path, Body=content, IfMatch=info["ETag"], **self._write_args)

    def _append(self, path: str, info: Info, addition: bytes) -> None:
        """S3 itself copies the earlier content, once that is large enough to be a part."""
        size, etag = info["size"], info["ETag"]
        if size < self._SMALLEST_PART:
            return super()._append(path, info, addition)
        started = self._call("create_multipart_upload", path, **self._write_args)
        upload, count = {"UploadId": started["UploadId"]}, size // self._LARGEST_PART + 1
        try:
            tags = [
                self._call(
                    "upload_part_copy",
                    path,
                    PartNumber=number + 1,
                    CopySource=path,
                    CopySourceIfMatch=etag,
                    CopySourceRange=(
                        f"bytes={size * number // count}-{size * (number + 1) // count - 1}"
                    ),
                    **upload,
                )["CopyPartResult"]["ETag"]
                for number in range(count)
            ]
            last = self._call("upload_part", path, PartNumber=count + 1, Body=addition, **upload)
            parts = [{"PartNumber": n, "ETag": it} for n, it in enumerate([*tags, last["ETag"]], 1)]
            upload_of_parts = upload | {"MultipartUpload": {"Parts": parts}}
            self._call("complete_multipart_upload", path, IfMatch=etag, **upload_of_parts)
        except BaseException:  # Parts that an interrupt leaves would be billed.
            with suppress(OSError):
                self._call("abort_multipart_upload", path, **upload)
            raise
        return None

    def _call(self, method: str, path: str, **arguments: Any) -> Any:
        bucket, key, _ = self._fs.split_path(path)
        return self._fs.call_s3(method, Bucket=bucket, Key=key, **arguments)


class _GoogleUpdates(ObjectUpdates):
    def _replace(self, path: str, info: Info, content: bytes) -> None:
        generation = int(info["generation"])
        self._fs.pipe_file(path, content, if_generation_match=generation, **self._write_args)


class _AzureUpdates(ObjectUpdates):
    """A new file is an append blob, to which Azure adds a block whole or not at all."""

    may_ignore_conditions = False
    # Azure takes more than this in several requests, which two writers could interleave.
    _LARGEST_REQUEST = 64 << 20

    def _create(self, path: str, content: bytes, appends: bool) -> None:
        from azure.core import MatchConditions

        self._check_size(path, content)
        if not appends:
            return super()._create(path, content, appends)
        is_file = {"is_directory": "false"}
        self._call(
            "create_append_blob", path, metadata=is_file, match_condition=MatchConditions.IfMissing
        )
        return self._add_block(path, 0, content)

    def _append(self, path: str, info: Info, addition: bytes) -> None:
        if self._call("get_blob_properties", path).blob_type == "AppendBlob":
            self._add_block(path, info["size"], addition)
        else:
            super()._append(path, info, addition)

    def _add_block(self, path: str, size: int, content: bytes) -> None:
        self._check_size(path, content)
        if content:
            self._call("append_block", path, data=content, appendpos_condition=size)

    def _replace(self, path: str, info: Info, content: bytes) -> None:
        from azure.core import MatchConditions

        self._check_size(path, content)
        unchanged = {"etag": info["etag"], "match_condition": MatchConditions.IfNotModified}
        self._fs.pipe_file(path, content, **unchanged)

    def _check_size(self, path: str, content: bytes) -> None:
        if len(content) > self._LARGEST_REQUEST:
            raise DatasetError(
                f"Adding to '{path}' means sending Azure more than 64 MiB at once. {_INSTEAD}"
            )

    def _call(self, method: str, path: str, **arguments: Any) -> Any:
        from fsspec.asyn import sync

        async def call() -> Any:
            container, name, _ = self._fs.split_path(path)
            async with self._fs.service_client.get_blob_client(container, name) as blob:
                return await getattr(blob, method)(**arguments)

        return sync(self._fs.loop, call)


class _MemoryUpdates(ObjectUpdates):
    """fsspec's `memory://` belongs to one process, so a lock does the work of a condition."""

    may_ignore_conditions = False
    _lock = threading.Lock()

    def update(self, path: str, change: Change, *, appends: bool) -> None:
        with self._lock:
            super().update(path, change, appends=appends)

    def _replace(self, path: str, info: Info, content: bytes) -> None:
        self._fs.pipe_file(path, content)


UPDATES: dict[str, type[ObjectUpdates]] = {
    **dict.fromkeys(("s3", "s3a"), _S3Updates),
    **dict.fromkeys(("gs", "gcs"), _GoogleUpdates),
    **dict.fromkeys(("abfs", "abfss", "az"), _AzureUpdates),
    "memory": _MemoryUpdates,
}


def _stamp(info: Info | None) -> list[Any]:
    return [(info or {}).get(key) for key in ("ETag", "etag", "generation")]


def _is_conflict(error: BaseException | None) -> bool:
    """Whether the store has refused a request because the object is not as we saw it."""
    if error is None:
        return False
    answer = getattr(error, "response", None)
    status = (
        answer.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if isinstance(answer, dict)
        else getattr(error, "status_code", None)
    )
    is_raced = "ConditionalRequestConflict" in str(error) or "BlobAlreadyExists" in str(error)
    if isinstance(error, FileExistsError) or status == 412 or is_raced:
        return True
    return _is_conflict(error.__cause__)
