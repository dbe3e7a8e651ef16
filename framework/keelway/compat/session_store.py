"""Facts about a session, which a subclass named by `SESSION_STORE_CLASS` can keep."""

from collections import UserDict
from typing import Any


class BaseSessionStore(UserDict[str, Any]):
    """Keeps nothing. A subclass replaces `read` and `save`."""

    def __init__(self, path: str, session_id: str) -> None:
        self._path = path
        self._session_id = session_id
        super().__init__(self.read())

    def read(self) -> dict[str, Any]:
        return {}

    def save(self) -> None:
        return None
