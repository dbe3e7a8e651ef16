"""A pandas frame as a Delta Lake table, through deltalake."""

# The libraries are extras and slow to import, so each is imported where it is used.
import os
import re
from functools import partial
from typing import Any

from keelway.errors import DatasetError
from keelway.io import AbstractDataset
from keelway.io.usage import Usage
from keelway.masking import remember_secrets_in
from keelway_plugins.datasets.file_dataset import Arguments
from keelway_plugins.datasets.libraries import require
from keelway_plugins.datasets.tables.long_integers import with_exact_integers
from keelway_plugins.datasets.tables.named_index import with_named_index

_NUMBER = "byte|short|integer|long|float|double|decimal"


class DeltaTableDataset(AbstractDataset[Any, Any]):
    """Each save is one commit. `credentials` and `fs_args` are deltalake's `storage_options`."""

    _atomic = True

    _UNSHOWN = ("load_args",)

    def __init__(
        self,
        *,
        filepath: str | os.PathLike[str] | None = None,
        catalog_type: str | None = None,
        catalog_name: str | None = None,
        database: str | None = None,
        table: str | None = None,
        load_args: Arguments | None = None,
        save_args: Arguments | None = None,
        credentials: Arguments | None = None,
        fs_args: Arguments | None = None,
        metadata: Arguments | None = None,
    ) -> None:
        require(self, "deltalake", "pandas")
        if bool(filepath) == bool(catalog_type):
            raise DatasetError("Give the table either as 'filepath' or with a 'catalog_type'.")
        if catalog_type and not (
            catalog_type.upper() == "UNITY" and catalog_name and database and table
        ):
            raise DatasetError(
                "deltalake finds a table by name only with 'catalog_type: UNITY', 'catalog_name', "
                "'database' and 'table'. Give those, or the table's 'filepath'."
            )
        remember_secrets_in(credentials)
        self._url = os.fspath(filepath) if filepath else f"uc://{catalog_name}.{database}.{table}"
        self._in_catalog = {
            "catalog_type": catalog_type,
            "catalog_name": catalog_name,
            "database": database,
            "table": table,
        }
        access = {**(fs_args or {}), **(credentials or {})}
        self._access = {key: str(value) for key, value in access.items()}
        self._load_args = dict(load_args or {})
        self._load_version = self._load_args.pop("version", None)
        self._save_args = {"mode": "overwrite", **(save_args or {})}
        if self._save_args["mode"] not in ("overwrite", "append"):
            raise DatasetError("In 'save_args', 'mode' is overwrite or append.")
        self._appends = self._save_args["mode"] == "append"
        self._is_read = False
        self.metadata = metadata

    def _prepare_for_usage(self, usage: Usage) -> None:
        self._is_read = usage.is_read

    def _table(self) -> Any:
        from deltalake import DeltaTable

        return DeltaTable(self._url, version=self._load_version, storage_options=self._access)

    def load(self) -> Any:
        import pandas as pd
        import pyarrow as pa

        read = partial(self._table().to_pandas, **self._load_args)
        nullable = {pa.int64(): pd.Int64Dtype()}.get
        return with_exact_integers(read(), partial(read, types_mapper=nullable))

    def save(self, data: Any) -> None:
        import pyarrow as pa
        from deltalake import write_deltalake

        data, keeps_index = with_named_index(data, f"'{self._url}'", is_read=self._is_read)
        rows = pa.Table.from_pandas(data, preserve_index=keeps_index)
        if self._save_args.get("schema_mode") != "overwrite" and self._exists():
            self._check_fit(rows)
        write_deltalake(self._url, rows, storage_options=self._access, **self._save_args)

    def _check_fit(self, rows: Any) -> None:
        """deltalake would store the text 007 as the number 7."""
        from deltalake import DeltaTable

        for field in DeltaTable(self._url, storage_options=self._access).schema().fields:
            if field.name in rows.column_names and re.match(_NUMBER, str(field.type.type)):
                given = rows[field.name]
                if "string" in str(given.type) and given.null_count < len(given):
                    raise DatasetError(
                        f"The column '{field.name}' of '{self._url}' holds numbers, and the data "
                        "has text. Convert the data, or replace the table and its types with "
                        "save_args: {schema_mode: overwrite}."
                    )

    @property
    def schema(self) -> Any:
        """The table's columns, as deltalake describes them."""
        return self._table().schema()

    @property
    def history(self) -> Any:
        """The table's commits, newest first."""
        return list(self._table().history())

    def get_loaded_version(self) -> int:
        """The number of the commit that a load gives."""
        return int(self._table().version())

    def _exists(self) -> bool:
        from deltalake import DeltaTable

        is_local = "://" not in self._url
        if is_local and not os.path.isdir(self._url):
            return False
        return bool(DeltaTable.is_deltatable(self._url, self._access))

    def _fingerprint(self) -> str | None:
        if not self._exists():
            return None
        table = self._table()
        return f"{table.metadata().id} {table.version()}"

    def _locations(self) -> list[str]:
        return [self._url]

    def _describe(self) -> Arguments:
        return {
            "filepath": self._url,
            **self._in_catalog,
            "load_args": self._load_args,
            "save_args": self._save_args,
            "version": self._load_version,
        }
