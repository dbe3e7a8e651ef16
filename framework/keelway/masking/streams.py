"""Masks what Python code prints, which includes the traceback of an exception in a thread."""

import sys
from collections.abc import Iterable
from typing import Any, TextIO

from keelway.masking import mask


class MaskedStream:
    """Stands in for a text stream. All but writing goes to the stream itself."""

    def __init__(self, stream: TextIO) -> None:
        self.unmasked = stream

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
