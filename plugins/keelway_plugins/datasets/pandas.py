"""pandas frames as CSV, Excel, JSON and Parquet files."""

# The libraries are extras and slow to import, so each is imported where it is used.
import io
import os
from abc import ABC
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from typing import IO, Any

from keelway.errors import DatasetError
from keelway.io import Version
from keelway_plugins.datasets.appending import Addition
from keelway_plugins.datasets.compression import compression_of
from keelway_plugins.datasets.file_dataset import DESCRIBED, Arguments, FileDataset
from keelway_plugins.datasets.libraries import require
from keelway_plugins.datasets.previews import TablePreview
from keelway_plugins.datasets.tables import parquet_folders, sheet_layout
from keelway_plugins.datasets.tables.column_types import ColumnTypes
from keelway_plugins.datasets.tables.csv_appends import CSVAppend
from keelway_plugins.datasets.tables.csv_cleaning import Cleaned
from keelway_plugins.datasets.tables.header import (
    ROWS_EXAMINED,
    header_number,
    names_in,
    without_padding,
)
from keelway_plugins.datasets.tables.json_numbers import exact_json
from keelway_plugins.datasets.tables.long_integers import with_exact_integers
from keelway_plugins.datasets.tables.named_index import with_named_index
from keelway_plugins.datasets.tables.pandas_csv import saved_csv
from keelway_plugins.datasets.tables.pandas_types import read_typed, with_number_types
from keelway_plugins.datasets.tables.sheet_cells import StoredCells, check_numbers_in_text
from keelway_plugins.datasets.tables.workbooks import write_workbook

_NO_INDEX = {"index": False}


class _FrameFile(FileDataset[Any, Any], ABC):
    _LIBRARIES = ("pandas",)
    _ENCODING_FIX = "name its encoding with load_args: {encoding: ...}"

    def preview(self, nrows: int = 5) -> TablePreview:
        """The first rows, for Kedro-Viz."""
        frame = self._head(nrows)
        first = next(iter(frame.values())) if isinstance(frame, dict) else frame
        return TablePreview(first.head(nrows).to_dict(orient="split"))

    def _head(self, nrows: int) -> Any:
        return self.load()

    @property
    def _contract(self) -> ColumnTypes:
        return ColumnTypes(self._usage, "pandas")

    def _text_load_args(self) -> Arguments:
        """pandas tells a compression from a path, and we often hand it an open file."""
        opened = self._fs_open_args_load
        text = {"encoding": opened["encoding"]} if "encoding" in opened else {}
        method = self._load_args.get("compression", "infer")
        if method == "infer":
            method = compression_of(self._storage.root, opened.get("compression", "infer"))
        return text | self._load_args | {"compression": method}

    def _text_save_args(self) -> Arguments:
        method = self._save_args.get("compression", "infer")
        if method == "infer":
            method = compression_of(self._storage.root)
        if method == "zip":
            method = {"method": method, "archive_name": self._filepath.stem}
        is_left_to_us = self._appends or self._fs_open_args_save.get("compression")
        return self._given_save_args | {"compression": None if is_left_to_us else method}

    def _lines_addition(self, **settings: Any) -> Addition:
        setting = self._fs_open_args_save.get("compression")
        method = compression_of(
            self._storage.root, setting or self._save_args.get("compression", "infer")
        )
        return self._text_addition(starts_line=True, compression=method, **settings)

    def _with_index(self, data: Any, arguments: Arguments) -> tuple[Any, Arguments]:
        """Unless the entry says what to write, an index is written only if it holds data."""
        if arguments.keys() & {"index", "columns"}:
            return data, {"index": False} | arguments
        data, is_kept = with_named_index(data, f"'{self._location}'", is_read=self._usage.is_read)
        return data, arguments | {"index": is_kept}


