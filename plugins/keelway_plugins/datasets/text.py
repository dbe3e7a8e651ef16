"""A text file, as one string."""

from keelway_plugins.datasets.file_dataset import FileDataset


class TextDataset(FileDataset[str, str]):
    def load(self) -> str:
        with self._reading(text="b" not in self._fs_open_args_load.get("mode", "")) as file:
            text: str = file.read()
            return text

    def save(self, data: str) -> None:
        with self._writing(text="b" not in self._fs_open_args_save.get("mode", "")) as file:
            file.write(data)
