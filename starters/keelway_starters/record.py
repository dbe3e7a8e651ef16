"""`.keelway-starter.yml`: what a project was rendered from, so that it can be upgraded."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from keelway_starters.errors import StarterError
from keelway_starters.yaml_file import VERSION_1, parse_mapping

RECORD_FILE = ".keelway-starter.yml"
_HEADER = "# Written by `keelway new` and `keelway upgrade`. Commit it, and do not edit it.\n"
_KEYS = {
    "starter": {"type": "string"},
    "platform_source": {"type": "string"},
    "source": {"type": ["string", "null"]},
    "directory": {"type": ["string", "null"]},
    "revision": {"type": ["string", "null"]},
    "answers": {"type": "object"},
    "files": {"type": "object"},
    "migrations": {"type": "array", "items": {"type": "string"}},
    "not_taken": {"type": "object"},
    "pending": {"type": ["object", "null"]},
}
# Other keys are let through, since a later Keelway may add some.
_SCHEMA: dict[str, Any] = {
    "properties": {"version": VERSION_1, **_KEYS},
    "required": ["version", "starter", "platform_source", "answers", "files"],
}


class _Dumper(yaml.CSafeDumper):
    """Quotes text such as `1e3`, which PyYAML leaves bare and Keelway reads as a number."""

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d._]+[eE][-+]?\d+$"), list("-+.0123456789")
)


@dataclass(frozen=True)
class Record:
    """A starter at one revision, with a team's answers."""

    starter: str
    # Where the project installs Keelway from, in the form that follows `keelway @`.
    platform_source: str
    # A git URL or a folder. None for a starter inside Keelway or another installed package.
    source: str | None = None
    directory: str | None = None
    # A commit, or the version of the package that holds the starter.
    revision: str | None = None
    # Only what the team chose. All else follows the starter's defaults, so that pins can move.
    answers: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    # The names of the starter's migrations that it has had, or was made after.
    migrations: list[str] = field(default_factory=list)
    # The hash of each file whose conflict was left untouched, so that it lacks a starter's change.
    not_taken: dict[str, str] = field(default_factory=dict)
    # An upgrade that stopped at conflicts.
    pending: dict[str, Any] | None = None


def file_hash(content: bytes) -> str:
    """The same for both kinds of line ending, since git converts them on Windows."""
    return "sha256:" + hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def read_record(project: Path) -> Record | None:
    """None for a project that `keelway new` did not make."""
    file = project / RECORD_FILE
    return parse_record(file.read_bytes(), file) if file.is_file() else None


def parse_record(content: bytes, file: Path = Path(RECORD_FILE)) -> Record:
    data = parse_mapping(content, file, _SCHEMA)
    for path in map(str, (*data["files"], *data.get("not_taken", ()))):
        if not stays_inside(path):
            raise StarterError(f"{file}: {path} is outside the project. Restore the file from git.")
    return Record(**{key: data[key] for key in _KEYS if key in data})


def stays_inside(path: str) -> bool:
    """Whether a path is relative and never goes up, on Windows too."""
    return not re.search(r"^([/\\]|\w:)|(^|[/\\])\.\.($|[/\\])", path)


def dump_record(record: Record) -> bytes:
    data = {
        key: value for key, value in vars(record).items() if value or key in _SCHEMA["required"]
    }
    text = yaml.dump(
        {"version": 1, **data}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000
    )
    return (_HEADER + text).encode()


def write_record(project: Path, record: Record) -> None:
    (project / RECORD_FILE).write_bytes(dump_record(record))
