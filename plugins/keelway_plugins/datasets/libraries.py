"""The optional libraries behind the datasets, and the extra that installs each."""

from importlib.util import find_spec

from keelway.plugins import missing_extra

_EXTRAS = {
    "deltalake": "delta",
    "ibis": "ibis",
    "matplotlib": "plots",
    "openpyxl": "pandas",
    "pandas": "pandas",
    "plotly": "plotly",
    "polars": "polars",
    "pyarrow": "pandas",
    "requests": "api",
    "sqlalchemy": "sql",
}


def require(dataset: object, *libraries: str) -> None:
    """Fail when the dataset is built, and not an hour later at its save. It imports nothing."""
    for name in libraries:
        if find_spec(name) is None:
            raise missing_extra(type(dataset).__name__, _EXTRAS[name])
