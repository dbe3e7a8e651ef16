"""A frame, saved as a Plotly chart."""

# Plotly is an extra and slow to import, so it is imported where it is used.
import os
from typing import Any

from keelway.errors import DatasetError, did_you_mean
from keelway.io import Version
from keelway_plugins.datasets.file_dataset import DESCRIBED, Arguments
from keelway_plugins.datasets.plotly.json_dataset import JSONDataset


class PlotlyDataset(JSONDataset):
    """Saves a frame as the chart that `plotly_args` describes, and loads that figure."""

    _DESCRIBED = (*DESCRIBED, "plotly_args")
    _UNSHOWN = ("plotly_args",)

    def __init__(
        self,
        *,
        filepath: str | os.PathLike[str],
        plotly_args: Arguments,
        load_args: Arguments | None = None,
        save_args: Arguments | None = None,
        version: Version | None = None,
        credentials: Arguments | None = None,
        fs_args: Arguments | None = None,
        metadata: Arguments | None = None,
    ) -> None:
        super().__init__(
            filepath=filepath,
            load_args=load_args,
            save_args=save_args,
            version=version,
            credentials=credentials,
            fs_args=fs_args,
            metadata=metadata,
        )
        if "type" not in plotly_args:
            raise DatasetError("'plotly_args' needs a 'type', such as bar, line or scatter.")
        self._plotly_args = plotly_args

    def save(self, data: Any) -> None:
        import plotly.express as px

        kind = self._plotly_args["type"]
        if kind not in px.__all__:
            raise DatasetError(
                f"Plotly Express has no chart '{kind}'.{did_you_mean(kind, px.__all__)}"
            )
        figure = getattr(px, kind)(data, **self._plotly_args.get("fig", {}))
        figure.update_layout(template=self._plotly_args.get("theme", "plotly"))
        figure.update_layout(self._plotly_args.get("layout", {}))
        super().save(figure)
