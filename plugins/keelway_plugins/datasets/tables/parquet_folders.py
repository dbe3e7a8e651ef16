"""A Parquet table as folders such as `month=3`, of which a save replaces those that it holds."""

# The libraries are extras and slow to import, so each is imported where it is used.
import base64
import os
import posixpath
import shutil
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

from keelway.errors import DatasetError
from keelway_plugins.datasets.storage import Drafts, LocalStorage, Storage

# The names of folders are text, so the types of their columns are kept in each file.
_TYPES = b"keelway.partition_types.1"
_MOST_PARTITIONS = 100_000


def replace_partitions(storage: Storage, root: str, write: Callable[[str], None]) -> None:
    """`write` saves the table to an empty local folder, in its library's own layout."""
    if storage.is_file(root):
        raise DatasetError(f"'{root}' is one file, and this entry saves a folder. Remove the file.")
    old = _data_files(storage, root)
    with TemporaryDirectory(prefix="keelway-") as folder, Drafts() as drafts:
        write(folder)
        made: dict[str, list[str]] = {}
        for path in LocalStorage(folder).files_under(folder):
            made.setdefault(posixpath.dirname(path[len(folder) :]), []).append(path)
        for partition, paths in made.items():
            _check_layout(root, partition, old)
            for number, path in enumerate(paths):
                draft = storage.draft(f"{root}{partition}/part-{number}.parquet")
                with open(path, "rb") as source, drafts.writing(draft) as file:
                    shutil.copyfileobj(source, file)
                os.unlink(path)
    replaced = {root + partition for partition in made}
    storage.remove(
        [
            it
            for it in old
            if posixpath.dirname(it) in replaced - {root} and it not in drafts.targets
        ]
    )


def _data_files(storage: Storage, root: str) -> list[str]:
    return [it for it in storage.files_under(root) if not posixpath.basename(it).startswith("_")]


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
    # Row numbers would repeat between saves, and be a column in only some of the files.
    keeps_index = arguments.get("index", any(data.index.names))
    table = pa.Table.from_pandas(data, preserve_index=keeps_index)
    fields = [table.schema.field(name) for name in columns]
    plain = (it.with_type(getattr(it.type, "value_type", it.type)) for it in fields)
    types = base64.b64encode(pa.schema(plain).serialize().to_pybytes())
    table = table.replace_schema_metadata(table.schema.metadata | {_TYPES: types})
    options = {"max_partitions": _MOST_PARTITIONS, "use_threads": False} | options
    pq.write_to_dataset(table, folder, columns, **options)


def read_frame(storage: Storage, root: str, arguments: dict[str, Any]) -> Any:
    import pandas as pd
    import pyarrow as pa
    import pyarrow.dataset as ds
    import pyarrow.parquet as pq

    filesystem = None if storage.protocol == "file" else storage.filesystem
    first = next((it for it in _data_files(storage, root) if it.endswith("/part-0.parquet")), None)
    schema = pq.read_schema(first, filesystem=filesystem) if first else None
    if not (schema and _TYPES in (schema.metadata or ())):
        return pd.read_parquet(root, filesystem=filesystem, **arguments)
    types = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(schema.metadata[_TYPES])))
    typed = {"partitioning": ds.partitioning(types, flavor="hive")}
    frame = pd.read_parquet(root, filesystem=filesystem, **typed | arguments)
    order = [it["name"] for it in schema.pandas_metadata["columns"] if it["name"] in frame]
    return frame[order] if len(order) == frame.shape[1] and "columns" not in arguments else frame
