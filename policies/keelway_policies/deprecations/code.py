"""Python code to be scanned, with what is known about the project around it."""

import ast
import re
from functools import cached_property

from keelway_policies.deprecations import own_modules
from keelway_policies.deprecations.names import Successor
from keelway_policies.deprecations.scopes import Scopes
from keelway_policies.deprecations.surroundings import Surroundings
from keelway_policies.deprecations.table import Deprecation
from keelway_policies.deprecations.uses import Use
from keelway_policies.editing.source import once_per_file
from keelway_policies.findings import Edit
from keelway_policies.model import PythonFile

Node = ast.expr | ast.stmt | ast.arg | ast.keyword | ast.alias


@once_per_file
def _scopes_of(file: PythonFile) -> Scopes:
    return Scopes(file.tree)


class Code:
    def __init__(self, file: PythonFile, surroundings: Surroundings, magics: str = "") -> None:
        self.file = file
        self.source = file.source
        self.surroundings = surroundings
        #: A notebook's lines that are not Python, but may mention its variables.
        self.magics = magics
        self.is_notebook = file.path.endswith(".ipynb")

    @cached_property
    def scopes(self) -> Scopes:
        """Built only for the few files in which something looks deprecated."""
        return _scopes_of(self.file)

    @cached_property
    def uses_framework(self) -> bool:
        modules = [statement.module or "" for statement in self.file.nodes(ast.ImportFrom)]
        modules += [alias.name for each in self.file.nodes(ast.Import) for alias in each.names]
        return any(re.match(r"kedro|keelway", module) for module in modules)

    @property
    def may_hold_objects(self) -> bool:
        """Whether a catalog, a session or the like could be recognised here at all."""
        return self.uses_framework or self.is_notebook

    @cached_property
    def strings(self) -> list[ast.Constant]:
        """Without docstrings."""
        prose = {statement.value for statement in self.file.nodes(ast.Expr)}
        constants = self.file.nodes(ast.Constant)
        return [each for each in constants if isinstance(each.value, str) and each not in prose]

    def successor(self, dotted: str) -> Successor | None:
        """What has become of a name, if it is one of those that are looked for."""
        return self.surroundings.names.successor(self.absolute(dotted))

    def absolute(self, dotted: str) -> str:
        """The full form of a name that comes from a relative import."""
        return own_modules.absolute(self.surroundings.project, self.file.path, dotted)

    def text(self, node: Node) -> str:
        return self.source.text[slice(*self.file.span(node))]

    def replace(self, node: Node, text: str) -> Edit:
        return self.source.edit(*self.file.span(node), text)

    def rename(self, node: Node, old: str, new: str) -> tuple[Edit, ...]:
        """Replaces the word `old` in a node: the last one in an attribute, else the first.

        Gives nothing if it is not there, as where Python before 3.12 misplaces an f-string's parts.
        """
        start = self.file.span(node)[0]
        found = list(re.finditer(rf"(?<!\w){re.escape(old)}(?!\w)", self.text(node)))
        chosen = found[-1:] if isinstance(node, ast.Attribute) else found[:1]
        return tuple(self.source.edit(start + m.start(), start + m.end(), new) for m in chosen)

    def rename_variable(self, binding: ast.AST, old: str, new: str) -> tuple[Edit, ...] | None:
        """The edits to every mention. None if one of them cannot be followed."""
        variable = self.scopes.variable(binding)
        edits = [self.rename(mention, old, new) for mention in variable.mentions]
        others = (each for each in variable.bindings if each is not binding)
        is_plain = all(isinstance(each, ast.Name) for each in others)
        if not is_plain or old in self.scopes.redirected or not all(edits):
            return None
        return sum(edits, ())

    def use(
        self,
        deprecation: Deprecation,
        node: ast.AST,
        edits: tuple[Edit, ...] = (),
        old: str = "",
        new: str = "",
    ) -> Use:
        return Use(deprecation, self.file.position(node), edits, old, new)
