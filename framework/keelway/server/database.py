"""The SQLite file that holds a server's tokens and its runs."""

import sqlite3
import threading
from pathlib import Path
from typing import Any

from keelway.errors import KeelwayError

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS tokens (
    id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, tenant TEXT, name TEXT,
    created REAL NOT NULL, revoked REAL
);
CREATE TABLE IF NOT EXISTS runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, tenant TEXT,
    status TEXT NOT NULL, request TEXT NOT NULL, submitted REAL NOT NULL, started REAL, ended REAL,
    error_type TEXT, error_message TEXT
);
CREATE INDEX IF NOT EXISTS runs_by_tenant ON runs (tenant, number);
CREATE INDEX IF NOT EXISTS runs_by_status ON runs (status, tenant, number);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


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
            self._connection.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise ServerError(
                f"The server's state, {path}, cannot be used: {error}. Restore it, or point "
                "KEELWAY_STATE_DIR at a folder that can be written."
            ) from None

    def execute(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    def close(self) -> None:
        with self._lock:
            self._connection.close()
