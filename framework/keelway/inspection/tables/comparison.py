"""How two tables differ. The order of rows and of columns does not count."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from keelway.errors import InvalidValueError, did_you_mean, listed
from keelway.inspection.tables.table import Table, quoted

_EXAMPLES = 3
_is_integer = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?").fullmatch
_is_fraction = re.compile(r"FLOAT|DOUBLE|DECIMAL\([\d, ]+\)").fullmatch
Values = list[str | None]


class Rows(NamedTuple):
    number: int = 0
    # The key of each. For a changed value, the old and the new one follow it.
    examples: Sequence[Values] = ()


class Comparison(NamedTuple):
    old: Table
    new: Table
    # What the examples give of a row: its key or, without one, all that both tables have.
    key: list[str]
    added: Rows
    removed: Rows
    # None without a key, where a changed row is one removed and one added.
    changed: int | None
    by_column: dict[str, Rows]

    @property
    def schema_changes(self) -> dict[str, tuple[str | None, str | None]]:
        types = {it: (self.old.columns.get(it), self.new.columns.get(it)) for it in self._names}
        return {name: pair for name, pair in types.items() if pair[0] != pair[1]}

    @property
    def _names(self) -> list[str]:
        return list(self.old.columns | self.new.columns)

    @property
    def is_equal(self) -> bool:
        is_same = self.old.rows == self.new.rows and self.old.partitions == self.new.partitions
        return is_same and not (
            self.schema_changes or self.added.number or self.removed.number or self.changed
        )


def compare(old: Table, new: Table, key: Sequence[str], tolerance: float) -> Comparison:
    """Numbers that lie no further apart than `tolerance` are equal. That needs a key."""
    old.database.execute("SET preserve_insertion_order = false")
    shared = [name for name in new.columns if name in old.columns]
    for name in key:
        if name not in shared:
            hint = did_you_mean(name, shared) or f" Both have {listed(shared) or 'no column'}."
            raise InvalidValueError(f"The key '{name}' is not a column of both tables.{hint}")
    if not key:
        return _without_key(old, new, shared)
    partition = [it for it in shared if it == old.partition_column == new.partition_column]
    return _by_key(old, new, list(dict.fromkeys([*partition, *key])), shared, tolerance)


def _is_number(kind: str) -> bool:
    return bool(_is_integer(kind) or _is_fraction(kind))


def _comparable(table: Table, other: Table, names: Sequence[str]) -> str:
    """A query of these columns as c0, c1 and so on, in types that both tables can share."""
    values = []
    for at, name in enumerate(names):
        kinds, cast = {table.columns[name], other.columns[name]}, ""
        if len(kinds) > 1 and all(map(_is_number, kinds)):
            cast = "::HUGEINT" if all(map(_is_integer, kinds)) else "::DOUBLE"
        elif len(kinds) > 1:
            cast = "::VARCHAR"
        values.append(f"{quoted(name)}{cast} AS c{at}")
    return f"(SELECT {', '.join(values)}, true AS is_there FROM {table.source})"


def _count_and_examples(condition: str, values: Sequence[str]) -> str:
    fields = ", ".join(f"v{at} := {value}" for at, value in enumerate(values))
    texts = ", ".join(f"it.v{at}::VARCHAR" for at in range(len(values)))
    first = f"min(struct_pack({fields}), {_EXAMPLES}) FILTER ({condition})"
    return f"count(*) FILTER ({condition}), [[{texts}] FOR it IN coalesce({first}, [])]"


def _without_key(old: Table, new: Table, shared: list[str]) -> Comparison:
    if not shared:
        return Comparison(old, new, [], Rows(new.rows), Rows(old.rows), None, {})
    summary = _count_and_examples("true", [f"c{at}" for at in range(len(shared))])
    sides = _comparable(new, old, shared), _comparable(old, new, shared)
    added, removed = (
        Rows(*old.database.sql(f"SELECT {summary} FROM ({one} EXCEPT ALL {other})").fetchall()[0])
        for one, other in (sides, sides[::-1])
    )
    return Comparison(old, new, shared, added, removed, None, {})


def _by_key(
    old: Table, new: Table, key: list[str], shared: list[str], tolerance: float
) -> Comparison:
    """One pass over one join gives every count and every example."""
    names = list(dict.fromkeys([*key, *shared]))
    keys, others = range(len(key)), range(len(key), len(names))
    differs = {at: _differs(at, old, new, names[at], tolerance) for at in others}
    either = [f"k{at}" for at in keys]
    fields = [
        *(f"coalesce(n.c{at}, o.c{at}) AS k{at}" for at in keys),
        *("o.is_there IS NULL AS is_added", "n.is_there IS NULL AS is_removed"),
        *(f"o.c{at} AS o{at}, n.c{at} AS n{at}" for at in others),
        *(f"o.is_there AND n.is_there AND {it} AS d{at}" for at, it in differs.items()),
    ]
    same_key = " AND ".join(f"o.c{at} IS NOT DISTINCT FROM n.c{at}" for at in keys)
    # Keys that repeat would multiply the rows, perhaps for hours.
    joined = (
        f"SELECT {', '.join(fields)} FROM {_comparable(old, new, names)} AS o FULL JOIN "
        f"{_comparable(new, old, names)} AS n ON {same_key} LIMIT {old.rows + new.rows + 1}"
    )
    results = [
        "count(*)",
        # With FILTER, this takes a third of the whole query's time.
        f"count(DISTINCT if(is_added OR is_removed, row({', '.join(either)}), NULL))",
        f"count(*) FILTER ({' OR '.join(f'd{at}' for at in others) or 'false'})",
        *(_count_and_examples(it, either) for it in ("is_added", "is_removed")),
        *(_count_and_examples(f"d{at}", [*either, f"o{at}", f"n{at}"]) for at in others),
    ]
    query = f"SELECT {', '.join(results)} FROM ({joined})"
    pairs, unmatched, changed, *rest = old.database.sql(query).fetchall()[0]
    added, removed, *columns = map(Rows, rest[::2], rest[1::2])
    # With no key twice, each row of either table is in exactly one pair.
    is_unique = (pairs - added.number, pairs - removed.number) == (old.rows, new.rows)
    if not is_unique or unmatched != added.number + removed.number:
        raise _repeated_keys(old, new, key)
    by_column = {name: it for name, it in zip(names[len(key) :], columns, strict=True) if it.number}
    return Comparison(old, new, key, added, removed, changed, by_column)


def _differs(at: int, old: Table, new: Table, name: str, tolerance: float) -> str:
    kinds, exact = (old.columns[name], new.columns[name]), f"o.c{at} IS DISTINCT FROM n.c{at}"
    if not tolerance or not all(map(_is_number, kinds)):
        return f"({exact})"
    wide = "HUGEINT" if all(map(_is_integer, kinds)) else "DOUBLE"
    # In binary, 1.1 - 1.0 is a little more than 0.1.
    limit = tolerance * (1 + 1e-9)
    return f"({exact} AND coalesce(abs(o.c{at}::{wide} - n.c{at}::{wide}) > {limit!r}, true))"


def _repeated_keys(old: Table, new: Table, key: list[str]) -> InvalidValueError:
    """It names no value, since the message may end up in a pull request."""
    columns, faults = ", ".join(map(quoted, key)), []
    for table in (old, new):
        groups = f"SELECT count(*) AS n FROM {table.source} GROUP BY {columns} HAVING n > 1"
        if rows := table.database.sql(f"SELECT sum(n) FROM ({groups})").fetchall()[0][0]:
            faults.append(f"{rows:,} rows of {table.place}")
    return InvalidValueError(
        f"{' and '.join(faults) or 'Some rows'} share their {listed(key)} with another row, so "
        "they cannot be paired. Add a column to --key, or leave it out to compare whole rows."
    )
