"""A location in the two pieces that fsspec takes. To compare locations, use `Location`."""

import os
from pathlib import PurePath

from keelway.errors import DatasetError
from keelway.io.location import protocol_and_rest, split_url
from keelway.io.versions import Version

HTTP_PROTOCOLS = ("http", "https")
# For these the host is the bucket and belongs to the path. For sftp, ftp and the like it does not.
_BUCKET_PROTOCOLS = frozenset(
    {
        "abfs",
        "abfss",
        "adl",
        "az",
        "gcs",
        "gdrive",
        "gs",
        "memory",
        "oci",
        "oss",
        "s3",
        "s3a",
        "s3n",
    }
)


def get_protocol_and_path(
    filepath: str | os.PathLike[str], version: Version | None = None
) -> tuple[str, str]:
    """`("s3", "bucket/key")` for `s3://bucket/key`, and `("file", path)` for a plain path."""
    location = os.fspath(filepath)
    url = split_url(location)
    if url is None:
        return "file", location
    protocol, host = url[0], url[1].partition("/")[0]
    path = url[1].removeprefix(host)
    if protocol in HTTP_PROTOCOLS:
        if version is not None:
            raise DatasetError(
                f"A file served over {protocol} cannot have versions. Remove 'versioned: true'."
            )
        return protocol, host + path
    if protocol == "file":
        return protocol_and_rest(location)
    if protocol in _BUCKET_PROTOCOLS:
        names_container = protocol in ("abfs", "abfss", "oci")
        return protocol, (host if names_container else host.rpartition("@")[2]) + path
    return protocol, path


def get_filepath_str(raw_path: PurePath, protocol: str) -> str:
    """A path as fsspec's file system for the protocol takes it."""
    path = raw_path.as_posix()
    return f"{protocol}://{path}" if protocol in HTTP_PROTOCOLS else path
