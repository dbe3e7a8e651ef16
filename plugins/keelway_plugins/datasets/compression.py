"""Compressed files, through fsspec's codecs. A plain file imports none of them."""

import io
import os
from typing import IO, Any, cast

_BY_SUFFIX = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip", ".zst": "zstd"}


def compression_of(path: str, setting: Any = "infer") -> str | None:
    """The name of the codec that a `compression` setting, as pandas takes it, stands for."""
    method = setting.get("method") if isinstance(setting, dict) else setting
    return (
        _BY_SUFFIX.get(os.path.splitext(path)[1].lower()) if method == "infer" else method or None
    )


def through_codec(file: IO[bytes], method: str, mode: str) -> IO[bytes]:
    """`mode` is `r` or `w`."""
    from fsspec.compression import compr
    from fsspec.core import get_compression

    return cast(IO[bytes], compr[get_compression("", method)](file, mode=mode))


def decompressed(file: IO[bytes], method: str | None) -> IO[bytes]:
    """The plain content of a file."""
    return through_codec(file, method, "r") if method else file


def compress(content: bytes, method: str | None) -> bytes:
    """The content as one compressed stream."""
    if not method:
        return content
    packed = _StaysOpen()
    with through_codec(packed, method, "w") as file:
        file.write(content)
    return packed.getvalue()


class _StaysOpen(io.BytesIO):
    def close(self) -> None:
        """Some codecs close the file that they wrote to."""
