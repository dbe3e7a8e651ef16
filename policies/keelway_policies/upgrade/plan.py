"""What an upgrade of one project would do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.excerpts import file_diff
from keelway_policies.upgrade.writing import write_all


class Item(NamedTuple):
    #: Relative to the project.
    path: str
    #: 0 for the whole file.
    line: int
    text: str
    excerpt: str = ""
    #: A step without which the project would not install or run.
    is_blocking: bool = False
    #: It is about something of the starter's that the project should have had by now.
    is_drift: bool = False

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


@dataclass
class Plan:
    draft: Draft
    keelway_version: str
    starter: str | None = None
    old_revision: str | None = None
    new_revision: str | None = None
    #: The new revision's tag, if it has one.
    tag: str | None = None
    #: Whether the project's record is at the new revision already.
    is_current: bool = False
    #: Whether the project comes from Kedro, and requires Keelway afterwards.
    has_adopted: bool = False
    #: The subjects of the starter's commits.
    reasons: list[str] = field(default_factory=list)
    changes: list[Item] = field(default_factory=list)
    conflicts: list[Item] = field(default_factory=list)
    manual_steps: list[Item] = field(default_factory=list)
    #: By path, each with the step that it asks for.
    stale_locks: dict[str, Item] = field(default_factory=dict)
    #: Advice that blocks nothing.
    notes: list[Item] = field(default_factory=list)

    @property
    def root(self) -> Path:
        return self.draft.root

    @property
    def has_changes(self) -> bool:
        return bool(self.draft.changes)

    @property
    def is_complete(self) -> bool:
        return not self.conflicts and not self.steps

    @property
    def steps(self) -> list[Item]:
        """All that is left for a person, but for conflicts."""
        return [*self.manual_steps, *self.stale_locks.values()]

    @property
    def lacks(self) -> list[Item]:
        """How the project has drifted from a starter that its record says it is up to date with."""
        return [item for item in (*self.changes, *self.steps) if item.is_drift and self.is_current]

    def may_rewrite(self, path: str) -> bool:
        """A file in conflict is the team's until they have resolved it."""
        is_open = all(conflict.path != path for conflict in self.conflicts)
        return is_open and not self.draft.obstacle(path)

    def apply(self) -> Callable[[], None]:
        """Writes every change or none. Gives a function that takes them back."""
        return write_all(self.root, self.draft.changes)

    def diff(self) -> str:
        """For a person to read, before `apply`."""
        changes = sorted(self.draft.changes.items())
        return "".join(file_diff(path, self.draft.on_disk(path), new) for path, new in changes)
