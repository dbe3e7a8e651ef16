"""pandas frames from and to a database, through SQLAlchemy."""

# The libraries are extras and slow to import, so each is imported where it is used.
import os
import re
from abc import ABC
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NoReturn

from keelway.errors import DatasetError, listed
from keelway.io import AbstractDataset, Location
from keelway.io.usage import Usage
from keelway.masking import remember_secrets_in
from keelway_plugins.datasets.file_dataset import Arguments
from keelway_plugins.datasets.libraries import require
from keelway_plugins.datasets.previews import TablePreview
from keelway_plugins.datasets.tables.long_integers import maybe_rounded
from keelway_plugins.datasets.tables.named_index import with_named_index
from keelway_plugins.datasets.tables.sql_rows import UPSERTING, TableRows
from keelway_plugins.datasets.text import TextDataset

# The others commit when a table is dropped or made, whatever transaction is open.
_ROLL_BACK_TABLE_CHANGES = ("postgresql", "sqlite", "mssql", "duckdb", "redshift")
# Warehouses have no indexes to keep.
_HAVE_KEYS = ("postgresql", "sqlite", "mssql", "mysql", "mariadb", "oracle")
_ESCAPE_WITH_BACKSLASH = ("mysql", "mariadb", "snowflake", "bigquery", "databricks", "clickhouse")
# Not a root, a drive, `:memory:`, MotherDuck's `md:`, or options alone.
_RELATIVE_FILE = r"((?:sqlite|duckdb)(?:\+\w+)?:///(?:file:)?)(?![/\\?]|\w*:)(.+)"
_MARK = r"(?<![:\w$\\]):[\w$]+(?![:\w$])"
# Datasets with the same credentials share a pool. A forked worker must not use its parent's.
_engines: dict[tuple[int, str], Any] = {}


class _DatabaseDataset(AbstractDataset[Any, Any], ABC):
    """`credentials` has the URL as `con`. Its other keys go to `create_engine`."""

    def __init__(
        self, credentials: Arguments | None, load_args: Arguments | None, metadata: Arguments | None
    ) -> None:
        require(self, "sqlalchemy", "pandas")
        if not isinstance(credentials, dict) or not credentials.get("con"):
            raise DatasetError(
                "Its 'credentials' need 'con', a URL such as postgresql://user@host/database."
            )
        remember_secrets_in(credentials)
        self._connection_args = dict(credentials)
        self._connection_str = self._connection_args.pop("con")
        self._dialect = re.split("[+:]", str(self._connection_str))[0]
        self._load_args = dict(load_args or {})
        self.metadata = metadata

    def _prepare_for_usage(self, usage: Usage) -> None:
        """A database file starts at the project's folder, as every `filepath` does."""
        relative = re.fullmatch(_RELATIVE_FILE, str(self._connection_str))
        if relative and usage.project_path:
            self._connection_str = f"{relative[1]}{usage.project_path.as_posix()}/{relative[2]}"

    @property
    def engine(self) -> Any:
        from sqlalchemy import create_engine, make_url

        url = make_url(self._connection_str)
        key = os.getpid(), f"{url.render_as_string(hide_password=False)} {self._connection_args}"
        if key not in _engines:
            # An error would otherwise quote the rows that were being written.
            options = {"hide_parameters": True, "pool_pre_ping": True} | self._connection_args
            try:
                _engines.setdefault(key, create_engine(url, **options))
            except ImportError as error:
                raise DatasetError(
                    f"The driver '{error.name}' for {self._dialect} is not installed. Install it, "
                    f"or name another in 'con', as {self._dialect}+DRIVER://."
                ) from error
        return _engines[key]

    def _read(self, read: Callable[..., Any]) -> Any:
        if self._load_args.get("chunksize"):
            return self._read_chunks(read)
        with self.engine.connect() as connection:
            frame = read(con=connection)
            if names := maybe_rounded(frame):
                # The rows may come in another order, so this reading cannot mend the first.
                exact = read(con=connection, dtype_backend="numpy_nullable")
                if rounded := [str(it) for it in names if exact[it].dtype.kind in "iu"]:
                    raise DatasetError(
                        f"pandas would round the long integers in {listed(rounded)}, since some "
                        "are missing. Add load_args: {dtype_backend: numpy_nullable}."
                    )
            return frame

    def _read_chunks(self, read: Callable[..., Any]) -> Iterator[Any]:
        with self.engine.connect() as connection:
            yield from read(con=connection.execution_options(stream_results=True))

    def _locations(self) -> list[str]:
        url, options = str(self._connection_str), self._connection_args.get("connect_args")
        if Location.parse(url).is_local:
            return [url]
        # A driver's own arguments, or a schema, can name another database than the URL does.
        places = (Location.in_database(url, schema=it, options=options) for it in self._schemas())
        return list(dict.fromkeys(map(str, places)))

    def _schemas(self) -> list[str | None]:
        return [None]


