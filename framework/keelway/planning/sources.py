"""One own module, and the digests of its parts that history keeps in place of its text."""

import ast
import re
import sys
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from keelway.planning.statements import Statements

# Marks the digest of a definition that a decorator may have put somewhere.
HANDED_ON = "@"
# Beside a module's own names. The last stands for all of them, also for one that it gains.
DOCSTRINGS, STAR_IMPORTS, WHOLE = "__doc__", "*", "<all>"
_MAY_VARY = (
    rb"\b(today|now|utcnow|time\(|time_ns|time\.strftime|\w+time\(\)"
    rb"|random|uuid|urandom|argv|get\w+\(\))"
)


class Summary(NamedTuple):
    """A module without its comments, its layout and its text."""

    names: dict[str, str]
    # Of all the statements that are not definitions, or "" if it has none.
    effects: str
    imports: list[str]
    constants: list[str]
    computes: bool
    # Whether it mentions the clock or chance, which no audit event shows.
    may_vary: bool


class Source:
    """Parsed only when its summary is not in the history, or when something has changed."""

    def __init__(self, module: str, path: str, text: bytes) -> None:
        self.module, self.path, self.text = module, path, text
        self.digest = sha256(f"{sys.version_info[:2]}{module}".encode() + text).hexdigest()[:24]

    @cached_property
    def statements(self) -> "Statements | None":
        """None for a compiled module, and for one that has been broken since it was imported."""
        from keelway.planning.statements import Statements  # Most runs parse nothing.

        try:
            return Statements(self.module, self.path.endswith("__init__.py"), self.text)
        except (SyntaxError, ValueError, RecursionError):
            return None

    def summary(self, keyed: Callable[[str], str]) -> Summary:
        if (parts := self.statements) is None:
            return Summary({}, self.digest, [], [], computes=False, may_vary=False)
        handed_on = {statement.name for statement in parts.decorated}
        try:
            names = {
                name: HANDED_ON * (name in handed_on)
                + keyed(str([*map(_dumped, bound), *parts.order_of_use(name)]))
                for name, bound in parts.bindings.items()
            }
            effects = keyed(str(list(map(ast.dump, parts.effects)))) if parts.effects else ""
        except RecursionError:
            names, effects = {}, self.digest
        return Summary(
            names | {DOCSTRINGS: keyed(str(parts.docstrings))},
            effects,
            sorted(parts.imported_modules()),
            sorted(parts.constants()),
            bool(parts.computed),
            re.search(_MAY_VARY, self.text) is not None,
        )


def _dumped(bound: object) -> object:
    return ast.dump(bound) if isinstance(bound, ast.AST) else bound
