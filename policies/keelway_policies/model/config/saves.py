"""What a save to a catalog entry would do, told from the entry alone.

The dataset classes cannot be asked, since building one needs the project's libraries.
"""

import posixpath
import re
from functools import cache, cached_property
from typing import Any

from keelway.io import Location
from keelway.io.save_modes import take_mode
from keelway.plugins.entry_points import PLATFORM, entry_points
from keelway_policies.model.config.catalog import Dataset, modern_type, wrapped

_PARTITIONED = ("partitions.PartitionedDataset", "partitions.IncrementalDataset")
_SPARK = "spark.SparkDataset"
_SPARK_FILES = ("parquet", "csv", "json", "orc", "text", "avro", "xml")
_ALWAYS_APPENDABLE = ("pandas.CSVDataset", "text.TextDataset", "yaml.YAMLDataset")
_STORES_THAT_APPEND = ("file", "s3", "gs", "abfs", "memory")
# As Keelway and kedro-datasets name their types. A team's own class may save in any way.
_PUBLISHED_TYPE = re.compile(r"[a-z_]+\.\w+Dataset")


class Save:
    """One dataset of the project whose package has this name."""

    def __init__(self, dataset: Dataset, package: str) -> None:
        self._dataset, self._package = dataset, package
        entries = list(wrapped(dataset.entry)) or [{}]
        #: The entry that does the storing, inside any cache.
        self.entry = next((it for it in entries if not _is_cache(it)), entries[-1])
        self._type = modern_type(self.entry.get("type"))
        #: The entry that writes each file. It is another one only in a folder of partitions.
        self._file = entries[-1] if self._type in _PARTITIONED else self.entry
        self._arguments = _block(self._file, "save_args")

    @cached_property
    def appends(self) -> bool:
        """Whether a save adds to what is there."""
        words = (self._arguments.get("mode"), self._arguments.get("if_exists"))
        return (
            self._appends_bytes or self._adds_sheets or "append" in map(str.lower, map(str, words))
        )

    @property
    def replaces(self) -> bool:
        """Whether a save is known to take the place of all that an earlier one left."""
        if self._dataset.is_memory:
            return True
        is_known = _PUBLISHED_TYPE.fullmatch(self._type) and not self._type.startswith(
            f"{self._package}."
        )
        if not is_known or self.entry.get("overwrite") is True:
            return bool(is_known)
        if self.appends or self._arguments.keys() & {
            "partitionBy",
            "partition_cols",
            "partition_by",
        }:
            return False
        has_suffix = posixpath.splitext(str(self.entry.get("filepath", "")))[1]
        return bool(has_suffix) or self._arguments.get("if_exists") == "replace"

    @property
    def clears_folder_with(self) -> str | None:
        """The setting that makes a save remove the other files in its folder, if there is one."""
        if not is_packaged(self.entry) or self.entry.get("versioned"):
            return None
        if self._type == _SPARK:
            is_files = str(self.entry.get("file_format", "parquet")).lower() in _SPARK_FILES
            overwrites = str(self._arguments.get("mode", "overwrite")).lower() == "overwrite"
            return "Spark's 'mode: overwrite'" if is_files and overwrites else None
        if self.entry.get("gone_keys") == "drop":
            return "'gone_keys: drop'"
        return "'overwrite: true'" if self.entry.get("overwrite") is True else None

    @property
    def why_no_append(self) -> str | None:
        """Why a run would refuse the append that the entry asks for."""
        kind, place = modern_type(self._file.get("type")), self._dataset.written_location or ""
        is_file = is_packaged(self._file) and kind != _SPARK and place
        if not is_file or not (self._appends_bytes or self._adds_sheets):
            return None
        if self._file.get("versioned") is True or self._dataset.entry.get("versioned") is True:
            return "a saved version never changes"
        if not self._adds_sheets and not self._format_appends(kind):
            return f"what {kind} adds to a file could not be read back"
        if not self._adds_sheets and self._is_archive(place):
            return "nothing can follow the end of an archive"
        is_chained = "::" in place
        if is_chained or Location.parse(place, "").protocol not in _STORES_THAT_APPEND:
            return "its store has no lock or conditional write to keep two appends apart"
        return None

    @property
    def _open_arguments(self) -> dict[str, Any]:
        return _block(_block(self._file, "fs_args"), "open_args_save")

    @property
    def _appends_bytes(self) -> bool:
        return take_mode(dict(self._arguments), self._open_arguments) == "a"

    @property
    def _adds_sheets(self) -> bool:
        return _block(self._arguments, "writer").get("mode") == "a"

    def _format_appends(self, kind: str) -> bool:
        if kind.startswith("polars."):
            is_lines = str(self._file.get("file_format")).lower() in ("csv", "ndjson")
            return is_lines and "compression" not in self._arguments
        if kind == "pandas.JSONDataset":
            return bool(self._arguments.get("lines"))
        return kind in _ALWAYS_APPENDABLE

    def _is_archive(self, place: str) -> bool:
        method = self._open_arguments.get("compression") or self._arguments.get("compression")
        method = method.get("method") if isinstance(method, dict) else method
        name = place + str(self.entry.get("filename_suffix", ""))
        # Only pandas goes by the name without being asked to.
        is_inferred = method == "infer" or (
            "compression" not in self._arguments and "pandas." in str(self._file.get("type"))
        )
        return method in ("zip", "tar") or (is_inferred and name.endswith((".zip", ".tar")))


def is_packaged(entry: dict[str, Any]) -> bool:
    """Whether Keelway's own class serves it. Naming kedro-datasets in full asks for that one's."""
    named = str(entry.get("type"))
    return not named.startswith("kedro_datasets.") and modern_type(named) in _packaged_types()


@cache
def _packaged_types() -> set[str]:
    return {it.name for it in entry_points("keelway.datasets") if it.distribution == PLATFORM}


def _is_cache(entry: dict[str, Any]) -> bool:
    return modern_type(entry.get("type")) == "CachedDataset"


def _block(entry: dict[str, Any], key: str) -> dict[str, Any]:
    return block if isinstance(block := entry.get(key), dict) else {}
