"""A JSON document."""

import json
from typing import Any, ClassVar

from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.previews import JSONPreview


class JSONDataset(FileDataset[Any, Any]):
    DEFAULT_SAVE_ARGS: ClassVar[Arguments] = {"indent": 2}
    _DESCRIBED = ("filepath", "protocol", "save_args", "version")
    _OPENS_TEXT = True

    def load(self) -> Any:
        if "encoding" not in self._fs_open_args_load:
            return json.loads(self._read_bytes(), **self._load_args)
        with self._reading(text=True) as file:
            return json.load(file, **self._load_args)

    def save(self, data: Any) -> None:
        # A partition's text is small. One large document is written as it is made.
        if self.drafts:
            return self._write_text(json.dumps(data, **self._save_args))
        with self._writing(text=True) as file:
            return json.dump(data, file, **self._save_args)

    def preview(self) -> JSONPreview:
        return JSONPreview(json.dumps(self.load()))
