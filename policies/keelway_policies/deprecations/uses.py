"""One place where a project uses something from the table."""

from dataclasses import dataclass

from keelway.errors import Position
from keelway_policies.deprecations.table import NOTHING, Deprecation, Kind
from keelway_policies.findings import Edit, Finding, Severity


@dataclass(frozen=True)
class Use:
    deprecation: Deprecation
    position: Position
    #: The codemod. Without one, the use needs a person.
    edits: tuple[Edit, ...] = ()
    #: The two forms, where this use is more particular than the table's entry.
    old: str = ""
    new: str = ""

    @property
    def finding(self) -> Finding:
        entry = self.deprecation
        old, new = self.old or entry.old, self.new or entry.new
        is_behaviour = entry.kind is Kind.BEHAVIOUR
        kind = ", which takes a list" * entry.takes_list
        fix = "Remove it." if new == NOTHING else f"Use `{new}`{kind}."
        return Finding(
            self.position,
            entry.message or f"`{old}` {entry.history}.",
            fix if self.edits and not entry.message else entry.advice or fix,
            subject=old,
            edits=self.edits,
            severity=Severity.WARNING if is_behaviour else Severity.ERROR,
        )