class CSVDataset(_FrameFile):
    """A frame as a CSV file. One that a person saved loads as the clean file would."""

    _implied_save_args = _NO_INDEX

    def load(self) -> Any:
        return self._read()

    def save(self, data: Any) -> None:
        opened = self._fs_open_args_save
        text = {key: opened[key] for key in ("encoding", "errors") if key in opened}
        data, arguments = self._with_index(data, text | self._text_save_args())
        addition = None
        if self._appends:
            # The names are needed to put the values under them, even where no header is wanted.
            arguments["header"] = arguments.get("header") or True
            has_levels = getattr(getattr(data, "columns", None), "nlevels", 1) > 1
            header = data.head(0).to_csv(**arguments) if has_levels else "\n"
            addition = self._addition(header_rows=len(header.splitlines()))
        with self._writing(addition=addition) as file:
            data.to_csv(file, **arguments)
        self._usage = self._usage._replace(is_written=True)

    def _addition(self, header_rows: int = 1) -> Addition:
        given = self._save_args
        rows = CSVAppend(
            self._location,
            given.get("sep", ","),
            given.get("quotechar", '"'),
            given.get("escapechar"),
            wants_header=bool(given.get("header", True)),
            header_rows=header_rows,
        )
        encoding = {"encoding": given["encoding"]} if given.get("encoding") else {}
        return self._lines_addition(align=rows.align, **encoding)

    def _head(self, nrows: int) -> Any:
        return self._read(nrows=nrows, chunksize=None, iterator=False)

    def _read(self, **overrides: Any) -> Any:
        arguments, contract = self._text_load_args() | overrides, self._contract
        is_lazy = bool(arguments.get("chunksize") or arguments.get("iterator"))
        opened = self._opened(lazily=is_lazy)
        with nullcontext(opened) if is_lazy else opened as file:
            is_ours = self._usage.is_written or not file.seekable()
            saved = None if is_ours else saved_csv(file, self._location, arguments, contract)
            read = partial(self._parsed, file, arguments, contract, is_lazy)
            if saved is None:
                return read(None)
            return saved.read(read, ValueError, None if is_lazy else sheet_layout.has_spare_rows)

    def _parsed(
        self,
        file: IO[bytes],
        arguments: Arguments,
        contract: ColumnTypes,
        is_lazy: bool,
        cleaned: Cleaned | None,
    ) -> Any:
        import pandas as pd

        if cleaned:
            file = cleaned.file
            settings = {"sep": cleaned.separator, "encoding": "utf-8", "compression": None}
            arguments = {key: it for key, it in arguments.items() if key != "delimiter"} | settings

        def read(**given: Any) -> Any:
            if file.seekable():
                file.seek(0)
            source = self._as_source(file)
            is_path = isinstance(source, str)
            return pd.read_csv(source, **given if is_path else given | {"memory_map": False})

        with file if cleaned and not is_lazy else nullcontext():
            return read_typed(read, arguments, contract) if file.seekable() else read(**arguments)


class JSONDataset(_FrameFile):
    """A frame as a JSON file, with every digit of its numbers."""

    def load(self) -> Any:
        import pandas as pd

        defaults = {"encoding": "utf-8-sig", "precise_float": True}
        arguments, contract = defaults | self._text_load_args(), self._contract
        is_typed = "dtype" in arguments or arguments.get("orient") == "table"
        if not is_typed and (texts := contract.text_columns()):
            arguments["dtype"] = dict.fromkeys(texts, object)
        if "chunksize" in arguments:
            return pd.read_json(self._opened(lazily=True), **arguments)
        with self._opened() as file:
            frame = pd.read_json(file, **arguments)
        if is_typed or not contract or not hasattr(frame, "columns"):
            return frame
        return with_number_types(frame.infer_objects(), contract.of(frame.columns))

    def save(self, data: Any) -> None:
        arguments = self._text_save_args()
        if arguments.get("orient") == "records" and "index" not in arguments:
            place, fix = f"'{self._location}'", "call reset_index() in the node that makes it"
            named, is_kept = with_named_index(data, place, is_read=self._usage.is_read, to_keep=fix)
            data = named.reset_index() if is_kept else data
        compression = arguments.pop("compression")
        text = None if "double_precision" in arguments else exact_json(data, arguments)
        with self._writing() as file:
            if text is None:
                data.to_json(file, compression=compression, **arguments)
                return
            # Only this opens a file as `to_json` does, for each of its `compression` settings.
            from pandas.io.common import get_handle

            with get_handle(file, "w", compression=compression) as opened:
                opened.handle.write(text)

    def _addition(self) -> Addition | None:
        return self._lines_addition(encoding="utf-8") if self._save_args.get("lines") else None


class ParquetDataset(_FrameFile):
    """Loads a file or a folder of them. Saves one file or, with `partition_cols`, folders."""

    _PARTITION_ARGUMENTS = ("partition_cols",)

    def load(self) -> Any:
        read = partial(self._read, self._load_path())
        nullable = self._load_args | {"dtype_backend": "numpy_nullable"}
        return with_exact_integers(read(self._load_args), partial(read, nullable))

    def _read(self, path: str, arguments: Arguments) -> Any:
        import pandas as pd

        if self._protocol == "file" and not os.path.isdir(path):
            return pd.read_parquet(path, **arguments)
        if not self._storage.is_file(path):
            return parquet_folders.read_frame(self._storage, path, arguments)
        return pd.read_parquet(self._opened(lazily=True), **arguments)

    def save(self, data: Any) -> None:
        if self._is_in_folders:
            write = partial(parquet_folders.write_frame, data, self._save_args)
            self._write_partitions(write, parquet_folders.frame_conflict)
            return
        with self._writing() as file:
            data.to_parquet(file, **self._save_args)


