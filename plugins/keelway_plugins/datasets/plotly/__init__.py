"""Plotly figures. Kedro-Viz picks a dataset's icon by these modules' names."""

from keelway_plugins.datasets.plotly.json_dataset import JSONDataset
from keelway_plugins.datasets.plotly.plotly_dataset import PlotlyDataset

__all__ = ["JSONDataset", "PlotlyDataset"]
