"""History in a PostgreSQL database that many hosts share. A run does not go on without it."""

import logging
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import Any

from keelway.history.database import ADDRESS_VARIABLE, HistoryError, lock
from keelway.history.schema import FORMAT_VERSION, TABLE_NAMES, tables
from keelway.masking import mask, remember_secret, remember_secrets_in
from keelway.plugins.installation import missing_extra

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError as error:
    raise missing_extra("History in PostgreSQL", "postgres") from error

logger = logging.getLogger(__name__)
# A text with a `?` for each value, and the values.
_Statement = tuple[str, Sequence[Any]]
OUTAGE_SECONDS = 120
_ROW_EXISTS = "23505"
_SECONDS_BETWEEN_TRIES = 0.25
# Without these, a server that has gone silent is waited for as long as TCP likes.
_DEFAULTS = {
    "connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3,
    "tcp_user_timeout": 30_000, "application_name": "keelway", "client_encoding": "UTF8",
}  # fmt: skip
# A refused connection comes with no error code.
_BUSY = re.compile("too many (clients|connections)|connection slots|is starting up")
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
    """A `Database` in the schema `keelway`. Once connected, it waits out a short outage."""

    def __init__(self, address: str, *, writes: bool) -> None:
        """Without `writes` nothing is made: a database with no tables reads as empty."""
        self._settings = _settings(address)
        where = ":".join(str(self._settings[it]) for it in ("host", "port") if it in self._settings)
        self.name = f"postgresql://{where}/{self._settings.get('dbname', '')}"
        self._writer, self._batches = os.urandom(12).hex(), 0
        self._waiting: list[_Statement] | None = None
        self._in_transaction = False
        self._down_since: float | None = None
        self._clock_offset = 0.0
        self._cursor = self._first_connection()
        try:
            self._is_empty = not self._has_tables()
            if self._is_empty and writes:
                self._make_tables()
        except BaseException:
            self.close()
            raise

    def _connect(self) -> "psycopg.Cursor[Any]":
        cursor = psycopg.connect(autocommit=True, **self._settings).cursor()
        cursor.execute(
            # A frozen process must not hold a lock for ever.
            "SET idle_in_transaction_session_timeout = '60s'; SET search_path = keelway; "
            "SET default_transaction_isolation = 'read committed'; "
            "SELECT extract(epoch FROM clock_timestamp())::float8"
        )
        self._clock_offset = _last_rows(cursor)[0][0] - time.time()
        return cursor

    def _first_connection(self) -> "psycopg.Cursor[Any]":
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                return self._connect()
            except psycopg.Error as error:
                if not _BUSY.search(str(error)) or time.monotonic() > deadline:
                    raise self._failure("cannot be reached", error) from None
            time.sleep(_SECONDS_BETWEEN_TRIES)

    def _has_tables(self) -> bool:
        if not self._send(
            "SELECT 1 FROM pg_tables WHERE (schemaname, tablename) = ('keelway', 'format')"
        ):
            return False
        if self._send("SELECT version FROM keelway.format")[0][0] > FORMAT_VERSION:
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
                if not self._send("SELECT 1 FROM pg_namespace WHERE nspname = 'keelway'"):
                    self._send("CREATE SCHEMA keelway")
                serial = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
                self._send(";".join([*tables(serial), *_OWN_TABLES]))
        self._is_empty = False

    def query(self, statement: str, *values: Any) -> list[Any]:
        with lock:
            return [] if self._is_empty else self._send_all([(statement, values)])

    def write(self, statement: str, *rows: Sequence[Any]) -> None:
        with self.batch():
            assert self._waiting is not None
            self._waiting += [(statement, row) for row in rows]

    @contextmanager
    def batch(self) -> Iterator[None]:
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
                self._batches += 1
                mark = "INSERT INTO batches VALUES (?, ?)", (self._writer, self._batches)
                self._send_all([mark, *statements])

    @contextmanager
    def transaction(self, owner: str) -> Iterator[None]:
        """What it has read may not hold after an outage, so one inside it is an error."""
        number = int.from_bytes(sha256(f"keelway {owner}".encode()).digest()[:7], "big")
        with lock:
            try:
                self._send(f"BEGIN; SELECT pg_advisory_xact_lock({number})")
                self._in_transaction = True
                yield
                self._send("COMMIT")
            except BaseException:
                with suppress(psycopg.Error):
                    self._cursor.execute("ROLLBACK")
                raise
            finally:
                self._in_transaction = False

    def _send(self, text: str) -> list[Any]:
        return self._send_all([(text, ())])

    def _send_all(self, statements: Sequence[_Statement]) -> list[Any]:
        """In one round trip and one transaction. Returns the rows of the last."""
        while True:
            try:
                if self._cursor.connection.closed and not self._in_transaction:
                    self._cursor = self._connect()
                text = _bound(statements, self._cursor.connection)
                rows = _last_rows(self._cursor.execute(text, prepare=False))
            except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
                self._wait_after(error)
                continue
            except psycopg.Error as error:
                if (error.sqlstate, error.diag.table_name) != (_ROW_EXISTS, "batches"):
                    raise self._failure("cannot be used", error) from None
                rows = []
            self._down_since = None
            return rows

    def _wait_after(self, error: psycopg.Error) -> None:
        if self._in_transaction:
            raise self._failure("cannot be used", error) from None
        # After a failover, the old server may still answer, but only to reads.
        self._cursor.connection.close()
        if self._down_since is None:
            self._down_since = time.monotonic()
            logger.warning("Waiting for the run history %s: %s", self.name, _cause(error))
        elif time.monotonic() - self._down_since > OUTAGE_SECONDS:
            raise self._failure(f"has been away for {OUTAGE_SECONDS} seconds", error) from None
        time.sleep(_SECONDS_BETWEEN_TRIES)

    def _failure(self, problem: str, error: psycopg.Error) -> HistoryError:
        return HistoryError(
            f"The run history {self.name} {problem}: {_cause(error)}. "
            f"Check the server, and {ADDRESS_VARIABLE}."
        )

    def now(self) -> float:
        return time.time() + self._clock_offset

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
            self._send(f"VACUUM (FULL, ANALYZE) {', '.join(every)}")

    def close(self) -> None:
        with lock:
            if self._batches:
                with suppress(psycopg.Error):
                    self._cursor.execute(
                        f"DELETE FROM batches WHERE writer = '{self._writer}' "
                        "OR sent < now() - interval '1 day'"
                    )
            self._cursor.connection.close()


