"""A JSON document."""

import json
from typing import Any, ClassVar

from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.previews import JSONPreview


class JSONDataset(FileDataset[Any, Any]):
    DEFAULT_SAVE_ARGS: ClassVar[Arguments] = {"indent": 2}

    def load(self) -> Any:
        with self._reading(text="encoding" in self._fs_open_args_load) as file:
            return json.load(file, **self._load_args)

    def save(self, data: Any) -> None:
        with self._writing(text=True) as file:
            json.dump(data, file, **self._save_args)

    def preview(self) -> JSONPreview:
        return JSONPreview(json.dumps(self.load()))
