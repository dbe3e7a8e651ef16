"""What `preview()` returns. Kedro-Viz chooses how to draw it by these names."""

from typing import Any, NewType

TablePreview = NewType("TablePreview", dict[str, Any])
JSONPreview = NewType("JSONPreview", str)
ImagePreview = NewType("ImagePreview", str)
PlotlyPreview = NewType("PlotlyPreview", dict[str, Any])
