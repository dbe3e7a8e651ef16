"""What the store needs of a database. SQLite and PostgreSQL are given the same statements."""

import os
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from keelway.errors import KeelwayError

ADDRESS_VARIABLE = "KEELWAY_HISTORY"
# One lock for all: a fork must not copy a thread that is inside a database, as a heartbeat's is.
lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )


class HistoryError(KeelwayError):
    """The run history cannot be reached or read."""


class Database(Protocol):
    """A `?` in a statement stands for a value."""

    #: What a message calls it. It holds no password.
    name: str

    def query(self, statement: str, *values: Any) -> list[Any]: ...

    def write(self, statement: str, *rows: Sequence[Any]) -> None:
        """Carry out the statement once for each row of values."""

    def batch(self, *, waits: bool = True) -> AbstractContextManager[None]:
        """The block's writes are kept all or not at all. Its queries may not see them yet.

        Unless it `waits`, they may only be on their way at its end. The next call waits for them.
        """

    def transaction(self, owner: str) -> AbstractContextManager[None]:
        """A block that reads and then writes, while no other such block of this owner runs."""

    def now(self) -> float:
        """By a clock that is the same for everybody who uses this database."""

    def hashing_key(self, project: str, tenant: str, *, create: bool) -> bytes: ...

    def erase(self, condition: str, *values: Any) -> None:
        """Delete such rows from every table, and take their bytes out of the tables' files."""

    def close(self) -> None: ...


def shared_address() -> str | None:
    """The URL of the database that several hosts keep their history in, if one is configured."""
    return os.environ.get(ADDRESS_VARIABLE, "").strip() or None


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
