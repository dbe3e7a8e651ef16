"""A YAML document."""

import json
import warnings
from typing import Any, ClassVar

import yaml

from keelway.errors import KeelwayWarning
from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.previews import JSONPreview


class _Dumper(yaml.Dumper):
    """Writes a tuple as a list, since loading refuses the tags of Python types."""


_Dumper.add_representer(tuple, _Dumper.represent_list)


class YAMLDataset(FileDataset[Any, Any]):
    DEFAULT_SAVE_ARGS: ClassVar[Arguments] = {"default_flow_style": False}

    def load(self) -> Any:
        with self._reading(text="encoding" in self._fs_open_args_load) as file:
            return yaml.safe_load(file)

    def save(self, data: Any) -> None:
        text = yaml.dump(data, **{"Dumper": _Dumper, **self._save_args, "encoding": None})
        if "!!python/" in text:
            warnings.warn(
                f"{self._label} is given Python objects that it will not be able to load. Convert "
                "them to plain values first, such as with float() or .tolist().",
                KeelwayWarning,
                stacklevel=1,
            )
        with self._writing(text=True) as file:
            file.write(text)

    def preview(self) -> JSONPreview:
        return JSONPreview(json.dumps(self.load(), default=str))
