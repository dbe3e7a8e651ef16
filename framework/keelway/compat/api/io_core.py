"""The constants and small functions that Kedro offers to authors of datasets."""

from pathlib import Path
from typing import Any

from keelway.compat.api.utils_module import load_obj
from keelway.errors import DatasetError, InvalidValueError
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


def _load_obj(class_path: str) -> tuple[Any, str | None]:
    """The object at a dotted path, or why it is not there."""
    try:
        return load_obj(class_path), None
    except (AttributeError, ModuleNotFoundError, ValueError) as error:
        return None, f"'{class_path}' cannot be imported: {error}."


def _convert_paths_to_absolute_posix(
    project_path: Path, conf_dictionary: dict[str, Any]
) -> dict[str, Any]:
    """Make the relative paths of catalog entries start at the project's folder, in place."""
    if not project_path.is_absolute():
        raise InvalidValueError(f"'{project_path}' is relative. Give the project's whole path.")
    # Late: a dataset that imports this module needs no session.
    from keelway.session.catalog import anchored

    conf_dictionary.update(anchored(conf_dictionary, project_path))
    return conf_dictionary


def _transcode_split(element: str) -> tuple[str, str]:
    return names.without_format(element), element.partition("@")[2]