class ExcelDataset(_FrameFile):
    """A frame, or a dict of frames by sheet name. `save_args.writer` goes to `ExcelWriter`."""

    _implied_save_args = _NO_INDEX
    _DESCRIBED = (*DESCRIBED, "writer_args")
    _UNSHOWN = ("writer_args",)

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
        if self._writer_args.get("mode") == "a":
            if version:
                raise DatasetError("A saved version never changes, so it cannot be appended to.")
            # Sheets are added inside the workbook, which is then replaced whole.
            self._mode, self._appends, self._atomic = "w", True, True

    def load(self) -> Any:
        return self._read(self._load_args)

    def save(self, data: Any) -> None:
        is_many = isinstance(data, Mapping)
        sheets = [
            self._sheet(frame, self._given_save_args | ({"sheet_name": name} if is_many else {}))
            for name, frame in (data.items() if is_many else [(None, data)])
        ]
        if self._appends:
            self._check_can_append()
            change = partial(write_workbook, sheets, self._writer_args)
            self._storage.update(self._storage.root, change, appends=False)
        else:
            workbook = write_workbook(sheets, self._writer_args, io.BytesIO())
            with self._writing() as file:
                file.write(workbook)
        self._usage = self._usage._replace(is_written=True)

    def _sheet(self, frame: Any, given: Arguments) -> tuple[Any, Arguments]:
        frame, arguments = self._with_index(frame, given)
        # Merged cells would leave a label in only the first of its rows.
        is_flat = getattr(getattr(frame, "columns", None), "nlevels", 1) == 1
        is_ours = arguments["index"] and "index" not in given
        return frame, {"merge_cells": False} | arguments if is_ours and is_flat else arguments

    def _addition(self) -> Addition | None:
        if self._mode == "a":
            raise DatasetError(
                f"'{self._location}' cannot be appended to: bytes after a workbook's end spoil "
                "it. To add sheets, write save_args: {writer: {mode: a}} in place of 'mode: a'."
            )
        return Addition()

    def _head(self, nrows: int) -> Any:
        return self._read(self._load_args | {"nrows": nrows})

    def _read(self, given: Arguments) -> Any:
        import pandas as pd

        arguments = dict(given)
        opening = {key: arguments.pop(key) for key in ("engine", "engine_kwargs") if key in given}
        wanted = arguments.pop("sheet_name", 0)
        with self._opened() as file, pd.ExcelFile(file, **opening) as book:
            cells = StoredCells(file)
            if wanted is not None and not isinstance(wanted, list):
                return self._table(book, cells, wanted, arguments)
            names = book.sheet_names if wanted is None else wanted
            return {name: self._table(book, cells, name, arguments) for name in names}

    def _table(self, book: Any, cells: StoredCells, sheet: str | int, arguments: Arguments) -> Any:
        import pandas as pd

        read, contract = partial(pd.read_excel, book, sheet), self._contract
        if self._usage.is_written:
            return read_typed(read, arguments, contract)
        name = book.sheet_names[sheet] if isinstance(sheet, int) else sheet
        place = f"Sheet {name!r} of '{self._location}'"
        if arguments.keys() & {"header", "names", "skiprows"}:
            frame = read_typed(read, arguments, contract)
        else:
            frame, arguments = self._found_table(book, sheet, arguments, place)
            asked = {*names_in(arguments), *contract.named}
            if (names := without_padding(list(frame.columns), asked)) != list(frame.columns):
                frame.columns = names
        if "usecols" not in self._load_args and (frame.empty or frame.isna().any(axis=None)):
            cells.check_formulas(name, place)
        has_marks = arguments.keys() & {"decimal", "thousands", "converters"}
        if not has_marks and cells.may_have_grouped_text():
            check_numbers_in_text(frame, read(**arguments | {"dtype": object}), place)
        return frame

    def _found_table(
        self, book: Any, sheet: str | int, arguments: Arguments, place: str
    ) -> tuple[Any, Arguments]:
        """The table in a sheet whose layout the entry leaves open, and the arguments for it."""
        import pandas as pd

        read, contract = partial(pd.read_excel, book, sheet), self._contract
        may_be_cover = "sheet_name" not in self._load_args and len(book.sheet_names) > 1
        # Arguments that name columns fail under a title, so the sheet is then examined first.
        top = sheet_layout.cells_of(book, sheet, ROWS_EXAMINED) if arguments or may_be_cover else []
        if may_be_cover:
            sheet_layout.check_is_no_cover(book, top, self._location)
        frame = None if header_number(top) else read_typed(read, arguments, contract)
        if frame is not None and sheet_layout.looks_clean(frame):
            return frame, arguments
        rows = sheet_layout.cells_of(book, sheet)
        has_end = bool(arguments.keys() & {"nrows", "skipfooter"})
        sheet_layout.check_stray_rows(rows, place, has_end=has_end)
        found = sheet_layout.arguments_for(rows, place)
        if found or frame is None:
            frame = read_typed(read, found | arguments, contract)
        return frame, found | arguments
