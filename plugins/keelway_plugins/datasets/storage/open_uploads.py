"""The parts of a killed upload stay on S3, unseen and billed, until somebody ends it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


@contextmanager
def ending_dead_uploads(filesystem: Any, path: str) -> Iterator[None]:
    """Ends the object's earlier uploads that got no further while the block replaced it."""
    bucket, key, _ = filesystem.split_path(path)

    def call(method: str, **arguments: str) -> Any:
        return filesystem.call_s3(method, Bucket=bucket, **arguments)

    def parts_of(upload: str) -> Any:
        return call("list_parts", Key=key, UploadId=upload)

    before = {}
    # The save needs none of these rights, so it goes on without them.
    with suppress(OSError):
        for upload in call("list_multipart_uploads", Prefix=key).get("Uploads", ()):
            if upload["Key"] == key:
                before[upload["UploadId"]] = parts_of(upload["UploadId"]).get("Parts")
    yield
    for upload, parts in before.items():
        with suppress(OSError):
            now = parts_of(upload)
            if now.get("Parts") == parts and not now.get("IsTruncated"):
                call("abort_multipart_upload", Key=key, UploadId=upload)
