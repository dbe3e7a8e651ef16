"""The SQLite file that holds a project's runs. Trouble with it costs a warning, never a run."""

import os
import sqlite3
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from keelway.errors import KeelwayWarning
from keelway.history.schema import FORMAT_VERSION, migrate

# One lock for every file: a fork must not copy a thread that is inside SQLite, as a heartbeat's is.
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Database:
    """Once anything has gone wrong, reads find nothing and writes do nothing."""

    def __init__(self, folder: Path, project: str, tenant: str, *, writes: bool) -> None:
        """Without `writes` no file is made or changed: an older one is migrated in memory."""
        self.path = folder / "history.db"
        self._connection: sqlite3.Connection | None = None
        if writes or self.path.is_file():
            with _lock, self._tolerant():
                self._open(project, tenant, writes)

    def _open(self, project: str, tenant: str, writes: bool) -> None:
        if not self.path.parent.is_dir():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            (self.path.parent / ".gitignore").write_text("*\n")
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

    def execute(self, statement: str, *values: Any) -> list[Any]:
        with _lock, self._tolerant():
            if self._connection:
                return self._connection.execute(statement, values).fetchall()
        return []

    def execute_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            with _lock, self._tolerant():
                if self._connection:
                    self._connection.executemany(statement, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with _lock:
            self.execute("BEGIN IMMEDIATE")
            try:
                yield
            except BaseException:  # An interrupt must not leave the transaction open.
                self.execute("ROLLBACK")
                raise
            self.execute("COMMIT")

    def hashing_key(self, *, create: bool) -> bytes:
        """For digests of secrets. It lies beside the file, so a copy of that gives none away."""
        path = self.path.with_suffix(".key")
        with self.transaction() if create else nullcontext(), self._tolerant():
            if self._connection and create and not path.exists():
                with open(path, "xb") as file:
                    file.write(os.urandom(32))
            if self._connection and path.exists():
                return path.read_bytes()
        return os.urandom(32)

    def close(self) -> None:
        with _lock:
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.close()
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
