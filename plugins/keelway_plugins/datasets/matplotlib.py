"""Matplotlib figures as image files."""

import os
import posixpath
import sys
from base64 import b64encode
from collections.abc import Mapping
from copy import copy
from typing import Any, NoReturn

from keelway.errors import DatasetError
from keelway.io import Version
from keelway.io.clearing import Clearing
from keelway.io.usage import Usage
from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.nested_datasets import member_path
from keelway_plugins.datasets.previews import ImagePreview
from keelway_plugins.datasets.storage import Drafts

_FORMATS = ("eps", "jpeg", "jpg", "pdf", "png", "ps", "svg", "tif", "tiff", "webp")


class MatplotlibDataset(FileDataset[Any, NoReturn]):
    """One figure is a file. A list or a dict of them is a folder, which `overwrite` tidies."""

    _LIBRARIES = ("matplotlib",)
    _DESCRIBED = ("filepath", "protocol", "save_args", "version")

    def __init__(
        self,
        *,
        filepath: str | os.PathLike[str],
        fs_args: Arguments | None = None,
        credentials: Arguments | None = None,
        save_args: Arguments | None = None,
        version: Version | None = None,
        overwrite: bool = False,
        metadata: Arguments | None = None,
    ) -> None:
        super().__init__(
            filepath=filepath,
            save_args=save_args,
            version=version,
            credentials=credentials,
            fs_args=fs_args,
            metadata=metadata,
        )
        self._overwrite = overwrite and not version
        self._clearing = Clearing(self._location, "'overwrite: true'")

    def _prepare_for_usage(self, usage: Usage) -> None:
        super()._prepare_for_usage(usage)
        if self._overwrite:
            self._clearing.prepare(usage)

    def load(self) -> NoReturn:
        raise DatasetError(f"{self._label} can only be saved: an image does not load as a figure.")

    def save(self, data: Any) -> None:
        path = self._save_path()
        if isinstance(data, list | tuple):
            data = {f"{number}.png": figure for number, figure in enumerate(data)}
        if not isinstance(data, Mapping):
            self.draw(data, path)
            return
        if self._overwrite:
            self._clearing.check()
        with Drafts() as drafts:
            folder = copy(self)
            folder.drafts = self.drafts or drafts
            for name, figure in data.items():
                member = member_path(path, name)
                self._check_location(self._storage.location_of(member), write=True)
                folder.draw(figure, member)
        if self._overwrite:
            self._remove_images(path, kept=folder.drafts.targets)

    def _remove_images(self, path: str, kept: set[str]) -> None:
        """Figures of earlier saves go. Files of any other kind are someone else's."""
        kinds = {_suffix(name) for name in kept} - {""} or {"png"}
        files = self._storage.files_under(path, follow_links=False)
        self._storage.remove([it for it in files if it not in kept and _suffix(it) in kinds])

    def draw(self, figure: Any, path: str) -> None:
        """Write one figure to a path in this dataset's storage."""
        suffix = _suffix(path)
        arguments = {"format": suffix if suffix in _FORMATS else "png"} | self._save_args
        with self._writing(path) as file:
            figure.savefig(file, **arguments)
        # pyplot holds every figure that it made until it is closed. A node may return pyplot
        # itself, which stands for the current figure, or a seaborn grid, which holds one.
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            drawn = pyplot.gcf() if figure is pyplot else getattr(figure, "figure", figure)
            if isinstance(drawn, pyplot.Figure):
                pyplot.close(drawn)

    def preview(self) -> ImagePreview:
        with self._reading() as file:
            return ImagePreview(b64encode(file.read()).decode())


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lstrip(".").lower()
