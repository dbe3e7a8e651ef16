"""What a rule reports."""

from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from typing import NamedTuple

from keelway.errors import Position

__all__ = ["Edit", "Finding", "Severity"]


class Severity(IntEnum):
    """Only an error fails the gate."""

    OFF = 0
    NOTE = 1
    WARNING = 2
    ERROR = 3

    @property
    def label(self) -> str:
        return self.name.lower()


class Edit(NamedTuple):
    """Replace `[start:end]` of a file's `SourceFile.text`."""

    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Finding:
    position: Position
    message: str
    #: The way out, as a sentence.
    fix: str = ""
    #: The dataset, plugin or key at fault. Waivers and baselines know a finding by it.
    subject: str = ""
    #: What `--fix` applies, all or none. Give only edits that are safe without review.
    edits: tuple[Edit, ...] = ()
    #: A rule sets this as a ceiling for a lesser case; the gate then lowers it to the policy's.
    severity: Severity = Severity.ERROR
    #: Set by the gate.
    rule: str = ""
    #: A sentence that stands for all findings with this cause, where there are many of them.
    cause: str = ""
    #: Set by the gate: the day from which the policy makes it an error.
    fails_on: date | None = None

    @property
    def text(self) -> str:
        return f"{self.message} {self.fix}".strip()

    @property
    def identity(self) -> tuple[str, str, str]:
        """What stays the same when lines move."""
        return self.rule, self.position.path, self.subject or self.message
