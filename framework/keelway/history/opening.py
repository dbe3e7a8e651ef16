"""Opens the history: a SQLite file for each tenant, or the one database that is configured."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from keelway.errors import listed
from keelway.history.database import Database, HistoryError, make_folder, shared_address
from keelway.history.records import Scope
from keelway.history.sqlite import SQLite
from keelway.history.store import Store


def open_store(state_dir: Path, scope: Scope, *, writes: bool, strict: bool = False) -> Store:
    """Unless `strict`, a SQLite file that cannot be used costs a warning, and reads as empty."""
    folder = _folder(state_dir, scope)
    database = _shared_database(writes=writes)
    if database is None:
        database = SQLite(folder, scope.project, scope.owner, writes=writes, strict=strict)
    elif writes:
        with suppress(OSError):  # It is only for locks, and a pod's disk may be read-only.
            make_folder(folder)
    return Store(database, folder, scope, writes=writes)


def each_store(
    state_dir: Path, scopes: Iterable[Scope], *, writes: bool = False, strict: bool = True
) -> Iterator[Store]:
    """For many tenants over one connection. Each is open until the next is asked for."""
    if database := _shared_database(writes=writes):
        with closing(database):
            for scope in scopes:
                yield Store(database, _folder(state_dir, scope), scope, writes=writes)
    else:
        for scope in scopes:
            with open_store(state_dir, scope, writes=writes, strict=strict) as store:
                yield store


def require_runs_in_default_env(state_dir: Path, scopes: Sequence[Scope]) -> None:
    """For a command that was given no environment, and would report that all is quiet.

    A shared database shows it only the default one, while production's runs are in another.
    """
    if not shared_address():
        return
    others: set[str] = set()
    for store in each_store(state_dir, scopes):
        others |= store.environments()
        if "" in others:
            return
    if others:
        raise HistoryError(
            f"The history has no run of the default environment, but has some of "
            f"{listed(sorted(others))}. Give --env {min(others)}, or set KEELWAY_ENV."
        )


def _folder(state_dir: Path, scope: Scope) -> Path:
    return state_dir / "tenants" / scope.tenant if scope.tenant else state_dir


def _shared_database(*, writes: bool) -> Database | None:
    if address := shared_address():
        from keelway.history.postgresql import PostgreSQL  # Its driver takes 0.1 s to import.

        return PostgreSQL(address, writes=writes)
    return None
