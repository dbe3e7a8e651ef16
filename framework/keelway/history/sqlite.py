"""The SQLite file that holds a project's runs. Trouble with it costs a warning, never a run."""

import os
import sqlite3
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from keelway.errors import KeelwayWarning
from keelway.history.database import HistoryError, lock, make_folder
from keelway.history.schema import FORMAT_VERSION, TABLE_NAMES, migrate


class SQLite:
    """A `Database`. Once anything has gone wrong, reads find nothing and writes do nothing."""

    def __init__(
        self, folder: Path, project: str, tenant: str, *, writes: bool, strict: bool
    ) -> None:
        """Without `writes` no file is made or changed: an older one is migrated in memory."""
        self.path = folder / "history.db"
        self.name = str(self.path)
        self._strict = strict
        self._connection: sqlite3.Connection | None = None
        if writes or self.path.is_file():
            with lock, self._tolerant():
                self._open(project, tenant, writes)

    def _open(self, project: str, tenant: str, writes: bool) -> None:
        make_folder(self.path.parent)
        connection = self._connection = _connect(self.path)
        version = _version(connection)
        if version > FORMAT_VERSION:
            raise sqlite3.DatabaseError("a newer Keelway wrote it")
        if version == FORMAT_VERSION:
            return
        if not writes:
            connection.backup(copy := _connect(":memory:"))
            connection.close()
            connection = self._connection = copy
        connection.execute("BEGIN IMMEDIATE")
        # Another run may have done it while this one waited.
        if (version := _version(connection)) < FORMAT_VERSION:
            migrate(connection, version, project, tenant)
        connection.execute("COMMIT")

    def query(self, statement: str, *values: Any) -> list[Any]:
        with lock, self._tolerant():
            if self._connection:
                return self._connection.execute(statement, values).fetchall()
        return []

    def write(self, statement: str, *rows: Sequence[Any]) -> None:
        if rows:
            with lock, self._tolerant():
                if self._connection:
                    self._connection.executemany(statement, rows)

    @contextmanager
    def batch(self, *, waits: bool = True) -> Iterator[None]:
        with lock:
            if self._connection and self._connection.in_transaction:
                yield
                return
            self.query("BEGIN IMMEDIATE")
            try:
                yield
            except BaseException:  # An interrupt must not leave the transaction open.
                self.query("ROLLBACK")
                raise
            self.query("COMMIT")

    def transaction(self, owner: str) -> AbstractContextManager[None]:
        return self.batch()

    def now(self) -> float:
        return time.time()

    def erase(self, condition: str, *values: Any) -> None:
        with self.batch():
            for table in TABLE_NAMES:
                self.write(f"DELETE FROM {table} WHERE {condition}", values)
        self.query("VACUUM")

    def hashing_key(self, project: str, tenant: str, *, create: bool) -> bytes:
        """For digests of secrets. It lies beside the file, so a copy of that gives none away."""
        path = self.path.with_suffix(".key")
        with self.batch() if create else nullcontext(), self._tolerant():
            if self._connection and create and not path.exists():
                with open(path, "xb") as file:
                    file.write(os.urandom(32))
            if self._connection and path.exists():
                return path.read_bytes()
        return os.urandom(32)

    def close(self) -> None:
        with lock:
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.close()
            if self._strict:
                message = f"The run history {self.path} cannot be used: {error}."
                raise HistoryError(message) from None
            warnings.warn(
                f"The run history {self.path} cannot be used ({error}), so this run goes without "
                "it. Delete the file if it is damaged, or point KEELWAY_STATE_DIR elsewhere.",
                KeelwayWarning,
                stacklevel=1,
            )


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    # This guards against a killed process, as the datasets' saves do; it waits for no disk.
    connection.execute("PRAGMA synchronous = OFF")
    # A text may turn out to be a secret only after it was written, and is then written again.
    connection.execute("PRAGMA secure_delete = ON")
    # Emptying the journal costs half of what making and removing it for each write does.
    connection.execute("PRAGMA journal_mode = TRUNCATE")
    return connection


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
