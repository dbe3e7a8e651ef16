"""pandas frames as CSV, Excel, JSON and Parquet files."""

import io
import os
import warnings
from abc import ABC
from contextlib import suppress
from typing import Any, ClassVar

from keelway.errors import DatasetError, KeelwayWarning
from keelway.io import Version
from keelway.masking import mask
from keelway_plugins.datasets import table_layout
from keelway_plugins.datasets.file_dataset import Arguments, FileDataset
from keelway_plugins.datasets.libraries import require
from keelway_plugins.datasets.previews import TablePreview
from keelway_plugins.datasets.workbooks import write_workbook

_ARGUMENT_NAMES = table_layout.ArgumentNames("sep", "skiprows", 'decimal: ","')
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip", ".zst": "zstd"}


class _FrameFile(FileDataset[Any, Any], ABC):
    _LIBRARIES = ("pandas",)
    _ENCODING_FIX = "name its encoding with load_args: {encoding: ...}"

    def preview(self, nrows: int = 5) -> TablePreview:
        frame = self._head(nrows)
        first = next(iter(frame.values())) if isinstance(frame, dict) else frame
        return TablePreview(first.head(nrows).to_dict(orient="split"))

    def _head(self, nrows: int) -> Any:
        return self.load()

    def _arguments(self, given: Arguments) -> Arguments:
        if "storage_options" in given:
            self._warn("ignores 'storage_options'. Move them to 'credentials' or 'fs_args'.")
        if "a" in given.get("mode", "") and not self._appends:
            self._warn(
                "is replaced by each save, whatever save_args say. To append, write "
                "fs_args: {open_args_save: {mode: a}}."
            )
        return {key: it for key, it in given.items() if key not in ("storage_options", "mode")}

    def _text_arguments(self, given: Arguments) -> Arguments:
        """pandas tells a compression from a path, and we often hand it an open file."""
        arguments = self._arguments(given)
        stem, suffix = os.path.splitext(self._filepath.name)
        method = arguments.get("compression", "infer")
        if method == "infer" and given is self._load_args:
            method = self._fs_open_args_load.get("compression", method)
        if method == "infer":
            method = _COMPRESSIONS.get(suffix.lower())
        if given is self._save_args and method == "zip":
            method = {"method": method, "archive_name": stem}
        if given is self._save_args and self._fs_open_args_save.get("compression"):
            method = None
        return arguments | {"compression": method}

    def _warn(self, advice: str) -> None:
        warnings.warn(mask(f"'{self._locations()[0]}' {advice}"), KeelwayWarning, stacklevel=1)


class CSVDataset(_FrameFile):
    DEFAULT_SAVE_ARGS: ClassVar[Arguments] = {"index": False}

    def load(self) -> Any:
        import pandas as pd

        try:
            frame = self._read()
        except UnicodeError:
            raise
        except ValueError as error:
            if advice := self._advice():
                raise DatasetError(f"'{self._locations()[0]}' {advice}") from error
            raise
        if isinstance(frame, pd.DataFrame):
            # pandas takes the cells that a short header leaves over for an index.
            has_spare_cells = "index_col" not in self._load_args and not isinstance(
                frame.index, pd.RangeIndex
            )
            is_suspect = has_spare_cells or table_layout.looks_misread(frame.columns)
            advice = self._advice() if is_suspect else None
            if advice := advice or table_layout.frame_advice(frame, is_text=True):
                self._warn(advice)
        return frame

    def save(self, data: Any) -> None:
        opened = self._fs_open_args_save
        text = {key: opened[key] for key in ("encoding", "errors") if key in opened}
        with self._writing() as file:
            data.to_csv(file, **text | self._text_arguments(self._save_args))

    def _read(self, **overrides: Any) -> Any:
        import pandas as pd

        return pd.read_csv(self._source(), **self._text_arguments(self._load_args) | overrides)

    def _head(self, nrows: int) -> Any:
        return self._read(nrows=nrows, chunksize=None, iterator=False)

    def _advice(self) -> str | None:
        import pandas as pd

        given = self._text_arguments(self._load_args)
        # Advice is a courtesy, and must never hide the result or the error of the load.
        with suppress(Exception):
            lines = pd.read_csv(
                self._source(),
                **{key: given[key] for key in ("compression", "encoding") if key in given},
                sep="\x1f",
                quoting=3,
                names=["line"],
                dtype=str,
                nrows=table_layout.LINES_EXAMINED,
                na_filter=False,
                skip_blank_lines=False,
            )["line"].tolist()
            separator = given.get("sep", given.get("delimiter", ",")) or "detected"
            return table_layout.csv_advice(
                lines,
                _ARGUMENT_NAMES,
                separator if given.keys() & {"sep", "delimiter"} else None,
                header_is_set=bool(given.keys() & {"header", "names", "skiprows", "comment"}),
            )
        return None


