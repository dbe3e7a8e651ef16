"""Polars frames as files, read at once or scanned lazily."""

import glob
import os
import warnings
from contextlib import suppress
from itertools import islice
from typing import Any

from keelway.errors import DatasetError, KeelwayWarning, did_you_mean
from keelway.io import Version
from keelway.masking import mask
from keelway_plugins.datasets import table_layout
from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.libraries import require
from keelway_plugins.datasets.previews import TablePreview

_ARGUMENT_NAMES = table_layout.ArgumentNames("separator", "skip_lines", "decimal_comma: true")
_HEADER_ARGUMENTS = {"has_header", "skip_rows", "skip_lines", "comment_prefix"}


class EagerPolarsDataset(FileDataset[Any, Any]):
    _LIBRARIES = ("polars",)
    _ENCODING_FIX = "name its encoding with load_args: {encoding: ...}"
    _FORMATS: tuple[str, ...] = ("avro", "csv", "excel", "ipc", "json", "ndjson", "parquet")
    _READER = "read"

    def __init__(
        self,
        *,
        filepath: str | os.PathLike[str],
        file_format: str,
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
        self._file_format = file_format.lower()
        if self._file_format not in self._FORMATS:
            hint = did_you_mean(self._file_format, self._FORMATS) or (
                f" It takes {', '.join(self._FORMATS)}. For others, install kedro-datasets and "
                f"write type: kedro_datasets.polars.{type(self).__name__}."
            )
            raise DatasetError(f"{type(self).__name__} has no file_format '{file_format}'.{hint}")

    def load(self) -> Any:
        import polars as pl

        try:
            frame = self._read()
            is_suspect = self._file_format == "csv" and table_layout.looks_misread(
                frame.collect_schema()
            )
        except pl.exceptions.PolarsError as error:
            if self._file_format == "csv" and (advice := self._advice()):
                raise DatasetError(advice) from error
            raise
        if is_suspect and (advice := self._advice()):
            warnings.warn(advice, KeelwayWarning, stacklevel=1)
        return frame

    def save(self, data: Any) -> None:
        frame = data.collect() if hasattr(data, "collect") else data
        if not hasattr(frame, "write_parquet"):
            raise DatasetError(
                f"{self._label} saves Polars frames, and got a {type(data).__name__}."
            )
        with self._writing() as file:
            getattr(frame, f"write_{self._file_format}")(file, **self._save_args)

    def preview(self, nrows: int = 5) -> TablePreview:
        head = self.load().lazy().head(nrows).collect()
        rows = list(map(list, head.rows()))
        return TablePreview({"index": [*range(len(rows))], "columns": head.columns, "data": rows})

    def _read(self) -> Any:
        import polars as pl

        read = getattr(pl, f"{self._READER}_{self._file_format}")
        path, arguments = self._load_path(), self._load_args
        if self._storage.is_file(path):
            # Polars takes a path with brackets for a pattern, and would fetch a URL by itself.
            if self._protocol == "file" and not glob.has_magic(path):
                return read(path, **arguments)
            with self._reading() as file:
                return read(file.read(), **arguments)
        if not (glob.has_magic(path) or self._storage.exists(path)):
            raise FileNotFoundError(path)
        if self._protocol == "file":
            return read(path, **arguments)
        return self._read_remote_files(path)

    def _read_remote_files(self, path: str) -> Any:
        if self._file_format != "parquet":
            raise DatasetError(
                f"'{self._locations()[0]}' is several files. Use partitions.PartitionedDataset."
            )
        require(self, "pyarrow")
        import polars as pl
        from pyarrow.dataset import dataset

        source = self._storage.glob(path) if glob.has_magic(path) else path
        arguments = {"partitioning": "hive"} | self._load_args
        frame = pl.scan_pyarrow_dataset(dataset(source, filesystem=self._fs, **arguments))
        return frame if self._READER == "scan" else frame.collect()

    def _advice(self) -> str | None:
        # Advice is a courtesy, and must never hide the result or the error of the load.
        with suppress(Exception), self._reading(text=True) as file:
            advice = table_layout.csv_advice(
                list(islice(file, table_layout.LINES_EXAMINED)),
                _ARGUMENT_NAMES,
                self._load_args.get("separator"),
                header_is_set=bool(self._load_args.keys() & _HEADER_ARGUMENTS),
            )
            return advice and mask(f"'{self._locations()[0]}' {advice}")
        return None

    def _describe(self) -> Arguments:
        return super()._describe() | {"file_format": self._file_format}


class LazyPolarsDataset(EagerPolarsDataset):
    """Loads a `LazyFrame`, and saves either kind of frame."""

    _FORMATS = ("csv", "ipc", "ndjson", "parquet")
    _READER = "scan"
