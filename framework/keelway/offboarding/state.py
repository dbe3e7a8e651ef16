"""What Keelway itself keeps of a tenant. It goes by the name, so the entry may be gone already."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from keelway.history.database import ADDRESS_VARIABLE, shared_address
from keelway.history.opening import open_store
from keelway.history.records import Scope
from keelway.offboarding.holdings import Holding, Left
from keelway.plugins.entry_points import PLATFORM, entry_points
from keelway.project import Project
from keelway.server.database import Database
from keelway.server.ledger import Ledger
from keelway.server.tokens import Tokens


class State:
    def __init__(self, project: Project, name: str, tenant_id: str) -> None:
        self._project, self._name = project, name
        self._scope = Scope(project.package_name, name, tenant_id=tenant_id)
        self._folder = project.state_dir / "tenants" / name
        has_served = (project.state_dir / "server" / "server.db").exists()
        self._server = Database(project.state_dir) if has_served else None

    def close(self) -> None:
        if self._server:
            self._server.close()

    def running(self) -> list[str]:
        """The ids of its runs that are going, and would write again what was removed."""
        with open_store(self._project.state_dir, self._scope, writes=False) as store:
            going = {attempt.run_id for attempt in store.live_attempts()}
        if self._server and _is_locked(self._server.folder / "lock"):
            runs = Ledger(self._server).of_tenant(self._name)
            going |= {run.id for run in runs if run.status == "running"}
        return sorted(going)

    def look(self) -> Iterator[Holding | Left]:
        """Tokens come first, so that no new run is asked for while the rest goes."""
        if self._server:
            tokens, ledger = Tokens(self._server), Ledger(self._server)
            where = str(self._server.folder)
            if own := [token for token in tokens.all() if token.tenant == self._name]:
                yield Holding("tokens", where, len(own), partial(tokens.erase, self._name))
            if runs := ledger.of_tenant(self._name):
                yield Holding("server runs and their logs", where, len(runs), self._erase_runs)
        if shared_address():
            with open_store(self._project.state_dir, self._scope, writes=False) as store:
                rows = sum(store.rows_of_tenant().values())
            if rows:
                yield Holding("rows of history", ADDRESS_VARIABLE, rows, self._erase_rows)
            why = "The database's write-ahead log, replicas and backups are for its administrator."
            yield Left(ADDRESS_VARIABLE, why)
        else:
            why = "It is not set. If the tenant has runs in PostgreSQL, set it and do this again."
            yield Left(ADDRESS_VARIABLE, why)
        if os.path.lexists(self._folder):
            count = sum(len(files) for _, _, files in os.walk(self._folder))
            yield Holding("files of history and logs", str(self._folder), count, self._erase_folder)
        for path in self._generated_files():
            yield Holding("generated files", str(path), 1, partial(_erase_generated, path))

    def scrub(self, *, had_rows: bool) -> None:
        """Take deleted rows out of the databases' files, also those of a try that was killed."""
        if self._server:
            self._server.scrub()
        if had_rows and shared_address():
            self._erase_rows()

    def _erase_runs(self) -> None:
        assert self._server
        ledger = Ledger(self._server)
        is_serving = _is_locked(self._server.folder / "lock")
        for run in ledger.of_tenant(self._name):
            # One that has only just started stays, for the second look to find.
            if not (is_serving and run.status == "running"):
                ledger.erase(run)

    def _erase_rows(self) -> None:
        with open_store(self._project.state_dir, self._scope, writes=True, strict=True) as store:
            store.erase_tenant()
        self._erase_folder()  # Opening the store has made it.

    def _erase_folder(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._folder)

    def _generated_files(self) -> Iterator[Path]:
        project = self._project
        for entry in entry_points("keelway.tenant_files"):
            # A project's plugin must not be able to choose what is removed.
            if entry.distribution == PLATFORM:
                yield from entry.load()(project.path, project.package_name, self._name)


def _erase_generated(path: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):
        path.parent.rmdir()


def _is_locked(path: Path) -> bool:
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
