"""A dataset as a table that DuckDB can query."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb

from keelway.errors import DatasetError, KeelwayError
from keelway.inspection.tables import files
from keelway.io.traits import Dataset, Traits, is_stored
from keelway.masking import mask

# As pandas would: dates stay text.
_CSV = "header = true, sample_size = -1, auto_type_candidates = ['BOOLEAN', 'BIGINT', 'DOUBLE']"
# A file's statistics leave NaN out, and DuckDB would conclude from them that there is none.
_PARQUET = "union_by_name = true, can_have_nan = true"
# Where pandas keeps an index that has no name. It only numbers the rows.
_ROW_NUMBERS = r"__index_level_\d+__"


class Table(NamedTuple):
    database: Any
    # What follows FROM.
    source: str
    # DuckDB's type of each.
    columns: dict[str, str]
    rows: int
    place: str
    # The column that holds each row's partition, and the partitions, of which some may be empty.
    partition_column: str | None
    partitions: frozenset[str]

    def first_rows(self, count: int) -> list[tuple[str | None, ...]]:
        texts = ", ".join(f"{quoted(name)}::VARCHAR" for name in self.columns)
        return list(
            self.database.sql(f"SELECT {texts} FROM {self.source} LIMIT {count}").fetchall()
        )


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def place_of(dataset: Dataset) -> str:
    traits = Traits(dataset)
    place = next(iter(traits.locations() or ()), type(traits.storing).__name__)
    if traits.table_name:
        place += f", table {traits.table_name}"
    if traits.versioned:
        place += f", version {traits.versioned.resolve_load_version()}"
    return mask(place)


@contextmanager
def opened(datasets: Mapping[str, Dataset]) -> Iterator[list[Table]]:
    """The datasets, by what an error should call them, as tables of one database."""
    with TemporaryDirectory(prefix="keelway-") as folder:
        settings = {"temp_directory": f"{folder}/spilled", "autoinstall_known_extensions": "false"}
        sizes, tables = [], list[Table]()
        for label, dataset in datasets.items():
            with _reading(label):
                if not is_stored(dataset):
                    raise DatasetError(
                        "It is kept only in memory. Give it an entry that stores it."
                    )
                sizes.append(files.csv_bytes(dataset))
        # Both files are read in the same way, or their types could differ.
        is_large = max(sizes) > files.LARGE_CSV_BYTES
        local = files.Files(Path(folder), streams_csv=is_large, keeps_zeros=len(datasets) > 1)
        with duckdb.connect(config={**settings}) as database:
            database.execute("SET enable_progress_bar = false")
            for label, dataset in datasets.items():
                with _reading(label):
                    name = f"table_{len(tables)}"
                    tables.append(_table(database, name, local.of(dataset), place_of(dataset)))
            yield tables


@contextmanager
def _reading(label: str) -> Iterator[None]:
    try:
        yield
    except KeelwayError as error:
        error.args = (f"Cannot read {label}: {error}",)
        raise
    except Exception as error:  # A store or a library may raise anything.
        raise DatasetError(f"Cannot read {label}: {type(error).__name__}: {error}") from error


def _table(database: Any, name: str, parts: list[files.Part], place: str) -> Table:
    paths = ", ".join(_text(part.path) for part in parts)
    is_csv = any(part.path.suffix == ".csv" for part in parts)
    reader, options = ("read_csv", _CSV) if is_csv else ("read_parquet", _PARQUET)
    source = f"{reader}([{paths}], hive_partitioning = false, {options}"
    found = database.sql(f"DESCRIBE FROM {source})").fetchall()
    columns = {it[0]: it[1] for it in found if not re.fullmatch(_ROW_NUMBERS, it[0])}
    values = [_without_nan(quoted(column), kind) for column, kind in columns.items()]
    keys, partition = {str(it.path): it.key for it in parts if it.key is not None}, None
    if keys:
        partition = "partition"
        while partition in map(str.lower, columns):
            partition = f"_{partition}"
        pairs = ", ".join(f"({_text(path)}, {_text(key)})" for path, key in keys.items())
        source += f", filename = '__file') JOIN (VALUES {pairs}) AS k(__file, __key) USING (__file"
        values.insert(0, f"__key AS {quoted(partition)}")
        columns = {partition: "VARCHAR"} | columns
    # A view would have a large CSV file sniffed anew by each query.
    kind = "TEMP TABLE" if is_csv else "VIEW"
    database.execute(f"CREATE {kind} {name} AS SELECT {', '.join(values)} FROM {source})")
    [rows] = database.sql(f"SELECT count(*) FROM {name}").fetchall()[0]
    return Table(database, name, columns, rows, place, partition, frozenset(keys.values()))


def _without_nan(column: str, kind: str) -> str:
    """NaN is a missing value, as NULL is, and a library may write either for the other."""
    is_float = kind in ("FLOAT", "DOUBLE")
    return f"if(isnan({column}), NULL, {column}) AS {column}" if is_float else column