class SQLTableDataset(_DatabaseDataset):
    """A save is one transaction, so one that fails leaves the table as it was.

    With `upsert_keys`, it updates the rows that have the same values in those columns, and inserts
    the others.
    """

    def __init__(
        self,
        *,
        table_name: str,
        credentials: Arguments,
        load_args: Arguments | None = None,
        save_args: Arguments | None = None,
        metadata: Arguments | None = None,
        upsert_keys: str | list[str] | None = None,
    ) -> None:
        super().__init__(credentials, load_args, metadata)
        if not table_name:
            raise DatasetError("'table_name' is empty. Name a table.")
        self._table_name = table_name
        self._save_args = {"index": False, **(save_args or {})}
        self._index_is_settled = "index" in (save_args or {})
        self._is_read = False
        self._keys = [upsert_keys] if isinstance(upsert_keys, str) else list(upsert_keys or ())
        if "upsert_keys" in self._save_args:
            raise DatasetError("Move 'upsert_keys' out of 'save_args', up to the entry itself.")
        if self._keys and self._dialect not in UPSERTING:
            raise DatasetError(
                f"'upsert_keys' works on PostgreSQL and SQLite, not {self._dialect}."
            )
        if self._keys and self._save_args.setdefault("if_exists", "append") != "append":
            raise DatasetError("'upsert_keys' keeps the table's other rows. Remove 'if_exists'.")
        self._appends = self._save_args.get("if_exists") == "append" and not self._keys
        self._atomic = (
            self._dialect in _ROLL_BACK_TABLE_CHANGES
            and self._connection_args.get("isolation_level") != "AUTOCOMMIT"
        )

    def _prepare_for_usage(self, usage: Usage) -> None:
        super()._prepare_for_usage(usage)
        self._is_read = usage.is_read

    def load(self) -> Any:
        import pandas as pd

        return self._read(partial(pd.read_sql_table, self._table_name, **self._load_args))

    def save(self, data: Any) -> None:
        if self._save_args.get("if_exists", "fail") == "fail" and self._has_table(self._save_args):
            raise DatasetError(
                f"The table '{self._table_name}' already exists. Add save_args: "
                "{if_exists: replace} or {if_exists: append}."
            )
        arguments = self._save_args
        if not self._index_is_settled:
            place = f"the table '{self._table_name}'"
            data, writes_index = with_named_index(data, place, is_read=self._is_read)
            arguments = arguments | {"index": writes_index}
        with self.engine.begin() as connection:
            # Python's driver opens a transaction only at the first INSERT, after the DROP.
            if self._dialect == "sqlite" and not connection.connection.in_transaction:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            if self._keys:
                TableRows(connection, self._table_name, arguments).upsert(data, self._keys)
            elif arguments.get("if_exists") == "replace" and self._dialect in _HAVE_KEYS:
                TableRows(connection, self._table_name, arguments).replace(data)
            else:
                data.to_sql(name=self._table_name, con=connection, **arguments)

    def preview(self, nrows: int = 5) -> TablePreview:
        import pandas as pd
        from sqlalchemy import select, table, text

        source = table(self._table_name, schema=self._load_args.get("schema"))
        head = pd.read_sql_query(select(text("*")).select_from(source).limit(nrows), self.engine)
        return TablePreview(head.to_dict(orient="split"))

    def _exists(self) -> bool:
        return self._has_table(self._save_args | self._load_args)

    def _schemas(self) -> list[str | None]:
        return [self._load_args.get("schema"), self._save_args.get("schema")]

    def _has_table(self, arguments: Arguments) -> bool:
        from sqlalchemy import inspect

        return bool(inspect(self.engine).has_table(self._table_name, arguments.get("schema")))

    def _describe(self) -> Arguments:
        return {
            "table_name": self._table_name,
            "load_args": self._load_args,
            "save_args": self._save_args,
        }


