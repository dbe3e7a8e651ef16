"""A YAML document."""

import json
from collections import OrderedDict
from datetime import datetime
from enum import Enum
from functools import partial
from typing import Any, ClassVar

import yaml

from keelway.config import ConfigError
from keelway.config.reader import LARGEST_FILE_MB, read_yaml
from keelway.errors import DatasetError
from keelway_plugins.datasets.appending import Addition
from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.previews import JSONPreview
from keelway_plugins.datasets.yaml_appends import continuation


class _Dumper(yaml.Dumper):
    """Writes only what can be loaded again: plain values, without the tags of Python types."""

    def represent_data(self, data: Any) -> yaml.Node:
        if type(data).__module__ == "numpy":
            data = data.tolist()
        if not self._knows(data) or isinstance(data, tuple | OrderedDict):
            data = _plain(data)
        node: yaml.Node | None = super().represent_data(data) if self._knows(data) else None
        if node is None or node.tag.startswith("tag:yaml.org,2002:python/"):
            raise DatasetError(
                f"A YAML file cannot hold a {type(data).__name__}, so nothing was saved. Convert "
                "it to a number, text, a list or a dict, or use pickle.PickleDataset."
            )
        return node

    def _knows(self, data: Any) -> bool:
        return type(data) in self.yaml_representers or any(
            base in self.yaml_multi_representers for base in type(data).__mro__[:-1]
        )


def _plain(data: Any) -> Any:
    """The built-in value that an instance of a subclass, such as a `Counter`, stands for."""
    if isinstance(data, Enum):
        return data.value
    if isinstance(data, tuple):
        return list(data)
    if isinstance(data, datetime):
        return datetime.combine(data.date(), data.timetz())
    kind = next((it for it in (dict, list, set, str, int, float) if isinstance(data, it)), None)
    return kind(data) if kind else data


class YAMLDataset(FileDataset[Any, Any]):
    DEFAULT_SAVE_ARGS: ClassVar[Arguments] = {"default_flow_style": False}
    _DESCRIBED = ("filepath", "protocol", "save_args", "version")

    def load(self) -> Any:
        with self._reading(text="encoding" in self._fs_open_args_load) as file:
            content = file.read((LARGEST_FILE_MB << 20) + 1)
        content = content.encode() if isinstance(content, str) else content
        try:
            return read_yaml(content, self._locations()[0], is_data=True).without_doubts().data
        except ConfigError as error:
            raise DatasetError(str(error)) from None

    def save(self, data: Any) -> None:
        text = yaml.dump(data, **{"Dumper": _Dumper, **self._save_args, "encoding": None})
        if len(text.encode(errors="replace")) > LARGEST_FILE_MB << 20:
            raise DatasetError(
                f"A YAML file of more than {LARGEST_FILE_MB} MB could not be loaded again, so "
                "nothing was saved. Use json.JSONDataset."
            )
        with self._writing(text=True) as file:
            file.write(text)

    def _addition(self) -> Addition:
        # With `explicit_start`, the user has asked for a document from each save.
        is_own_document = self._save_args.get("explicit_start")
        align = None if is_own_document else partial(continuation, self._location)
        return self._text_addition(align=align, starts_line=True)

    def preview(self) -> JSONPreview:
        return JSONPreview(json.dumps(self.load(), default=str))
