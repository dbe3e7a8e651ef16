"""What code read from outside the catalog, and what reading the same would give now."""

import os
from collections.abc import Callable, Collection, Mapping

from keelway.planning import fingerprints
from keelway.planning.named_files import is_among

FILE, FOLDER, VARIABLE, EVERY_VARIABLE = "file", "folder", "variable", "variables"
# A file that a node wrote by itself, which is a result as much as its outputs are.
WRITTEN = "written file"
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
        return self.written.get(name) is False or self._is_ignored(name)

    def _is_ignored(self, name: str) -> bool:
        return any(f"{name}/".startswith(f"{path}/") for path in self.ignored)

    def wrote(self, path: str) -> bool:
        """Whether the node wrote this file, or one in this folder."""
        return is_among(path, self.written) or (
            os.path.isdir(path) and any(it.startswith(f"{path}/") for it in self.written)
        )

    def note_results(self, written_before: Collection[str]) -> None:
        """Call when the node's function has returned. Logs and caches are no results."""
        for path, appends in list(self.written.items()):
            is_aside = appends or path in written_before or self._is_ignored(path)
            is_cache = "/__pycache__/" in path or "/.cache/" in path
            if not (is_aside or is_cache) and os.path.isfile(path):
                self.found[f"{WRITTEN}:{path}"] = self.fingerprint(path)

    def fingerprint(self, path: str) -> str:
        found = fingerprints.of_path(path, self._most_bytes)
        if not found.endswith("/"):
            self._most_bytes -= os.path.getsize(path) + (16 << 10)
        return found


def variable_in(environment: Mapping[str, str], name: str) -> str:
    """Without a name, which variables there are."""
    return repr(
        environment.get(name) if name else sorted(environment.keys() - CHANGE_BY_THEMSELVES)
    )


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
        if kind in (FILE, FOLDER, WRITTEN):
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
        if kind in (FILE, WRITTEN):
            return fingerprints.of_path(self.absolute(name), 0, earlier)
        if kind == FOLDER:
            return fingerprints.of_listing(self.absolute(name))
        return f"/{self.keyed(variable_in(os.environ, name))}"
