"""Gives any dataset's rows as local files, which DuckDB reads without holding them in memory."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from keelway.errors import DatasetError
from keelway.io.traits import Dataset, Traits

# Up to this size, a CSV file is read by its dataset, exactly as a node would get it.
LARGE_CSV_BYTES = 256 << 20


class NotATableError(DatasetError):
    """The dataset holds something other than rows, such as a model or an image."""

    def __init__(self, data: Any) -> None:
        super().__init__(f"It holds a {type(data).__name__}, which is not a table of rows.")
        self.data = data


class Part(NamedTuple):
    path: Path
    # Its partition or its sheet, if the dataset has those.
    key: str | None = None


class Files:
    """Writes what it needs into a temporary folder."""

    def __init__(self, folder: Path, *, streams_csv: bool, keeps_zeros: bool) -> None:
        self._folder, self._streams_csv, self._keeps_zeros = folder, streams_csv, keeps_zeros

    def of(self, dataset: Dataset) -> list[Part]:
        traits = Traits(dataset)
        traits.check_locations(write=False)
        if traits.has_partitions:
            loaders = traits.partition_loaders()
            if not loaders:
                raise DatasetError("It has no partitions. Run the node that saves them.")
            return list(self._written(loaders))
        kind, path = traits.plain_file or (None, "")
        if kind == "parquet" or (kind == "csv" and self._streams_csv):
            local = self._fetched(traits, path, kind)
            if local.is_file() and (kind == "csv" or not _has_unstored_column(local)):
                return [Part(local)]
            if kind == "parquet" and local.is_dir():
                return list(self._written(_batches(local)))
        if kind == "csv" and self._keeps_zeros:
            loaded = dataset.load()
            rows = _as_arrow(loaded.collect() if hasattr(loaded, "collect") else loaded)
            return list(self._written(_with_zeros(rows, self._fetched(traits, path, kind))))
        return list(self._written(dataset.load))

    def _fetched(self, traits: Traits, path: str, kind: str) -> Path:
        """Under a plain name, since DuckDB would read `*`, `[` or `year=` in the real one."""
        local = self._folder / f"{uuid4().hex}.{kind}"
        if traits.local_path():
            local.symlink_to(os.path.abspath(path))
        elif traits.filesystem.isfile(path):
            traits.filesystem.get_file(path, str(local))
        elif traits.filesystem.isdir(path):
            traits.filesystem.get(path, str(local), recursive=True)
        return local

    def _written(self, data: Any, key: str | None = None) -> Iterator[Part]:
        if isinstance(data, partial) or type(data).__name__ in ("function", "method"):
            data = data()
        if isinstance(data, Iterator):
            for chunk in data:
                yield from self._written(chunk, key)
        elif isinstance(data, Mapping) and data and all(map(_holds_rows, data.values())):
            for name, part in data.items():
                yield from self._written(part, f"{key}/{name}" if key else str(name))
        else:
            path = self._folder / f"{uuid4().hex}.parquet"
            if hasattr(data, "sink_parquet"):
                data.sink_parquet(path)
            else:
                pq.write_table(_as_arrow(data), path)
            yield Part(path, key)


def csv_bytes(dataset: Dataset) -> int:
    """The size of a CSV file that DuckDB could read by itself, and 0 for anything else."""
    traits = Traits(dataset)
    traits.check_locations(write=False)
    kind, path = traits.plain_file or (None, "")
    is_file = kind == "csv" and traits.filesystem.isfile(path)
    return int(traits.filesystem.size(path) or 0) if is_file else 0


def _with_zeros(rows: Any, file: Path) -> Any:
    """A load takes the code 02134 for a number, which would hide that a change lost its zero."""
    import pyarrow.compute as pc
    from pyarrow import csv

    kinds = pa.types.is_integer, pa.types.is_floating
    numbers = {it.name: pa.string() for it in rows.schema if any(of(it.type) for of in kinds)}
    options = csv.ConvertOptions(column_types=numbers, strings_can_be_null=True)
    try:
        texts = csv.read_csv(file, convert_options=options)
    except (pa.ArrowException, OSError):  # Only its dataset knows the layout of an untidy file.
        return rows
    for name in numbers:
        at = texts.schema.get_field_index(name)
        if (
            at >= 0
            and len(texts) == len(rows)
            and pc.any(pc.match_substring_regex(texts[at], r"^0\d")).as_py()
        ):
            rows = rows.set_column(rows.schema.get_field_index(name), name, texts[at])
    return rows


def _holds_rows(value: Any) -> bool:
    return callable(value) or hasattr(value, "columns")


def _batches(folder: Path) -> Iterator[Any]:
    import pyarrow.dataset as ds  # Slow to import, and few datasets are folders.

    found = ds.dataset(folder)
    # By itself it would go by the first file, and miss a column that only a later one has.
    stored = [it.physical_schema for it in found.get_fragments()] or [found.schema]
    schema = pa.unify_schemas(stored, promote_options="permissive")
    values: dict[str, set[str]] = {}
    for path in found.files:
        for step in Path(path).relative_to(folder).parts[:-1]:
            if "=" in step:
                name, _, value = map(unquote, step.partition("="))
                values.setdefault(name, set()).add(value)
    keys = pa.schema((name, _key_type(name, it, schema)) for name, it in values.items())
    schema = pa.unify_schemas([schema, keys])
    found = ds.dataset(folder, schema=schema, partitioning=ds.partitioning(keys, flavor="hive"))
    yield schema.empty_table()
    yield from (pa.Table.from_batches([it]) for it in found.to_batches())


def _key_type(name: str, values: set[str], stored: Any) -> Any:
    """Of a column that folders are named after. pyarrow would take `zip=02134` for a number."""
    if name in stored.names:
        return stored.field(name).type
    noted = (stored.pandas_metadata or {}).get("columns", ())
    is_text = any(it["name"] == name and it["pandas_type"] in ("unicode", "object") for it in noted)
    is_whole = all(
        re.fullmatch(r"0|-?[1-9]\d{0,17}|__HIVE_DEFAULT_PARTITION__", it) for it in values
    )
    return pa.int64() if is_whole and not is_text else pa.string()


def _has_unstored_column(file: Path) -> bool:
    """pandas keeps a named index that counts up only as a note."""
    note = json.loads((pq.read_schema(file).metadata or {}).get(b"pandas", "{}"))
    return any(isinstance(it, dict) and it["name"] for it in note.get("index_columns", ()))


def _as_arrow(data: Any) -> Any:
    library = type(data).__module__.partition(".")[0]
    if isinstance(data, pa.Table):
        return data
    if library == "pandas":
        frame = data.to_frame() if data.ndim == 1 else data
        frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
        columns = [_column(frame.iloc[:, at]) for at in range(frame.shape[1])]
        return pa.table(columns, names=[*map(str, frame.columns)])
    if isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        names = list(dict.fromkeys(name for row in data for name in row))
        columns = [_column([row.get(name) for row in data]) for name in names]
        return pa.table(columns, names=[*map(str, names)])
    method = {"polars": "to_arrow", "ibis": "to_pyarrow", "pyspark": "toArrow"}.get(library)
    if method is None:
        raise NotATableError(data)
    return getattr(data, method)()


def _column(values: Any) -> Any:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Values of several types. 1 is not "1".
        return pa.array([None if it is None or it != it else repr(it) for it in values])
