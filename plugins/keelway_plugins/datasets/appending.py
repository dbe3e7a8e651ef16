"""Fits what a save adds to what its file holds already. The storage keeps appenders apart."""

import codecs
import io
import os
from collections.abc import Callable
from typing import IO, NamedTuple

from keelway_plugins.datasets.compression import compress, decompressed

# Streams of these kinds can follow one another in a file. An archive has an index at its end.
JOINABLE_COMPRESSIONS = (None, "gzip", "bz2", "xz", "lzma", "zstd")

#: Given the earlier text, and the text that a save wrote, the text to add.
Align = Callable[[IO[str], str], str]


class Addition(NamedTuple):
    """How the text of one save joins a file."""

    #: None adds the text as it is.
    align: Align | None = None
    #: Whether it must begin on a new line.
    starts_line: bool = False
    encoding: str = "utf-8"
    compression: str | None = None

    def bytes_after(self, earlier: IO[bytes], saved: bytes, *, ends_line: bool = False) -> bytes:
        """What to add, for the uncompressed bytes that a save wrote.

        `ends_line` tells that the file is known to end in a line break, which spares a
        compressed one from being read to its end.
        """
        is_first = earlier.seek(0, os.SEEK_END) == 0
        mark = "".encode(self.encoding)
        if self.align:
            earlier.seek(0)
            plain = decompressed(earlier, None if is_first else self.compression)
            lines = io.TextIOWrapper(plain, self._reading_encoding, newline="")
            saved = self.align(lines, saved.decode(self.encoding)).encode(self.encoding)
            lines.detach()
        if not is_first:
            # A byte order mark belongs at the start of the file alone.
            saved = saved.removeprefix(mark)
            breaks = tuple(it.encode(self.encoding).removeprefix(mark) for it in "\n\r")
            if self.starts_line and saved and not ends_line:
                end = self._end_of(earlier)
                if end not in (b"", mark, codecs.BOM_UTF8) and not end.endswith(breaks):
                    saved = breaks[0] + saved
        return compress(saved, self.compression) if saved or is_first else b""

    @property
    def _reading_encoding(self) -> str:
        return "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding

    def _end_of(self, earlier: IO[bytes]) -> bytes:
        if not self.compression:
            earlier.seek(max(0, earlier.seek(0, os.SEEK_END) - 8))
            return earlier.read()
        earlier.seek(0)
        plain, end = decompressed(earlier, self.compression), b""
        while block := plain.read(1 << 20):
            end = (end + block)[-8:]
        return end
