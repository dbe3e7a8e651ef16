"""What to draw, with no word of where."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

Tone = Literal["", "good", "bad", "warn", "idle", "absent"]


@dataclass(frozen=True)
class Vertex:
    """A step is a box, data is a pill, and a group is a box that opens the view of its name."""

    key: str
    kind: Literal["step", "data", "group"]
    name: str
    label: str
    caption: str = ""
    tone: Tone = ""
    dashed: bool = False
    # It stands for many of its kind.
    stacked: bool = False
    # What the last run did with a step.
    status: str = ""
    # Shown under its name in lists.
    note: str = ""
    # The key of the page's dialog that says more.
    link: str = ""
    # Shown when the vertex is picked, and searched.
    facts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Diagram:
    """Edges join keys. They may form cycles."""

    vertices: list[Vertex]
    edges: list[tuple[str, str]]

    def around(self, keys: Iterable[str]) -> "Diagram":
        """These vertices, with their edges and what lies at the other ends."""
        wanted = set(keys)
        edges = [(a, b) for a, b in self.edges if a in wanted or b in wanted]
        wanted.update(key for edge in edges for key in edge)
        return Diagram([vertex for vertex in self.vertices if vertex.key in wanted], edges)


@dataclass(frozen=True)
class View:
    """One of the drawings that a page lets its reader switch between."""

    name: str
    label: str
    diagram: Diagram
    depth: int = 0
    tone: Tone = ""