def _settings(address: str) -> dict[str, Any]:
    """No message quotes the address: in one that cannot be read, any part may be the password."""
    remember_secrets_in(address)
    # People copy the URL that they gave SQLAlchemy.
    scheme = re.match(r"postgres(ql)?(\+\w+)?://", address, re.IGNORECASE)
    rest = address[scheme.end() :] if scheme else ""
    # After a bare `@` or `/` in a password, its end would be taken for the host or the database.
    has_stray_mark = "@" in re.sub(r"^[^@/]*@", "", rest).partition("?")[0]
    if scheme and not has_stray_mark:
        with suppress(psycopg.Error):
            given = conninfo_to_dict(f"postgresql://{rest}")
            if password := given.get("password"):
                remember_secret(str(password))
            if re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
                return _DEFAULTS | given
    raise HistoryError(
        f"{ADDRESS_VARIABLE} must look like postgresql://user:password@host:5432/database. In a "
        "password, write @ as %40, / as %2F and % as %25. To use SQLite, unset it."
    )


def _bound(statements: Sequence[_Statement], connection: "psycopg.Connection[Any]") -> bytes:
    """The server binds values to one statement at a time, and psycopg's `mogrify` is slow."""
    quoted = psycopg.pq.Escaping(connection.pgconn).escape_literal

    def literal(value: str | float | None) -> bytes:
        if isinstance(value, str):  # PostgreSQL's text cannot hold a zero byte.
            return bytes(quoted(value.replace("\0", "\\0").encode(errors="replace")))
        return b"NULL" if value is None else b"%r" % value

    return b";".join(
        text.encode().replace(b"?", b"%s") % tuple(map(literal, values))
        for text, values in statements
    )


def _last_rows(cursor: "psycopg.Cursor[Any]") -> list[Any]:
    while cursor.nextset():
        pass
    return cursor.fetchall() if cursor.rownumber is not None else []


def _cause(error: psycopg.Error) -> str:
    return mask(str(error).strip().partition("\n")[0].rstrip("."))
