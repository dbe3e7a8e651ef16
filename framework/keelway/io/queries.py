"""Which tables a catalog entry reads or is, as far as its text shows."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_NAME = r"""(?:"[^"]*"|`[^`]*`|\[[^\]]*\]|[\w$]+)"""
_TOKEN = rf"""(?s)--[^\n]*|/\*.*?\*/|'[^']*'|{_NAME}(?:\s*\.\s*{_NAME})*|[(),;]"""
_ENDS_FROM = frozenset({
    "where", "group", "having", "window", "qualify", "order", "limit", "fetch", "union",
    "intersect", "except", "select", ";",
})  # fmt: skip
# These make rows of values that the query has already.
_MAKES_ROWS = re.compile(
    r"values|table|unnest|flatten|range|generate_\w+|\w*explode\w*|(open|)json\w*|\w*split\w*"
)


class Table(NamedTuple):
    """In lower case, since most databases take either."""

    schema: str | None
    name: str

    @classmethod
    def parse(cls, text: str, schema: object = None) -> "Table":
        *before, name = (part.strip(' \t\n"`[]') for part in text.lower().split("."))
        return cls(before[-1] if before else str(schema).lower() if schema else None, name)

    def may_be(self, other: "Table") -> bool:
        """A name without a schema may be of any."""
        schemas = {self.schema, other.schema} - {None}
        return self.name == other.name and len(schemas) < 2

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


def table_of(entry: Mapping[str, Any], *, saving: bool) -> Table | None:
    """The table that an entry with a `table_name` stands for."""
    if not isinstance(name := entry.get("table_name"), str):
        return None
    arguments = entry.get("save_args" if saving else "load_args")
    schema = arguments.get("schema") if isinstance(arguments, dict) else None
    return Table.parse(name, schema or entry.get("database"))


def tables_read(entry: Mapping[str, Any], root: Path) -> set[Table]:
    """Its own table, or those that its query names. A relative file of SQL starts at `root`."""
    if table := table_of(entry, saving=False):
        return {table}
    sql = entry.get("sql")
    if "Query" in str(entry.get("type")) and isinstance(entry.get("filepath"), str):
        with suppress(OSError):  # A file in a bucket is not fetched for this.
            sql = (root / entry["filepath"]).read_text("utf-8-sig", errors="replace")
    return set(tables_in(sql)) if isinstance(sql, str) else set()


def tables_in(sql: str) -> Iterator[Table]:
    return filter(None, sources_in(sql))


def sources_in(sql: str) -> Iterator[Table | None]:
    """What follows FROM and JOIN, less the query's own WITH names. None is a function or a file."""
    tokens = [it.lower() for it in re.findall(_TOKEN, sql) if not it.startswith(("--", "/*"))]
    padded = ["", *tokens, "", ""]
    # For each open bracket: "select" once it holds a query, and "from" in that query's FROM.
    clauses, own, is_table = [""], set(), False
    defining: list[tuple[int, str]] = []
    for before, token, after, then in zip(padded, tokens, padded[2:], padded[3:], strict=False):
        if token == "(":
            clauses.append("from" if is_table else "")
            continue
        if token == ")":
            clauses = clauses[:-1] or [""]
            # Only now, since `WITH orders AS (SELECT * FROM orders)` reads the real table.
            if defining and defining[-1][0] == len(clauses):
                own.add(defining.pop()[1])
        elif token in _ENDS_FROM or token == "with":
            clauses[-1] = "select"
        elif token == "from" and clauses[-1] and before != "distinct":
            clauses[-1] = "from"
        elif after == "as" and then in ("(", "materialized") and not is_table:
            defining.append((len(clauses), Table.parse(token).name))
            own.update([Table.parse(token).name] if "recursive" in tokens else ())
        elif is_table and token in ("only", "lateral"):
            continue
        elif is_table and after != "(" and token[0] != "'" and token != "values":
            table = Table.parse(token)
            if table.schema or table.name not in own:
                yield table
        elif is_table and not _MAKES_ROWS.fullmatch(token):
            yield None
        is_table = clauses[-1] == "from" and token in ("from", "join", ",") and before != "distinct"