class SQLQueryDataset(_DatabaseDataset):
    """Values in `load_args.params` are bound to `:name` marks, and never become part of the SQL.

    `reads` names the entries whose data the query reads, where its text does not show them. The
    runner takes it from the entry, to put their writers first.
    """

    def __init__(
        self,
        sql: str | None = None,
        credentials: Arguments | None = None,
        load_args: Arguments | None = None,
        fs_args: Arguments | None = None,
        filepath: str | None = None,
        execution_options: Arguments | None = None,
        metadata: Arguments | None = None,
        encoding: str | None = None,
        reads: str | list[str] | None = None,
    ) -> None:
        super().__init__(credentials, load_args, metadata)
        if bool(sql) == bool(filepath):
            raise DatasetError("Give the query either as 'sql' or in a file at 'filepath'.")
        self._query: str | TextDataset = sql or ""
        if filepath:
            options = dict(fs_args or {})
            if encoding:
                options["open_args_load"] = {"encoding": encoding}
            file_credentials = options.pop("credentials", None)
            self._query = TextDataset(
                filepath=filepath, credentials=file_credentials, fs_args=options
            )
        self._execution_options = dict(execution_options or {})

    def load(self) -> Any:
        import pandas as pd
        from sqlalchemy import bindparam, text

        sql = self._query if isinstance(self._query, str) else self._query.load()
        arguments = dict(self._load_args)
        values = arguments.get("params") or {}
        # Marks in the driver's own style, such as ? or %(name)s, go to it as they are.
        query: Any = sql
        if not isinstance(values, dict):
            arguments["params"] = tuple(values)
        elif not any(f"%({name})s" in sql for name in values):
            lists = [
                bindparam(name, expanding=True)
                for name, value in values.items()
                if isinstance(value, list | tuple) and re.search(rf"(?i)\bin\s+:{name}\b", sql)
            ]
            query = text(_with_plain_colons(sql, values, self._dialect)).bindparams(*lists)

        def read(con: Any, **more: Any) -> Any:
            con = con.execution_options(**self._execution_options)
            return pd.read_sql_query(query, con, **arguments | more)

        return self._read(read)

    def save(self, data: Any) -> NoReturn:
        raise DatasetError("A query cannot be saved to. Use pandas.SQLTableDataset.")

    def _exists(self) -> bool:
        return False

    def _describe(self) -> Arguments:
        query = self._query
        return {
            "sql": query if isinstance(query, str) else None,
            "filepath": None if isinstance(query, str) else query._location,  # noqa: SLF001
            "load_args": self._load_args,
            "execution_options": self._execution_options,
        }


def _with_plain_colons(sql: str, names: Collection[str], dialect: str) -> str:
    """SQLAlchemy takes every `:word` for a mark, even in text or a comment, unless escaped."""
    inside = r"(?:[^'\\]|\\.)*" if dialect in _ESCAPE_WITH_BACKSLASH else "[^']*"
    text_or_comment = rf"""'{inside}'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|\$(\w*)\$.*?\$\1\$"""

    def escaped(found: re.Match[str]) -> str:
        is_mark = found[0][0] == ":" and found[0][1:] in names
        return found[0] if is_mark else re.sub(_MARK, r"\\\g<0>", found[0])

    return re.sub(f"{text_or_comment}|{_MARK}", escaped, sql, flags=re.DOTALL)
