"""A table of a database as an Ibis expression, so that a large step stays in the database."""

# The libraries are extras and slow to import, so each is imported where it is used.
import os
from typing import Any

from keelway.errors import DatasetError, listed
from keelway.io import AbstractDataset, Location
from keelway.io.usage import Usage
from keelway.masking import remember_secrets_in
from keelway_plugins.datasets.file_dataset import Arguments
from keelway_plugins.datasets.libraries import require

_MODES = ("overwrite", "append", "upsert", "error", "errorifexists", "ignore")
_IN_A_FILE = ("duckdb", "sqlite")
# Expressions can be joined only if they come from one connection.
_connections: dict[tuple[int, str], Any] = {}


class TableDataset(AbstractDataset[Any, Any]):
    """`connection` has the `backend`, and the arguments of its `connect`. So may `credentials`."""

    _UNSHOWN = ("load_args", "save_args")

    def __init__(
        self,
        *,
        table_name: str,
        database: str | None = None,
        connection: Arguments | None = None,
        credentials: Arguments | None = None,
        load_args: Arguments | None = None,
        save_args: Arguments | None = None,
        metadata: Arguments | None = None,
    ) -> None:
        require(self, "ibis")
        remember_secrets_in([credentials, connection])
        self._settings = {**(connection or {}), **(credentials or {})} or {"backend": "duckdb"}
        if "backend" not in self._settings:
            raise DatasetError("Its 'connection' needs a 'backend', such as duckdb.")
        self._table_name, self.metadata = table_name, metadata
        self._in = {"database": database} if database else {}
        self._load_args, self._save_args = dict(load_args or {}), dict(save_args or {})
        self._kind = self._save_args.pop("materialized", "view")
        replaces = self._save_args.pop("overwrite", True)
        self._mode = self._save_args.pop("mode", "overwrite" if replaces else "error")
        if self._mode not in _MODES or self._kind not in ("table", "view"):
            raise DatasetError(
                f"In 'save_args', 'materialized' is table or view, and 'mode' is one of "
                f"{listed(_MODES)}."
            )
        if self._kind == "view" and self._mode in ("append", "upsert"):
            raise DatasetError(f"A view takes no 'mode: {self._mode}'. Add 'materialized: table'.")
        if self._mode == "upsert" and not self._save_args.get("on"):
            raise DatasetError("'mode: upsert' needs the key of a row. Add 'on: COLUMN' beside it.")
        self._appends = self._mode == "append"
        # DuckDB locks its file against other processes, and a connection has one result at a time.
        is_embedded = self._settings["backend"] in (*_IN_A_FILE, "polars", "datafusion")
        self._SINGLE_PROCESS = self._SINGLE_THREAD = is_embedded

    @property
    def _file(self) -> str | None:
        path = str(self._settings.get("database") or ":")
        is_file = self._settings["backend"] in _IN_A_FILE and not path.startswith((":", "md:"))
        return path if is_file else None

    def _prepare_for_usage(self, usage: Usage) -> None:
        """A database file starts at the project's folder, as every `filepath` does."""
        if self._file and usage.project_path:
            self._settings["database"] = str(usage.project_path / self._file)

    @property
    def connection(self) -> Any:
        """The Ibis backend, which entries with the same settings share."""
        import ibis

        settings = dict(self._settings)
        key = os.getpid(), repr(sorted(settings.items()))
        if key not in _connections:
            if self._file:
                os.makedirs(os.path.dirname(os.path.abspath(self._file)), exist_ok=True)
            _connections[key] = getattr(ibis, settings.pop("backend")).connect(**settings)
        return _connections[key]

    def load(self) -> Any:
        return self.connection.table(self._table_name, **self._in | self._load_args)

    def save(self, data: Any) -> None:
        import ibis

        connection, arguments = self.connection, self._in | self._save_args
        data = data if isinstance(data, ibis.Table) else self._as_rows(data, "is no expression")
        # The database would run it on whatever it has under the same names.
        if any(
            it.source != connection for it in data.op().find(ibis.expr.operations.DatabaseTable)
        ):
            data = self._as_rows(data.to_pyarrow(), "comes from another database")
        # The view would outlive the rows, and the next process could not read it.
        if (
            self._kind == "view"
            and self._locations() != []
            and data.op().find(ibis.expr.operations.InMemoryTable)
        ):
            raise self._no_view("has rows that are only in memory")
        if self._mode == "upsert":
            _check_key(data, self._save_args["on"])
        exists = self._mode != "overwrite" and self._exists()
        if exists and self._mode.startswith("error"):
            raise DatasetError(f"The table '{self._table_name}' exists. Choose another 'mode'.")
        if not exists:
            arguments.pop("on", None)
            create = getattr(connection, f"create_{self._kind}")
            create(self._table_name, data, overwrite=self._mode == "overwrite", **arguments)
        elif self._mode != "ignore":
            _check_fit(data, connection.table(self._table_name, **self._in), self._table_name)
            change = connection.insert if self._mode == "append" else connection.upsert
            change(self._table_name, data, **arguments)

    def _as_rows(self, data: Any, cause: str) -> Any:
        import ibis

        if self._kind == "view":
            raise self._no_view(cause)
        return ibis.memtable(data)

    def _no_view(self, cause: str) -> DatasetError:
        return DatasetError(
            f"What is saved to '{self._table_name}' {cause}, so it cannot be a view. Add "
            "save_args: {materialized: table}."
        )

    def _exists(self) -> bool:
        if self._file and not os.path.exists(self._file):
            return False
        return self._table_name in self.connection.list_tables(**self._in)

    def _locations(self) -> list[str] | None:
        settings = self._settings
        if self._file:
            return [self._file]
        if settings["backend"] in _IN_A_FILE and not str(settings.get("database")).startswith(
            "md:"
        ):
            return []
        if not {"host", "database"} <= settings.keys():
            return None
        port = f":{settings['port']}" if "port" in settings else ""
        url = f"{settings['backend']}://{settings['host']}{port}/{settings['database']}"
        schemas = {(self._in | it).get("database") for it in (self._load_args, self._save_args)}
        return [
            str(Location.in_database(url, schema=it or settings.get("schema"))) for it in schemas
        ]

    def _describe(self) -> Arguments:
        return {
            "table_name": self._table_name,
            "database": self._in.get("database"),
            "backend": self._settings["backend"],
            "load_args": self._load_args,
            "save_args": self._save_args,
            "materialized": self._kind,
            "mode": self._mode,
        }


def _check_key(data: Any, on: str | list[str]) -> None:
    """The database would add such rows again at each save, or keep any one of them."""
    keys = [on] if isinstance(on, str) else list(on)
    if data.count().execute() != data.select(keys).drop_null().distinct().count().execute():
        raise DatasetError(
            f"The key {listed(keys)} is missing or repeated in some rows. Fill it in, or drop them."
        )


def _check_fit(data: Any, table: Any, name: str) -> None:
    """Ibis would pair unknown columns by their place, and the database would round or parse."""
    if new := [it for it in data.columns if it not in table.columns]:
        raise DatasetError(
            f"The table '{name}' has no column {listed(new)}. Rename it, or add it to the table."
        )
    for column, given in data.schema().items():
        held, values = table.schema()[column], data[column]
        if held.is_numeric() and given.is_string():
            is_changed = values.notnull()
        elif held.is_integer() and (given.is_floating() or given.is_decimal()):
            is_changed = values != values.round()
        else:
            continue
        if data.filter(is_changed).limit(1).count().execute():
            raise DatasetError(
                f"The column '{column}' of '{name}' is {held}, and the data has {given} values "
                "that it would change. Convert the data, or change the column's type."
            )
