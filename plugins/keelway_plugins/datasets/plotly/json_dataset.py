"""Plotly figures as JSON files."""

# Plotly is an extra and slow to import, so it is imported where it is used.
import json
from typing import Any

from keelway_plugins.datasets.file_dataset import FileDataset
from keelway_plugins.datasets.previews import PlotlyPreview


class JSONDataset(FileDataset[Any, Any]):
    _LIBRARIES = ("plotly",)

    def load(self) -> Any:
        import plotly.io

        with self._reading(text=True) as file:
            return plotly.io.from_json(file.read(), **self._load_args)

    def save(self, data: Any) -> None:
        with self._writing(text=True) as file:
            data.write_json(file, **self._save_args)

    def preview(self) -> PlotlyPreview:
        with self._reading(text=True) as file:
            return PlotlyPreview(json.load(file))
