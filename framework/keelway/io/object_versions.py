"""What an S3 bucket keeps out of sight: earlier versions of objects, and unfinished uploads.

Each function takes an s3fs file system, and raises `OSError` as that does.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_MOST_IN_ONE_DELETE = 1000


class ObjectVersion(NamedTuple):
    key: str
    id: str
    size: int = 0


def object_versions(s3: Any, bucket: str, prefix: str) -> Iterator[ObjectVersion]:
    """With delete markers. A bucket without versioning has one version of each object."""
    markers = {"KeyMarker": "NextKeyMarker", "VersionIdMarker": "NextVersionIdMarker"}
    for page in _pages(s3, "list_object_versions", markers, Bucket=bucket, Prefix=prefix):
        for it in (*page.get("Versions", ()), *page.get("DeleteMarkers", ())):
            yield ObjectVersion(it["Key"], it.get("VersionId") or "null", it.get("Size", 0))


def delete_versions(s3: Any, bucket: str, versions: Sequence[ObjectVersion]) -> None:
    """Goes on past one that is refused, as a locked one is, and then raises."""
    refusals = []
    for start in range(0, len(versions), _MOST_IN_ONE_DELETE):
        some = versions[start : start + _MOST_IN_ONE_DELETE]
        objects = [{"Key": it.key, "VersionId": it.id} for it in some]
        answer = s3.call_s3("delete_objects", Bucket=bucket, Delete={"Objects": objects})
        refusals += answer.get("Errors", [])
    if refusals:
        raise PermissionError(refusals[0].get("Message") or refusals[0].get("Code"))


def open_uploads(s3: Any, bucket: str, prefix: str) -> Iterator[ObjectVersion]:
    """MinIO finds none by a prefix, so the whole bucket's are listed."""
    markers = {"KeyMarker": "NextKeyMarker", "UploadIdMarker": "NextUploadIdMarker"}
    for page in _pages(s3, "list_multipart_uploads", markers, Bucket=bucket):
        for it in page.get("Uploads", ()):
            if it["Key"].startswith(prefix) and _is_open(s3, bucket, it["Key"], it["UploadId"]):
                yield ObjectVersion(it["Key"], it["UploadId"])


def _is_open(s3: Any, bucket: str, key: str, upload: str) -> bool:
    """MinIO lists the uploads of its other buckets too."""
    try:
        s3.call_s3("list_parts", Bucket=bucket, Key=key, UploadId=upload, MaxParts=1)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True


def delete_for_good(s3: Any, path: str) -> bool:
    """Delete an object with its earlier versions. False if the bucket keeps those."""
    bucket, key, _ = s3.split_path(path)
    answer = s3.call_s3("delete_object", Bucket=bucket, Key=key)
    s3.invalidate_cache(path)
    if answer.get("DeleteMarker"):
        try:
            own = [it for it in object_versions(s3, bucket, key) if it.key == key]
            # The marker goes last, or a refusal would bring the object back.
            delete_versions(s3, bucket, [it for it in own if it.id != answer.get("VersionId")])
            delete_versions(s3, bucket, [it for it in own if it.id == answer.get("VersionId")])
        except OSError:
            return False
    return True


def _pages(s3: Any, method: str, markers: dict[str, str], **query: str) -> Iterator[Any]:
    while True:
        yield (page := s3.call_s3(method, **query))
        if not page.get("IsTruncated"):
            return
        query |= {name: page[field] for name, field in markers.items() if page.get(field)}
