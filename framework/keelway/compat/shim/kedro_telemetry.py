"""Hides the real one, which Kedro-Viz would import to add analytics to its pages."""

raise ModuleNotFoundError("Keelway never loads kedro-telemetry.", name=__name__)
