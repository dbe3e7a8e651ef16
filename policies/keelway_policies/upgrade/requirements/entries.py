"""One requirement, and the lists in which a project keeps them."""

import re
from dataclasses import dataclass, field, replace

from packaging.utils import canonicalize_name

#: The group of what a project needs in order to run.
MAIN = "main"
_CLAUSE = r"(?:[=~!<>]=|[<>]|===)\s*[\w.*+!-]+"
_PARTS = re.compile(
    r"(?P<name>[A-Za-z0-9][\w.-]*)(?P<extras>\s*\[[^\]]*\]|)"
    rf"(?:\s*@\s*(?P<url>\S+)|(?:\s*\(?\s*(?={_CLAUSE}))?"
    rf"(?P<versions>{_CLAUSE}(?:\s*,\s*{_CLAUSE})*|)\s*\)?)"
    r"\s*(?:;\s*(?P<marker>.*))?"
)


@dataclass(frozen=True)
class Entry:
    """Two entries are equal if they ask for the same, however they are written."""

    #: Normalised: `Kedro_Viz` is `kedro-viz`.
    name: str
    extras: frozenset[str] = frozenset()
    #: Without spaces. Poetry's `^` and `~` stay as they are, and its bare version gets `==`.
    versions: str = ""
    url: str = ""
    marker: str = ""
    #: As the file has it: the whole requirement, or its key in a table.
    written: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    #: With the blanks before it.
    comment: str = field(default="", compare=False)
    #: The lines of comment directly above it.
    heading: tuple[str, ...] = field(default=(), compare=False)
    #: In Poetry's table, where one of the project's extras then names it.
    is_optional: bool = field(default=False, compare=False)

    @property
    def key(self) -> tuple[str, str]:
        return self.name, self.marker

    def __str__(self) -> str:
        wanted = f" @ {self.url}" if self.url else self.versions
        return f"{self.name}{_bracketed(self.extras)}{wanted}" + f" ; {self.marker}" * bool(
            self.marker
        )


@dataclass(frozen=True)
class RequirementList:
    """A requirements file, or one array or table of a `pyproject.toml`."""

    path: str
    #: Where it is in a TOML file. Empty for a file with a requirement on each line.
    keys: tuple[str, ...]
    #: `MAIN`, a name such as `dev`, or nothing for a list that only constrains the others.
    group: str
    entries: tuple[Entry, ...]
    #: The files that it takes in with `-r` or `-c`.
    includes: tuple[str, ...] = ()
    #: Of those, the ones with `-c`, which install nothing.
    constraints: tuple[str, ...] = ()

    def named(self, name: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.name == name]


def parse_entry(text: str) -> Entry | None:
    """None for what has no name, such as a folder, a bare URL or an option."""
    if not (parts := _PARTS.fullmatch(text.strip())):
        return None
    return Entry(
        canonicalize_name(parts["name"]),
        frozenset(re.findall(r"[\w.-]+", parts["extras"])),
        re.sub(r"\s", "", parts["versions"] or ""),
        parts["url"] or "",
        plain_marker(parts["marker"] or ""),
        text.strip(),
    )


def plain_marker(marker: str) -> str:
    """With one kind of quote and of spacing, so that markers compare."""
    return re.sub(r"\s*([=!~<>]=|[<>])\s*", r" \1 ", " ".join(marker.replace('"', "'").split()))


def reworded(old: Entry, new: Entry) -> str:
    """The text of `old`, changed only where `new` differs."""
    parts, text = _PARTS.fullmatch(old.written), old.written
    if parts is None or bool(old.url) != bool(new.url):
        return str(new)
    if (old.url, old.versions) != (new.url, new.versions):
        start, end = parts.span("url" if new.url else "versions")
        text = text[:start] + (new.url or new.versions) + text[end:]
    if old.extras != new.extras:
        text = text[: parts.start("extras")] + _bracketed(new.extras) + text[parts.end("extras") :]
    return text


def as_pep_508(entry: Entry) -> str:
    """For a list of strings, whatever kind of list the entry comes from."""
    if parse_entry(entry.written) == entry:
        return entry.written
    return str(replace(entry, versions=re.sub(r"\^|~(?!=)", ">=", entry.versions)))


def _bracketed(extras: frozenset[str]) -> str:
    return f"[{','.join(sorted(extras))}]" if extras else ""
