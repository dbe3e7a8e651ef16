"""Words a comparison of two tables, for a terminal or for a pull request."""

import re
from collections.abc import Iterator, Sequence

from keelway.cli.printing import one_line
from keelway.inspection.tables.comparison import Comparison, Values

# A heading, and rows.
_Section = tuple[Sequence[str], Sequence[Sequence[str]]]


def as_text(found: Comparison, name: str, against: str) -> str:
    lines = [_verdict(found, name, against), f"{against}: {found.old.place}"]
    lines.append(f"here: {found.new.place}")
    for heading, rows in (*_counts(found, against), *_examples(found, against)):
        cells = [[one_line(cell) for cell in row] for row in (heading, *rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines += ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)]
    return "\n".join(lines)


def as_markdown(found: Comparison, name: str, against: str, has_examples: bool) -> str:
    """More people can read a pull request than the data, so values are left out unless asked."""
    lines = [f"### {_escaped(_verdict(found, name, against))}"]
    examples = _examples(found, against) if has_examples else ()
    for heading, rows in (*_counts(found, against), *examples):
        first, *rest = (f"| {' | '.join(map(_escaped, row))} |" for row in (heading, *rows))
        lines += ["", first, "|---" * len(heading) + "|", *rest]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    """It stays text: no markup, link or mention. An underscore inside a word is none of those."""
    marks = r"[\\`*\[\]<>|&~#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    return re.sub(marks, r"\\\g<0>", one_line(text))


def _verdict(found: Comparison, name: str, against: str) -> str:
    if not found.is_equal:
        return f"{name} differs from {against}."
    is_itself = found.old.place == found.new.place
    return f"{name} equals {against}." + " Both were read from the same place." * is_itself


def _counts(found: Comparison, against: str) -> Iterator[_Section]:
    old, new = found.old, found.new
    counts = {f"In {against}": old.rows, "Here": new.rows}
    counts |= {"Added": found.added.number, "Removed": found.removed.number}
    counts |= {} if found.changed is None else {"Changed": found.changed}
    yield ("Rows", "Count"), _numbered(counts)
    if old.partitions != new.partitions:
        moved = {
            "Added": new.partitions - old.partitions,
            "Removed": old.partitions - new.partitions,
        }
        yield ("Partitions", "Count"), _numbered({word: len(it) for word, it in moved.items()})
    if changes := found.schema_changes:
        rows = [(name, *(it or "(no column)" for it in kinds)) for name, kinds in changes.items()]
        yield ("Column", f"Type in {against}", "Type here"), rows
    if found.by_column:
        changed = {name: it.number for name, it in found.by_column.items()}
        yield ("Column", "Rows changed"), _numbered(changed)


def _numbered(counts: dict[str, int]) -> list[tuple[str, str]]:
    return [(name, f"{count:,}") for name, count in counts.items()]


def _examples(found: Comparison, against: str) -> Iterator[_Section]:
    kinds = {"Added": found.added, "Removed": found.removed}
    if rows := [(kind, *_shown(row)) for kind, it in kinds.items() for row in it.examples]:
        yield ("Example", *found.key), rows
    if rows := [(n, *_shown(row)) for n, it in found.by_column.items() for row in it.examples]:
        yield ("Example", *found.key, f"In {against}", "Here"), rows


def _shown(values: Values) -> list[str]:
    """Quotes show what a table's cell would hide, such as a space at the end."""
    return [
        "(missing)" if it is None else it if it and it == one_line(it, len(it)) else repr(it)
        for it in values
    ]
