"""One connection to PostgreSQL, which waits out a short outage and loses no write to it."""

import logging
import os
import re
import selectors
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import Any

from keelway.history.database import ADDRESS_VARIABLE, HistoryError
from keelway.masking import mask, remember_secret, remember_secrets_in
from keelway.plugins.installation import missing_extra

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError as error:
    raise missing_extra("History in PostgreSQL", "postgres") from error

logger = logging.getLogger(__name__)
# A text with a `?` for each value, and the values.
Statement = tuple[str, Sequence[Any]]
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


class Connection:
    """Only one thread at a time may use it."""

    def __init__(self, address: str) -> None:
        self._settings = _settings(address)
        where = ":".join(str(self._settings[it]) for it in ("host", "port") if it in self._settings)
        self.name = f"postgresql://{where}/{self._settings.get('dbname', '')}"
        self._writer, self._batches = os.urandom(12).hex(), 0
        # A batch that is not known to be kept, and whether this connection has sent it.
        self._unanswered: list[Statement] = []
        self._is_sent = False
        self._in_transaction = False
        self._down_since: float | None = None
        self._clock_offset = 0.0
        self._cursor = self._first_connection()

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

    def write(self, statements: Sequence[Statement], *, waits: bool) -> None:
        """In one round trip and one transaction. Unless it `waits`, the next call does."""
        self._finish_batch()
        self._batches += 1
        mark = "INSERT INTO batches VALUES (?, ?)", (self._writer, self._batches)
        self._unanswered = [mark, *statements]
        if waits:
            self._finish_batch()
        else:
            with suppress(psycopg.OperationalError):  # The next call sends it again.
                self._start_batch()

    def _start_batch(self) -> None:
        link = self._cursor.connection.pgconn
        link.send_query(_bound(self._unanswered, self._cursor.connection))
        self._is_sent = True
        while link.flush():
            _wait_for(link.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            link.consume_input()

    def _finish_batch(self) -> None:
        if self._unanswered:
            self._reconnecting(self._await_batch)

    def _await_batch(self) -> list[Any]:
        """A cursor can only send and wait in one call, so this goes to libpq itself."""
        if not self._is_sent:
            self._start_batch()
        self._is_sent, link, failure = False, self._cursor.connection.pgconn, None
        while True:
            if link.is_busy():
                _wait_for(link.socket, selectors.EVENT_READ)
                link.consume_input()
            elif (result := link.get_result()) is None:
                break
            elif result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
                failure = failure or result
        if failure:
            code = (failure.error_field(psycopg.pq.DiagnosticField.SQLSTATE) or b"").decode()
            table = failure.error_field(psycopg.pq.DiagnosticField.TABLE_NAME)
            if (code, table) != (_ROW_EXISTS, b"batches"):
                kind = psycopg.errors.lookup(code) if code else psycopg.OperationalError
                raise kind(failure.error_message.decode(errors="replace"))
        self._unanswered = []
        return []

    @contextmanager
    def transaction(self, owner: str) -> Iterator[None]:
        """What it has read may not hold after an outage, so one inside it is an error."""
        number = int.from_bytes(sha256(f"keelway {owner}".encode()).digest()[:7], "big")
        try:
            self.query(f"BEGIN; SELECT pg_advisory_xact_lock({number})")
            self._in_transaction = True
            yield
            self.query("COMMIT")
        except BaseException:
            if self._in_transaction:
                self._unanswered = []
            with suppress(psycopg.Error):
                self._cursor.execute("ROLLBACK")
            raise
        finally:
            self._in_transaction = False

    def query(self, statement: str, *values: Any) -> list[Any]:
        def ask() -> list[Any]:
            text = _bound([(statement, values)], self._cursor.connection)
            return _last_rows(self._cursor.execute(text, prepare=False))

        self._finish_batch()
        return self._reconnecting(ask)

    def _reconnecting(self, work: Callable[[], list[Any]]) -> list[Any]:
        while True:
            try:
                if self._cursor.connection.closed and not self._in_transaction:
                    self._cursor, self._is_sent = self._connect(), False
                rows = work()
            except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction) as error:
                self._wait_after(error)
            except psycopg.Error as error:
                raise self._failure("cannot be used", error) from None
            else:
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

    def close(self) -> None:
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


def _bound(statements: Sequence[Statement], connection: "psycopg.Connection[Any]") -> bytes:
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


def _wait_for(socket: int, events: int) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(socket, events)
        selector.select()


def _last_rows(cursor: "psycopg.Cursor[Any]") -> list[Any]:
    while cursor.nextset():
        pass
    return cursor.fetchall() if cursor.rownumber is not None else []


def _cause(error: psycopg.Error) -> str:
    return mask(str(error).strip().partition("\n")[0].rstrip("."))
