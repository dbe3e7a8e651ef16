"""A Parquet table as folders such as `month=3`, of which a save replaces those that it holds."""

# The libraries are extras and slow to import, so each is imported where it is used.
import base64
import os
import posixpath
import shutil
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import IO, Any

from keelway.errors import DatasetError
from keelway_plugins.datasets.storage import Drafts, LocalStorage, Storage

# The names of folders are text, so the types of their columns are kept in each file.
_TYPES = b"keelway.partition_types.1"
_MOST_PARTITIONS = 100_000
# Given a stored file and a new one, it says why they cannot be read as one table, if that is so.
Conflict = Callable[[IO[bytes], IO[bytes]], str | None]


def replace_partitions(
    storage: Storage, root: str, write: Callable[[str], None], conflict: Conflict
) -> None:
    """`write` saves the table to an empty local folder, in its library's own layout."""
    if storage.is_file(root):
        raise DatasetError(f"'{root}' is one file, and this entry saves a folder. Remove the file.")
    old = _data_files(storage, root)
    with TemporaryDirectory(prefix="keelway-") as folder, Drafts() as drafts:
        write(folder)
        made: dict[str, list[str]] = {}
        for path in LocalStorage(folder).files_under(folder):
            made.setdefault(posixpath.dirname(path[len(folder) :]), []).append(path)
        replaced = {root + partition for partition in made}
        kept = [it for it in old if posixpath.dirname(it) not in replaced]
        for partition, paths in list(made.items())[:1]:
            _check_layout(root, partition, old)
            for path in {*kept[:1], *kept[-1:]}:
                with storage.reading(path) as stored, open(paths[0], "rb") as new:
                    if cause := conflict(stored, new):
                        raise DatasetError(
                            f"The data cannot be one table with '{path}': {cause}. Convert the "
                            "data, or move the old files away and save every partition again."
                        )
        for partition, paths in made.items():
            for number, path in enumerate(paths):
                draft = storage.draft(f"{root}{partition}/part-{number}.parquet")
                with open(path, "rb") as source, drafts.writing(draft) as file:
                    shutil.copyfileobj(source, file)
                os.unlink(path)
    storage.remove(
        [
            it
            for it in old
            if posixpath.dirname(it) in replaced - {root} and it not in drafts.targets
        ]
    )


def _data_files(storage: Storage, root: str) -> list[str]:
    files = storage.files_under(root)
    return [it for it in files if not posixpath.basename(it).startswith(("_", "."))]


def _check_layout(root: str, partition: str, old: list[str]) -> None:
    def columns(folder: str) -> list[str]:
        return [step.partition("=")[0] for step in folder.split("/") if step]

    for path in old[:1] + old[-1:]:
        if columns(posixpath.dirname(path[len(root) :])) != columns(partition):
            raise DatasetError(
                f"'{path}' is not partitioned by {' and '.join(columns(partition))}, so this save "
                "could double its rows. Move the folder's old files away."
            )


def write_frame(data: Any, arguments: dict[str, Any], folder: str) -> None:
    """What pandas does with `partition_cols`, but keeping the types of those columns."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    options = {key: it for key, it in arguments.items() if key not in ("engine", "index")}
    given = options.pop("partition_cols")
    columns = [given] if isinstance(given, str) else list(given)
    if hidden := [name for name in columns if str(name).startswith(("_", "."))]:
        raise DatasetError(
            f"A load would skip the folders of '{hidden[0]}', as its name starts with "
            f"'{hidden[0][0]}'. Rename the column."
        )
    # Row numbers would repeat between saves, and be a column in only some of the files.
    keeps_index = arguments.get("index", any(data.index.names))
    table = pa.Table.from_pandas(data, preserve_index=keeps_index)
    fields = [table.schema.field(name) for name in columns]
    plain = (it.with_type(getattr(it.type, "value_type", it.type)) for it in fields)
    types = base64.b64encode(pa.schema(plain).serialize().to_pybytes())
    table = table.replace_schema_metadata(table.schema.metadata | {_TYPES: types})
    options = {"max_partitions": _MOST_PARTITIONS, "use_threads": False} | options
    pq.write_to_dataset(table, folder, columns, **options)


def frame_conflict(stored: IO[bytes], new: IO[bytes]) -> str | None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schemas = [pq.read_schema(stored), pq.read_schema(new)]
    try:
        _widest(schemas)
        keys = [it for it in map(_partition_types, schemas) if it is not None]
        _widest(keys)
    except pa.ArrowException as error:
        return str(error)
    # One moment gives its folder another name in each unit and zone, and would be there twice.
    for old, field in zip(keys[0], keys[-1], strict=True):
        if old.type != field.type and all(pa.types.is_temporal(it.type) for it in (old, field)):
            return f"'{field.name}' is {old.type} there, and {field.type} here"
    return None


def _partition_types(schema: Any) -> Any:
    """None for another program's file."""
    import pyarrow as pa

    noted = (schema.metadata or {}).get(_TYPES)
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(noted))) if noted else None


def _widest(schemas: list[Any]) -> Any:
    import pyarrow as pa

    # A dictionary is only a way to store its values, and has no type in common with them.
    kinds = {(it.name, pa.types.is_dictionary(it.type)) for schema in schemas for it in schema}

    def plain(field: Any) -> Any:
        is_mixed = pa.types.is_dictionary(field.type) and (field.name, False) in kinds
        return field.with_type(field.type.value_type) if is_mixed else field

    plains = [pa.schema(map(plain, it), it.metadata) for it in schemas]
    return pa.unify_schemas(plains, promote_options="permissive")


def read_frame(storage: Storage, root: str, arguments: dict[str, Any]) -> Any:
    import pandas as pd
    import pyarrow.dataset as ds

    filesystem = None if storage.protocol == "file" else storage.filesystem
    if not any(it.endswith("/part-0.parquet") for it in _data_files(storage, root)):
        return pd.read_parquet(root, filesystem=filesystem, **arguments)
    # pandas would go by the first file, and lose a column that only later ones have.
    schemas = [it.physical_schema for it in ds.dataset(root, filesystem=filesystem).get_fragments()]
    if not (keys := [it for it in map(_partition_types, schemas) if it is not None]):
        return pd.read_parquet(root, filesystem=filesystem, **arguments)
    types = _widest(keys)
    schema = _widest([*schemas, types])
    typed = {"partitioning": ds.partitioning(types, flavor="hive"), "schema": schema}
    frame = pd.read_parquet(root, filesystem=filesystem, **typed | arguments)
    first = [it["name"] for it in (schema.pandas_metadata or {}).get("columns", ())]
    order = list(dict.fromkeys([*(it for it in first if it in frame), *frame.columns]))
    return frame if "columns" in arguments else frame[order]