class JSONDataset(_FrameFile):
    def load(self) -> Any:
        import pandas as pd

        arguments = {"encoding": "utf-8-sig"} | self._text_arguments(self._load_args)
        if "chunksize" in arguments:
            return pd.read_json(self._source(), **arguments)
        with self._storage.open(self._load_path()) as file:
            return pd.read_json(file, **arguments)

    def save(self, data: Any) -> None:
        with self._writing() as file:
            data.to_json(file, **self._text_arguments(self._save_args))


class ParquetDataset(_FrameFile):
    """Loads a file or a folder of them, and saves one file."""

    def load(self) -> Any:
        import pandas as pd

        arguments, path = self._arguments(self._load_args), self._load_path()
        if self._protocol != "file" and not self._storage.is_file(path):
            return pd.read_parquet(path, filesystem=self._fs, **arguments)
        return pd.read_parquet(self._source(), **arguments)

    def save(self, data: Any) -> None:
        if "partition_cols" in self._save_args:
            raise DatasetError(
                "ParquetDataset saves one file, so it cannot take 'partition_cols'. "
                "Use partitions.PartitionedDataset."
            )
        with self._writing() as file:
            data.to_parquet(file, **self._arguments(self._save_args))


class ExcelDataset(_FrameFile):
    """A frame, or a dict of frames by sheet name. `save_args.writer` goes to `ExcelWriter`."""

    DEFAULT_SAVE_ARGS: ClassVar[Arguments] = {"index": False}

    def __init__(
        self,
        *,
        filepath: str | os.PathLike[str],
        engine: str = "openpyxl",
        load_args: Arguments | None = None,
        save_args: Arguments | None = None,
        version: Version | None = None,
        credentials: Arguments | None = None,
        fs_args: Arguments | None = None,
        metadata: Arguments | None = None,
    ) -> None:
        super().__init__(
            filepath=filepath,
            load_args={"engine": "openpyxl", **(load_args or {})},
            save_args=save_args,
            version=version,
            credentials=credentials,
            fs_args=fs_args,
            metadata=metadata,
        )
        self._writer_args = {"engine": engine, **(self._save_args.pop("writer", None) or {})}
        if self._writer_args["engine"] == self._load_args["engine"] == "openpyxl":
            require(self, "openpyxl")
        if version and self._writer_args.get("mode") == "a":
            raise DatasetError("A saved version never changes, so it cannot be appended to.")
        # Sheets are added inside the workbook; bytes after its end would only spoil it.
        self._appends, self._atomic = False, True

    def load(self) -> Any:
        loaded = self._read(**self._load_args)
        header_is_set = self._load_args.keys() & {"header", "names", "skiprows"}
        only = self._load_args.get("sheet_name", 0)
        for sheet, frame in (loaded if isinstance(loaded, dict) else {only: loaded}).items():
            is_suspect = len(frame) and table_layout.looks_misread(frame.columns)
            advice = self._title_advice(sheet) if is_suspect and not header_is_set else None
            if advice := advice or table_layout.frame_advice(frame, is_text=False):
                self._warn(advice if sheet == 0 else f"(sheet {sheet!r}) {advice}")
        return loaded

    def save(self, data: Any) -> None:
        workbook = io.BytesIO()
        adds_sheets = self._writer_args.get("mode") == "a" and self.exists()
        if adds_sheets:
            with self._reading() as earlier:
                workbook.write(earlier.read())
        writer_args = self._writer_args | {"mode": "a" if adds_sheets else "w"}
        write_workbook(workbook, data, writer_args, self._arguments(self._save_args))
        with self._writing() as file:
            file.write(workbook.getbuffer())

    def _read(self, **arguments: Any) -> Any:
        import pandas as pd

        return pd.read_excel(self._source(), **self._arguments(arguments))

    def _head(self, nrows: int) -> Any:
        return self._read(**self._load_args | {"nrows": nrows})

    def _title_advice(self, sheet: str | int) -> str | None:
        cells = self._read(
            engine=self._load_args["engine"],
            sheet_name=sheet,
            header=None,
            nrows=table_layout.LINES_EXAMINED,
            na_filter=False,
        )
        return table_layout.sheet_advice(cells.map(str).to_numpy().tolist())
