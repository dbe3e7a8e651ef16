"""What a rule reports."""

from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from typing import NamedTuple

from keelway.errors import Position

__all__ = ["Edit", "Finding", "Severity"]


class Severity(IntEnum):
    """`OFF`, `NOTE`, `WARNING` or `ERROR`. Only an error fails the gate."""

    OFF = 0
    NOTE = 1
    WARNING = 2
    ERROR = 3

    @property
    def label(self) -> str:
        """Its name as policies and reports spell it, such as `warning`."""
        return self.name.lower()


class Edit(NamedTuple):
    """Replace `[start:end]` of a file's `SourceFile.text`."""

    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Finding:
    """One fault that a rule has found.

    Args:
        position: The file and line to report it at.
        message: What is wrong.
        fix: The way out, as a sentence.
        subject: The dataset, plugin or key at fault. Waivers and baselines know a finding by it.
        edits: What `--fix` applies, all or none. Give only edits that are safe without review.
        severity: A ceiling for a lesser case. The gate lowers it to the policy's.
        rule: Set by the gate.
        cause: A sentence that stands for all findings with this cause, where there are many.
        fails_on: Set by the gate: the day from which the policy makes it an error.
    """

    position: Position
    message: str
    fix: str = ""
    subject: str = ""
    edits: tuple[Edit, ...] = ()
    severity: Severity = Severity.ERROR
    rule: str = ""
    cause: str = ""
    fails_on: date | None = None

    @property
    def text(self) -> str:
        """The message, followed by the fix."""
        return f"{self.message} {self.fix}".strip()

    @property
    def identity(self) -> tuple[str, str, str]:
        """What stays the same when lines move."""
        return self.rule, self.position.path, self.subject or self.message
