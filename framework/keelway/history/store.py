"""The SQLite file that holds a project's runs. Trouble with it costs a warning, never a run."""

import sqlite3
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keelway.errors import KeelwayWarning

FORMAT_VERSION = 1
_SCHEMA = (
    # A resumed run, or one task of an orchestrated run, is another attempt with the same run id.
    """CREATE TABLE attempts (
        id INTEGER PRIMARY KEY, run_id TEXT NOT NULL, save_version TEXT NOT NULL,
        started REAL NOT NULL, ended REAL, status TEXT NOT NULL, host TEXT, pid INTEGER,
        arguments TEXT NOT NULL, load_versions TEXT, code TEXT, config TEXT, error TEXT
    )""",
    "CREATE INDEX attempts_by_run ON attempts (run_id)",
    "CREATE INDEX attempts_by_version ON attempts (save_version)",
    """CREATE TABLE nodes (
        attempt INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        started REAL, seconds REAL, outputs TEXT, error TEXT
    )""",
    "CREATE INDEX nodes_by_attempt ON nodes (attempt)",
    """CREATE TABLE saves (
        location TEXT NOT NULL, attempt INTEGER NOT NULL, ended INTEGER NOT NULL,
        PRIMARY KEY (location, attempt)
    )""",
    "CREATE TABLE results (node TEXT PRIMARY KEY, recipe TEXT NOT NULL, outputs TEXT NOT NULL)",
    "CREATE TABLE seals (selection TEXT PRIMARY KEY, seal TEXT NOT NULL)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Store:
    """Once anything has gone wrong, reads find nothing and writes do nothing."""

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.path = folder / "history.db"
        self._connection: sqlite3.Connection | None = None
        if create or self.path.is_file():
            with self._tolerant():
                self._open()

    def _open(self) -> None:
        if not self.path.parent.is_dir():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            (self.path.parent / ".gitignore").write_text("*\n")
        connection = sqlite3.connect(
            self.path, timeout=30, isolation_level=None, check_same_thread=False
        )
        self._connection = connection
        connection.row_factory = sqlite3.Row
        # This guards against a killed process, as the datasets' saves do; it waits for no disk.
        connection.execute("PRAGMA synchronous = OFF")
        if self._format() == 0:
            with self.transaction():
                for statement in _SCHEMA if self._format() == 0 else ():
                    connection.execute(statement)
        if self._connection and self._format() > FORMAT_VERSION:
            raise sqlite3.DatabaseError("a newer Keelway wrote it")

    def _format(self) -> int:
        return (
            int(self._connection.execute("PRAGMA user_version").fetchone()[0])
            if self._connection
            else -1
        )

    def execute(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._tolerant():
            if self._connection:
                return self._connection.execute(statement, values).fetchall()
        return []

    def execute_many(self, statement: str, rows: Sequence[Sequence[Any]]) -> None:
        with self._tolerant():
            if self._connection and rows:
                self._connection.executemany(statement, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        try:
            yield
        except BaseException:
            self.execute("ROLLBACK")
            raise
        self.execute("COMMIT")

    def close(self) -> None:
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
