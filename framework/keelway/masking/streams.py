"""Masks what Python code prints, which includes the traceback of an exception in a thread."""

import sys
from collections.abc import Iterable
from typing import Any, BinaryIO, TextIO

from keelway.masking import mask


class _MaskedBytes:
    """Stands in for the bytes under a text stream, which programs wrap to change the encoding."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, content: bytes) -> int:
        text = bytes(content).decode(errors="surrogateescape")
        self._stream.write(mask(text).encode(errors="surrogateescape"))
        return len(content)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stream"), name)


class MaskedStream:
    """Stands in for a text stream. All but writing goes to the stream itself."""

    def __init__(self, stream: TextIO) -> None:
        self.unmasked = stream

    @property
    def buffer(self) -> _MaskedBytes:
        """The bytes under the stream, masked likewise."""
        return _MaskedBytes(self.unmasked.buffer)

    def write(self, text: str) -> int:
        """Write the text without its secrets, and count it as written whole."""
        # Libraries write bytes to learn from the error that a stream takes text.
        self.unmasked.write(mask(text) if isinstance(text, str) else text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        """Write each line without its secrets."""
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "unmasked"), name)


def mask_standard_streams() -> None:
    """From now on, for the rest of the process."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and not isinstance(stream, MaskedStream):
            setattr(sys, name, MaskedStream(stream))
