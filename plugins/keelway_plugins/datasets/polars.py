"""Polars frames as files, read at once or scanned lazily."""

# The libraries are extras and slow to import, so each is imported where it is used.
import glob
import os
from typing import IO, Any

from keelway.errors import DatasetError, did_you_mean
from keelway.io import Version
from keelway_plugins.datasets.appending import Addition
from keelway_plugins.datasets.compression import compression_of
from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.libraries import require
from keelway_plugins.datasets.previews import TablePreview
from keelway_plugins.datasets.tables.column_types import ColumnTypes
from keelway_plugins.datasets.tables.csv_appends import CSVAppend
from keelway_plugins.datasets.tables.csv_cleaning import Cleaned
from keelway_plugins.datasets.tables.polars_csv import has_spare_rows, read_typed, saved_csv


class EagerPolarsDataset(FileDataset[Any, Any]):
    """A Polars frame, in the `file_format` that is named."""

    _LIBRARIES = ("polars",)
    _ENCODING_FIX = "name its encoding with load_args: {encoding: ...}"
    _FORMATS: tuple[str, ...] = ("avro", "csv", "excel", "ipc", "json", "ndjson", "parquet")
    _READER = "read"
    _PARTITION_ARGUMENTS = ("partition_by",)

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

        read = getattr(pl, f"{self._READER}_{self._file_format}")
        path, arguments = self._load_path(), self._load_args
        if self._storage.is_file(path):
            with self._reading() as file:
                if self._file_format == "csv":
                    return self._read_csv(read, file)
                return read(self._source(file), **arguments)
        if not (glob.has_magic(path) or self._storage.exists(path)):
            raise FileNotFoundError(path)
        if self._protocol == "file":
            return read(path, **arguments)
        return self._read_remote_files(path)

    def save(self, data: Any) -> None:
        frame = data.collect() if hasattr(data, "collect") else data
        if not hasattr(frame, "write_parquet"):
            raise DatasetError(
                f"{self._label} saves Polars frames, and got a {type(data).__name__}."
            )
        if self._is_in_folders:
            write = getattr(frame, f"write_{self._file_format}")
            if len(frame):
                self._write_partitions(lambda folder: write(folder, **self._save_args), _conflict)
            return
        # An append needs the names to put the values under them, even where no header is wanted.
        names = {"include_header": True} if self._appends and self._file_format == "csv" else {}
        with self._writing() as file:
            getattr(frame, f"write_{self._file_format}")(file, **self._save_args | names)
        self._usage = self._usage._replace(is_written=True)

    def _addition(self) -> Addition | None:
        given = self._save_args
        if self._file_format not in ("csv", "ndjson") or "compression" in given:
            return None
        if self._file_format == "ndjson":
            return self._text_addition(starts_line=True, encoding="utf-8")
        rows = CSVAppend(
            self._location,
            given.get("separator", ","),
            given.get("quote_char", '"'),
            wants_header=given.get("include_header", True),
        )
        encoding = "utf-8-sig" if given.get("include_bom") else "utf-8"
        return self._text_addition(align=rows.align, starts_line=True, encoding=encoding)

    def preview(self, nrows: int = 5) -> TablePreview:
        head = self.load().lazy().head(nrows).collect()
        rows = list(map(list, head.rows()))
        return TablePreview({"index": [*range(len(rows))], "columns": head.columns, "data": rows})

    def _source(self, file: IO[bytes]) -> str | bytes:
        """Polars takes a path with brackets for a pattern, and would fetch a URL by itself."""
        source = self._as_source(file)
        # A scan reads when the node collects it, by which time an append may be half done.
        is_growing = self._READER == "scan" and self._appends
        if isinstance(source, str) and not (glob.has_magic(source) or is_growing):
            return source
        file.seek(0)
        return file.read()

    def _read_csv(self, read: Any, file: IO[bytes]) -> Any:
        import polars as pl

        contract = ColumnTypes(self._usage, "polars")

        def parsed(cleaned: Cleaned | None) -> Any:
            if cleaned is None:
                return read_typed(read, self._source(file), self._load_args, contract)
            settings: Arguments = {"separator": cleaned.separator, "encoding": "utf8"}
            if "separator" not in self._load_args:
                settings["decimal_comma"] = False
            with cleaned.file:
                return read_typed(read, cleaned.file.read(), self._load_args | settings, contract)

        # Polars unpacks a compressed file by itself, unless `fs_args` have had us do so.
        is_packed = not self._fs_open_args_load.get("compression")
        compression = compression_of(self._storage.root) if is_packed else None
        saved = saved_csv(file, self._location, self._load_args, contract, compression)
        if saved is None or self._usage.is_written:
            return parsed(None)
        is_lazy = self._READER == "scan"
        return saved.read(parsed, pl.exceptions.PolarsError, None if is_lazy else has_spare_rows)

    def _read_remote_files(self, path: str) -> Any:
        if self._file_format != "parquet":
            raise DatasetError(
                f"'{self._locations()[0]}' is several files. Use partitions.PartitionedDataset."
            )
        require(self, "pyarrow")
        import polars as pl
        import pyarrow as pa
        from pyarrow.dataset import dataset, partitioning

        source = self._storage.glob(path) if glob.has_magic(path) else path
        # Polars keeps the columns of the folders' names in the files too, with their types.
        plain = dataset(source, filesystem=self._fs)
        names = [
            it.partition("=")[0]
            for file in plain.files[:1]
            for it in file.split("/")[:-1]
            if "=" in it
        ]
        is_typed = names and set(names) <= set(plain.schema.names)
        typed = pa.schema(map(plain.schema.field, names)) if is_typed else None
        arguments = {"partitioning": partitioning(typed, flavor="hive")} | self._load_args
        frame = pl.scan_pyarrow_dataset(dataset(source, filesystem=self._fs, **arguments))
        return frame if self._READER == "scan" else frame.collect()

    def _describe(self) -> Arguments:
        return super()._describe() | {"file_format": self._file_format}


class LazyPolarsDataset(EagerPolarsDataset):
    """Loads a `LazyFrame`, and saves either kind of frame."""

    _FORMATS = ("csv", "ipc", "ndjson", "parquet")
    _READER = "scan"


def _conflict(stored: IO[bytes], new: IO[bytes]) -> str | None:
    """Polars reads a folder only if all its files have the same columns and types."""
    import polars as pl

    old, given = pl.read_parquet_schema(stored), pl.read_parquet_schema(new)
    for name in {**old, **given}:
        if (there := old.get(name, "missing")) != (here := given.get(name, "missing")):
            return f"'{name}' is {there} there, and {here} here"
    return None
