"""A file's next content, kept out of every reader's sight until it is published."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

_PREFIX = ".keelway-draft-"
_MOST_BYTES_AWAITING_UPLOAD = 1 << 30


def draft_name() -> str:
    return f"{_PREFIX}{os.urandom(8).hex()}"


def is_draft(name: str) -> bool:
    return name.startswith(_PREFIX)


class Draft(NamedTuple):
    target: str
    local_file: str
    publish: Callable[[], None]
    needs_upload: bool = False

    def discard(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.local_file)


class Drafts:
    """Publishes its drafts together when the block ends, or none of them if it raises."""

    def __init__(self) -> None:
        self.targets: set[str] = set()
        self._waiting: list[Draft] = []
        self._bytes = 0

    def add(self, draft: Draft) -> None:
        # A remote dataset may be far larger than the local disk on which its drafts wait.
        if self._waiting and draft.needs_upload:
            self._bytes += os.path.getsize(self._waiting[-1].local_file)
            if self._bytes > _MOST_BYTES_AWAITING_UPLOAD:
                self._publish()
        self._waiting.append(draft)
        self.targets.add(draft.target)

    def __enter__(self) -> "Drafts":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self._publish()
        finally:
            for draft in self._waiting:
                draft.discard()

    def _publish(self) -> None:
        for draft in self._waiting:
            draft.publish()
            draft.discard()
        self._waiting, self._bytes = [], 0
