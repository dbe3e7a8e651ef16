"""A file's content as it was at one moment, whatever is added to it later."""

import io
from collections.abc import Callable
from typing import IO, Any

#: Given a file's present content, which is empty if there is no file, the bytes to write.
Change = Callable[[IO[bytes]], bytes]


def first_bytes(
    size: int, read: Callable[[int, int], bytes], close: Callable[[], None] | None = None
) -> IO[bytes]:
    """A readable file of `size` bytes, which it gets from `read(start, end)` as it needs them."""
    return io.BufferedReader(_Ranges(size, read, close), 1 << 16)


class _Ranges(io.RawIOBase):
    def __init__(
        self, size: int, read: Callable[[int, int], bytes], close: Callable[[], None] | None
    ) -> None:
        self._size, self._read, self._close = size, read, close
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size)[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._up_to(self._position + len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._up_to(self._size), b""))

    def _up_to(self, end: int) -> bytes:
        end = min(end, self._size)
        data = self._read(self._position, end) if end > self._position else b""
        self._position += len(data)
        return data

    def close(self) -> None:
        if self._close and not self.closed:
            self._close()
        super().close()
