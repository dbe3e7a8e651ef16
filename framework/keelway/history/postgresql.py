"""History in a PostgreSQL database that many hosts share. A run does not go on without it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

from keelway.history.connection import Connection, Statement
from keelway.history.database import ADDRESS_VARIABLE, HistoryError, lock
from keelway.history.schema import FORMAT_VERSION, TABLE_NAMES, tables

# The server would keep samples of these columns, where erasing a tenant does not reach.
_NOT_SAMPLED = {
    "attempts": ("arguments", "details", "error", "parameters"),
    "steps": ("key", "outputs", "error", "facts", "datasets"),
    "notes": ("body",),
}
_OWN_TABLES = (
    *(
        f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0"
        for table, columns in _NOT_SAMPLED.items()
        for column in columns
    ),
    "CREATE TABLE format (version INTEGER NOT NULL)",
    f"INSERT INTO format VALUES ({FORMAT_VERSION})",
    """CREATE TABLE hashing_keys (
        project TEXT NOT NULL, tenant TEXT NOT NULL, key TEXT NOT NULL,
        PRIMARY KEY (project, tenant)
    )""",
    # If a connection breaks before the answer comes, this tells whether the batch was kept.
    """CREATE TABLE batches (
        writer TEXT, number BIGINT, sent TIMESTAMPTZ DEFAULT now(), PRIMARY KEY (writer, number)
    )""",
)


class PostgreSQL:
    """A `Database` in the schema `keelway`."""

    def __init__(self, address: str, *, writes: bool) -> None:
        """Without `writes` nothing is made: a database with no tables reads as empty."""
        self._connection = Connection(address)
        self.name = self._connection.name
        self._waiting: list[Statement] | None = None
        try:
            self._is_empty = not self._has_tables()
            if self._is_empty and writes:
                self._make_tables()
        except BaseException:
            self.close()
            raise

    def _has_tables(self) -> bool:
        if not self._connection.query(
            "SELECT 1 FROM pg_tables WHERE (schemaname, tablename) = ('keelway', 'format')"
        ):
            return False
        if self._connection.query("SELECT version FROM keelway.format")[0][0] > FORMAT_VERSION:
            raise HistoryError(
                f"A newer Keelway wrote the run history {self.name}. Upgrade this project, or "
                f"point {ADDRESS_VARIABLE} at another database."
            )
        return True

    def _make_tables(self) -> None:
        with self.transaction("the tables"):
            # Another run may have done it while this one waited.
            if not self._has_tables():
                # A role that may not make schemas can be given this one.
                if not self._connection.query(
                    "SELECT 1 FROM pg_namespace WHERE nspname = 'keelway'"
                ):
                    self._connection.query("CREATE SCHEMA keelway")
                serial = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
                self._connection.query(";".join([*tables(serial), *_OWN_TABLES]))
        self._is_empty = False

    def query(self, statement: str, *values: Any) -> list[Any]:
        with lock:
            return [] if self._is_empty else self._connection.query(statement, *values)

    def write(self, statement: str, *rows: Sequence[Any]) -> None:
        with self.batch():
            assert self._waiting is not None
            self._waiting += [(statement, row) for row in rows]

    @contextmanager
    def batch(self, *, waits: bool = True) -> Iterator[None]:
        with lock:
            if self._waiting is not None:
                yield
                return
            statements = self._waiting = []
            try:
                yield
            finally:
                self._waiting = None
            if statements and not self._is_empty:
                self._connection.write(statements, waits=waits)

    @contextmanager
    def transaction(self, owner: str) -> Iterator[None]:
        with lock, self._connection.transaction(owner):
            yield

    def now(self) -> float:
        return self._connection.now()

    def hashing_key(self, project: str, tenant: str, *, create: bool) -> bytes:
        """Every host needs the same one. A variable adds a part that the database never sees."""
        if create:
            insert = "INSERT INTO hashing_keys VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
            self.write(insert, (project, tenant, os.urandom(32).hex()))
        query = "SELECT key FROM hashing_keys WHERE project = ? AND tenant = ?"
        for (key,) in self.query(query, project, tenant):
            return sha256(os.fsencode(key + os.environ.get("KEELWAY_HISTORY_KEY", ""))).digest()
        return os.urandom(32)

    def erase(self, condition: str, *values: Any) -> None:
        every = *TABLE_NAMES, "hashing_keys"
        with lock:
            with self.batch():
                for table in every:
                    self.write(f"DELETE FROM {table} WHERE {condition}", values)
            self._connection.query(f"VACUUM (FULL, ANALYZE) {', '.join(every)}")

    def close(self) -> None:
        with lock:
            self._connection.close()
