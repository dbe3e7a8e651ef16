"""Changes the rows of a SQL table, and leaves the table itself as it is."""

# The libraries are extras and slow to import, so each is imported where it is used.
from collections.abc import Iterable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from keelway.errors import DatasetError, did_you_mean, listed
from keelway_plugins.datasets.tables.sql_values import fitted

UPSERTING = ("postgresql", "sqlite")


class TableRows:
    """One save, inside the connection's transaction. `arguments` are those of `to_sql`."""

    def __init__(self, connection: Any, name: str, arguments: dict[str, Any]) -> None:
        from sqlalchemy import inspect

        self._connection, self._name, self._arguments = connection, name, arguments
        self._schema, self._inspector = arguments.get("schema"), inspect(connection)
        self._table = self._described() if self._inspector.has_table(name, self._schema) else None

    def _described(self) -> Any:
        from sqlalchemy import MetaData, Table

        found = {"autoload_with": self._connection, "resolve_fks": False}
        return Table(self._name, MetaData(), schema=self._schema, **found)

    def _write(self, data: Any, **changes: Any) -> None:
        data.to_sql(name=self._name, con=self._connection, **self._arguments | changes)

    def _with_index(self, data: Any) -> Any:
        is_written = self._arguments.get("index")
        return data.reset_index(names=self._arguments.get("index_label")) if is_written else data

    def replace(self, data: Any) -> None:
        """A table without keys and indexes is made anew, so that its columns follow the data."""
        table, columns = self._table, self._with_index(data)
        # pandas makes these for the frame's index, and will make them again.
        own = {f"ix_{self._name}_{it}" for it in columns.columns if it not in data.columns}
        if table is None or not (
            any(index.name not in own for index in table.indexes)
            or any(len(it.columns) or hasattr(it, "sqltext") for it in table.constraints)
        ):
            self._write(data)
            return
        self._check_fit(columns)
        self._refuse_cascades()
        if self._connection.dialect.name == "postgresql":
            # Otherwise two runs would each delete only the old rows, and both add theirs.
            quoted = self._connection.dialect.identifier_preparer.format_table(table)
            self._connection.exec_driver_sql(f"LOCK TABLE {quoted} IN EXCLUSIVE MODE")
        self._connection.execute(table.delete())
        self._write(data, if_exists="append")

    def _refuse_cascades(self) -> None:
        is_postgres = self._connection.dialect.name == "postgresql"
        for schema in self._inspector.get_schema_names() if is_postgres else [self._schema]:
            for (_, other), keys in self._inspector.get_multi_foreign_keys(schema).items():
                for key in keys:
                    action = str(key["options"].get("ondelete", "")).upper()
                    is_ours = key["referred_table"] == self._name != other
                    if is_ours and action.startswith(("CASCADE", "SET")):
                        raise DatasetError(
                            f"Replacing the rows of '{self._name}' would change those of "
                            f"'{other}', whose key says ON DELETE {action}. Use 'upsert_keys'."
                        )

    def _check_fit(self, data: Any) -> None:
        from sqlalchemy import Integer

        assert self._table is not None
        have = {column.name.lower(): column for column in self._table.columns}
        if new := [str(name) for name in data.columns if str(name).lower() not in have]:
            raise DatasetError(
                f"The table '{self._name}' has no column {listed(new)}. Add it with ALTER TABLE, "
                "or drop the table so that the next save makes it anew."
            )
        for name, values in data.items():
            is_whole = isinstance(have[str(name).lower()].type, Integer)
            if is_whole and values.dtype.kind == "f" and (values.dropna() % 1 != 0).any():
                raise DatasetError(
                    f"The column '{name}' of '{self._name}' holds whole numbers, and the data has "
                    "fractions. Change the column's type, or round the data."
                )

    def upsert(self, data: Any, keys: Sequence[str]) -> None:
        from pandas.io.sql import get_schema
        from sqlalchemy import JSON, Index

        columns = self._with_index(data)
        self._check_keys(columns, keys)
        table = self._table
        if table is None:
            types = self._arguments.get("dtype")
            made = get_schema(columns, self._name, keys, self._connection, types, self._schema)
            self._connection.exec_driver_sql(made)
            table = self._described()
        else:
            self._check_fit(columns)
            unique = [it for it in table.indexes if it.unique]
            unique += [it for it in table.constraints if "Foreign" not in type(it).__name__]
            if not any(set(it.columns.keys()) == set(keys) for it in unique):
                index = Index(
                    f"{self._name}_upsert_keys", *(table.c[it] for it in keys), unique=True
                )
                index.create(self._connection)
        # PostgreSQL cannot compare `json` values.
        compares = not any(isinstance(it.type, JSON) for it in table.columns)
        have, rows = {it.name.lower(): it for it in table.columns}, columns.copy(deep=False)
        for name, values in columns.items():
            column = have[str(name).lower()]
            rows[name] = fitted(values, column, self._connection, is_key=name in keys)
        # Two spellings may have turned out to be one key.
        self._check_keys(rows, keys)
        method = partial(_insert_or_update, keys, compares)
        self._write(rows, if_exists="append", index=False, method=method)

    def _check_keys(self, data: Any, keys: Sequence[str]) -> None:
        for key in keys:
            if key not in data.columns:
                hint = did_you_mean(key, map(str, data.columns))
                raise DatasetError(f"'upsert_keys' names '{key}', which the data lacks.{hint}")
            if missing := int(data[key].isna().sum()):
                raise DatasetError(
                    f"The key '{key}' is missing in {missing} of the rows, so each save would add "
                    "them again. Fill it in, or leave those rows out."
                )
        if repeated := int(data.duplicated(list(keys)).sum()):
            raise DatasetError(
                f"{repeated} of the rows repeat the {listed(keys)} of an earlier one, so it is "
                "unclear which to keep. Drop the duplicates, or add a column to 'upsert_keys'."
            )


def _insert_or_update(
    keys: Sequence[str],
    compares: bool,
    frame_table: Any,
    connection: Any,
    names: list[str],
    rows: Iterable[tuple[Any, ...]],
) -> None:
    """A `method` for `to_sql`. A row that is there already is not written, so no trigger fires."""
    from sqlalchemy import or_

    table = frame_table.table
    insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)
    if changes := {name: insert.excluded[name] for name in names if name not in keys}:
        differs = or_(*(table.c[name].is_distinct_from(new) for name, new in changes.items()))
        statement = insert.on_conflict_do_update(
            index_elements=keys, set_=changes, where=differs if compares else None
        )
    else:
        statement = insert.on_conflict_do_nothing(index_elements=keys)
    connection.execute(statement, [dict(zip(names, row, strict=True)) for row in rows])
