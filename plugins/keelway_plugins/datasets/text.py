"""A text file, as one string."""

import io
from typing import Any

from keelway_plugins.datasets.appending import Addition
from keelway_plugins.datasets.file_dataset import FileDataset


class TextDataset(FileDataset[str, str]):
    """The whole of a text file. With `mode: a`, each save adds its text as it is."""

    _OPENS_TEXT = True
    _DESCRIBED = ("filepath", "protocol", "version")

    def load(self) -> str:
        if self._fs_open_args_load:
            arguments = self._fs_open_args_load
            with self._reading(text="b" not in arguments.get("mode", "")) as file:
                content: str = file.read()
                return content
        text = self._read_bytes().decode().removeprefix("\ufeff")
        return io.StringIO(text, newline=None).read() if "\r" in text else text

    def save(self, data: Any) -> None:
        if "b" not in self._fs_open_args_save.get("mode", ""):
            return self._write_text(data)
        with self._writing() as file:
            file.write(data)
        return None

    def _addition(self) -> Addition:
        return self._text_addition()
