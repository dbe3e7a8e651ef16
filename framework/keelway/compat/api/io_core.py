"""The constants and small functions that Kedro offers to authors of datasets."""

from typing import Any

from keelway.errors import DatasetError
from keelway.io import MemoryDataset
from keelway.io.dataset_types import short_type
from keelway.pipeline import names

CLOUD_PROTOCOLS = (
    "abfs", "abfss", "adl", "gcs", "gdrive", "gs", "oci", "oss", "s3", "s3a", "s3n",
)  # fmt: skip
CREDENTIALS_KEY = "credentials"
PROTOCOL_DELIMITER = "://"
TRANSCODING_SEPARATOR = "@"
TYPE_KEY = "type"
VALIDATOR_KEY = "validator"
VERSION_KEY = "version"
VERSIONED_FLAG_KEY = "versioned"


def is_parameter(dataset_name: str) -> bool:
    return names.is_parameter(dataset_name)


def validate_on_forbidden_chars(**kwargs: Any) -> None:
    """For values that go into a connection string or a query."""
    for setting, value in kwargs.items():
        if " " in value or ";" in value:
            raise DatasetError(f"'{setting}' holds a space or a semicolon. Remove it.")


def _is_memory_dataset(ds_or_type: Any) -> bool:
    if isinstance(ds_or_type, str):
        return short_type(ds_or_type) == "MemoryDataset"
    return isinstance(ds_or_type, MemoryDataset)


def _transcode_split(element: str) -> tuple[str, str]:
    return names.without_format(element), element.partition("@")[2]
