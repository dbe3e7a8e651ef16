"""What code read from outside the catalog, and what reading the same would give now."""

import os
from collections.abc import Callable, Mapping

from keelway.planning import fingerprints

FILE, FOLDER, VARIABLE, EVERY_VARIABLE = "file", "folder", "variable", "variables"
# These differ between two shells or two pods. They count only where own code asks for one by name.
CHANGE_BY_THEMSELVES = frozenset({
    "_", "COLUMNS", "HOSTNAME", "LINES", "OLDPWD", "PWD", "PYTEST_CURRENT_TEST", "SHLVL",
    "SSH_AUTH_SOCK", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "TERM",
})  # fmt: skip


class Reads:
    """Of one node, as it runs."""

    def __init__(self, most_bytes: int = fingerprints.PLAIN_BYTES) -> None:
        # By `kind:name`, a fingerprint or a variable's value.
        self.found: dict[str, str] = {}
        # Whether each file was first opened to append.
        self.written: dict[str, bool] = {}
        self.unpickled: set[tuple[str, str]] = set()
        # Why the same inputs might not give the same result.
        self.doubt: str | None = None
        # The kinds that count even when a library reads them with no own code on the stack.
        self.watched: tuple[str, ...] = ()
        # Files and folders that are judged as datasets, or are temporary.
        self.ignored: list[str] = []
        self._most_bytes = most_bytes

    def ignores(self, kind: str, name: str) -> bool:
        if kind not in (FILE, FOLDER):
            return False
        is_own_work = self.written.get(name) is False
        return is_own_work or any(f"{name}/".startswith(f"{path}/") for path in self.ignored)

    def wrote(self, path: str) -> bool:
        """Whether the node wrote this file, or one in this folder."""
        return path in self.written or (
            os.path.isdir(path) and any(it.startswith(f"{path}/") for it in self.written)
        )

    def fingerprint(self, path: str) -> str:
        found = fingerprints.of_path(path, self._most_bytes)
        if not found.endswith("/"):
            self._most_bytes -= os.path.getsize(path) + (16 << 10)
        return found


def all_variables() -> str:
    return repr(sorted(os.environ.keys() - CHANGE_BY_THEMSELVES))


class Outside:
    """Turns reads into a form that history can keep, and compares kept ones with the present."""

    def __init__(self, root: str, keyed: Callable[[str], str]) -> None:
        self.root = root
        self.keyed = keyed

    def relative(self, path: str) -> str:
        """Inside the project a path is kept relative, so that the project can move."""
        return path.removeprefix(f"{self.root}/")

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, path)

    def to_keep(self, key: str, value: str) -> tuple[str, str]:
        kind, _, name = key.partition(":")
        if kind in (FILE, FOLDER):
            return f"{kind}:{self.relative(name)}", value
        return key, f"/{self.keyed(value)}"

    def first_change(self, kept: Mapping[str, str]) -> str | None:
        """A reason to run, if any of these would now read differently."""
        for key in sorted(kept, key=lambda key: key.startswith(EVERY_VARIABLE)):
            kind, _, name = key.partition(":")
            if not fingerprints.are_same(kept[key], self._now(kind, name, kept[key])):
                return f"the {kind} {name} changed" if name else "the set of variables changed"
        return None

    def _now(self, kind: str, name: str, earlier: str) -> str:
        if kind == FILE:
            return fingerprints.of_path(self.absolute(name), 0, earlier)
        if kind == FOLDER:
            return fingerprints.of_listing(self.absolute(name))
        return f"/{self.keyed(repr(os.environ.get(name)) if name else all_variables())}"
