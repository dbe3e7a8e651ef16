"""The SQLite file that holds a server's tokens and its runs."""

import sqlite3
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from keelway.errors import KeelwayError

# Each entry takes the file to the next version of its format.
_MIGRATIONS = (
    """
    CREATE TABLE tokens (
        id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, tenant TEXT, name TEXT,
        created REAL NOT NULL, revoked REAL
    );
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, tenant TEXT,
        status TEXT NOT NULL, request TEXT NOT NULL, submitted REAL NOT NULL, started REAL,
        ended REAL, error_type TEXT, error_message TEXT
    );
    CREATE INDEX runs_by_tenant ON runs (tenant, number);
    CREATE INDEX runs_by_status ON runs (status, tenant, number)
    """,
    "ALTER TABLE tokens ADD COLUMN tenant_id TEXT; ALTER TABLE runs ADD COLUMN tenant_id TEXT",
)
FORMAT_VERSION = len(_MIGRATIONS)


class ServerError(KeelwayError):
    """The server cannot start, or cannot do what it was asked."""


class Database:
    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "server"
        self._lock = threading.Lock()
        path = self.folder / "server.db"
        try:
            # Logs and queued parameters are for the server's own user alone.
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if not (state_dir / ".gitignore").exists():
                (state_dir / ".gitignore").write_text("*\n")
            self._connection = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            if self.execute("PRAGMA user_version")[0][0] > FORMAT_VERSION:
                raise ServerError(f"A newer Keelway wrote {path}. Upgrade this one.")
            for setting in ("journal_mode = WAL", "synchronous = NORMAL", "secure_delete = ON"):
                self.execute(f"PRAGMA {setting}")
            self._migrate()
        except (OSError, sqlite3.Error) as error:
            raise ServerError(
                f"The server's state, {path}, cannot be used: {error}. Restore it, or point "
                "KEELWAY_STATE_DIR at a folder that can be written."
            ) from None

    def execute(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    def _migrate(self) -> None:
        self.execute("BEGIN IMMEDIATE")
        version = self.execute("PRAGMA user_version")[0][0]
        for number, script in enumerate(_MIGRATIONS[version:], version + 1):
            for statement in (*script.split(";"), f"PRAGMA user_version = {number}"):
                self.execute(statement)
        self.execute("COMMIT")

    def adopt(self, ids: Mapping[str, str]) -> None:
        """Give what format 1 kept to the tenant that has the name now. If none has, to nobody."""
        for table in ("tokens", "runs"):
            unowned = "tenant NOT NULL AND tenant_id IS NULL"
            for (name,) in self.execute(f"SELECT DISTINCT tenant FROM {table} WHERE {unowned}"):
                update = f"UPDATE {table} SET tenant_id = ? WHERE tenant = ? AND {unowned}"
                self.execute(update, ids.get(name, ""), name)

    def scrub(self) -> None:
        """Leave no deleted row in the file's free pages, or in its write-ahead log."""
        self.execute("VACUUM")
        if self.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise ServerError(f"Another program is reading {self.folder}/server.db. Close it.")

    def close(self) -> None:
        with self._lock:
            self._connection.close()
