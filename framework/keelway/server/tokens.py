"""Bearer tokens. Only their digests are kept."""

import secrets
import time
from hashlib import sha256
from typing import NamedTuple

from keelway.server.database import Database, ServerError
from keelway.server.jobs import Caller

_COLUMNS = "id, tenant, name, created, revoked, tenant_id"


class Token(NamedTuple):
    id: str
    tenant: str | None
    name: str | None
    created: float
    revoked: float | None
    tenant_id: str | None


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, caller: Caller, name: str | None = None) -> str:
        token_id = secrets.token_hex(4)
        secret = f"kw_{token_id}_{secrets.token_hex(32)}"
        self._database.execute(
            "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, NULL, ?)",
            *(token_id, _digest(secret), caller.tenant, name, time.time(), caller.tenant_id),
        )
        return secret

    def revoke(self, token_id: str) -> None:
        if not self._database.execute("SELECT 1 FROM tokens WHERE id = ?", token_id):
            raise ServerError("No token has that id. See `keelway server token list`.")
        self._database.execute(
            "UPDATE tokens SET revoked = coalesce(revoked, ?) WHERE id = ?", time.time(), token_id
        )

    def erase(self, tenant: str) -> None:
        self._database.execute("DELETE FROM tokens WHERE tenant = ?", tenant)

    def all(self) -> list[Token]:
        rows = self._database.execute(f"SELECT {_COLUMNS} FROM tokens ORDER BY created")
        return [Token(*row) for row in rows]

    def find(self, secret: str) -> Token | None:
        rows = self._database.execute(
            f"SELECT {_COLUMNS} FROM tokens WHERE digest = ? AND revoked IS NULL", _digest(secret)
        )
        return Token(*rows[0]) if rows else None

    def were_ever_made(self) -> bool:
        """Revoked ones count, or revoking the last would have a new one made and shown."""
        return bool(self._database.execute("SELECT 1 FROM tokens LIMIT 1"))


def _digest(secret: str) -> str:
    # With 256 random bits there is nothing to guess, so a slow hash would add nothing.
    return sha256(secret.encode()).hexdigest()
