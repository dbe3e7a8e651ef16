"""A Python file as a syntax tree."""

import ast
import re
import symtable
import warnings
from collections import defaultdict
from functools import cached_property
from typing import Any, TypeVar

from keelway.errors import Position
from keelway_policies.editing.source import SourceFile

_Kind = TypeVar("_Kind", bound=ast.AST)


# More than any code needs: a long list of one-digit numbers takes 450 bytes for each of its own.
_TREE_BYTES_PER_BYTE = 600
#: A mention of the framework, but for the usual import of `Node` and `Pipeline`.
BEYOND_PLAIN_IMPORT = re.compile(
    r"(kedro|keelway)(?!(\.pipeline)? import ([nN]ode|[pP]ipeline)(, ([nN]ode|[pP]ipeline))*\r?$)",
    re.MULTILINE,
)


def parse(code: str | bytes) -> ast.Module:
    """Raises `RecursionError` for code that is nested too deeply."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(code)
        except MemoryError:
            # The parser says the same of deep nesting. Where memory is short, this fails too.
            bytes(_TREE_BYTES_PER_BYTE * len(code) + (32 << 20))
            raise RecursionError from None


def surely_parses(code: bytes) -> bool:
    """In half the time of `parse`, since no tree is built. It also refuses a few valid trees."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            symtable.symtable(code, "", "exec")  # type: ignore[arg-type]
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True


class PythonFile:
    """A Python file as a syntax tree.

    Attributes:
        source: Its `SourceFile`.
        path: From the project's root.
        tree: Its `ast.Module`.
    """

    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.path = source.path
        self.tree = parse(source.content)

    def nodes(self, kind: type[_Kind]) -> list[_Kind]:
        """Every node of exactly this class. The tree is walked once for all rules."""
        return self._by_kind[kind]  # type: ignore[return-value]

    @cached_property
    def _by_kind(self) -> dict[type, list[ast.AST]]:
        found = defaultdict(list)
        # In the order of `ast.walk`, whose generators take three times as long.
        queue: list[Any] = [self.tree]
        for node in queue:
            if isinstance(node, ast.AST):
                found[type(node)].append(node)
                for name in node._fields:
                    if type(value := getattr(node, name, None)) is list:
                        queue += value
                    elif isinstance(value, ast.AST):
                        queue.append(value)
        return found

    @property
    def functions(self) -> list[ast.FunctionDef | ast.AsyncFunctionDef]:
        """Every function and method that it defines, at any depth."""
        return [*self.nodes(ast.FunctionDef), *self.nodes(ast.AsyncFunctionDef)]

    @cached_property
    def imports(self) -> dict[str, str]:
        """The dotted name behind each imported name, whatever its scope."""
        names = {
            alias.asname: alias.name
            for statement in self.nodes(ast.Import)
            for alias in statement.names
            if alias.asname
        }
        for statement in self.nodes(ast.ImportFrom):
            module = "." * statement.level + (f"{statement.module}." if statement.module else "")
            names |= {alias.asname or alias.name: module + alias.name for alias in statement.names}
        return names

    def qualified(self, node: ast.expr) -> str:
        """`kp.Node` as `kedro.pipeline.Node`. Empty for anything but a dotted name."""
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return ""
        return ".".join([self.imports.get(node.id, node.id), *reversed(attributes)])

    def position(self, node: ast.AST) -> Position:
        """The line on which a node of the tree starts."""
        return Position(self.path, getattr(node, "lineno", 1))

    def span(
        self, node: ast.expr | ast.stmt | ast.arg | ast.keyword | ast.alias
    ) -> tuple[int, int]:
        """Where a node starts and ends in `source.text`."""
        return (
            self._offset(node.lineno, node.col_offset),
            self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0),
        )

    def _offset(self, line: int, utf8_column: int) -> int:
        text = self.source.lines[line - 1]
        if text.isascii():
            return self.source.offset(line, utf8_column)
        before = text.encode(errors="replace")[:utf8_column]
        return self.source.offset(line, len(before.decode(errors="ignore")))
