"""The last copy of each policy that was fetched, for runs to use while its server is down."""

import os
from contextlib import suppress
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from keelway.files import replacing
from keelway_policies.policy.sources import is_remote

LIFETIME = timedelta(days=7)


class Copy(NamedTuple):
    content: bytes
    fetched: datetime

    @property
    def ends(self) -> datetime:
        return self.fetched + LIFETIME


def keep_copy(source: str, content: bytes) -> None:
    """Where there is no home or it cannot be written, as in many containers, none is kept."""
    if is_remote(source):
        with suppress(OSError, RuntimeError), replacing(_file_for(source)) as file:
            file.write(content)


def last_copy(source: str) -> Copy | None:
    """However old it is."""
    with suppress(OSError, RuntimeError):
        file = _file_for(source)
        return Copy(file.read_bytes(), datetime.fromtimestamp(file.stat().st_mtime))
    return None


def _file_for(source: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "keelway/policies" / f"{sha256(os.fsencode(source)).hexdigest()[:32]}.yml"
