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
    #: The subjects of the starter's commits.
    reasons: list[str] = field(default_factory=list)
    changes: list[Item] = field(default_factory=list)
    conflicts: list[Item] = field(default_factory=list)
    manual_steps: list[Item] = field(default_factory=list)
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
        return not self.conflicts and not self.manual_steps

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
