"""Log lines that tests look for, and that are worded otherwise now."""

import ast
from collections.abc import Iterator

from keelway_policies.deprecations.code import Code
from keelway_policies.deprecations.table import Kind, entries
from keelway_policies.deprecations.uses import Use


def find(code: Code) -> Iterator[Use]:
    for entry in entries(Kind.LOG_LINE).values():
        for string in code.strings if entry.old in code.source.text else ():
            if string.value == entry.old and not _is_logged(code, string):
                start, end = code.file.span(string)
                at = code.source.text.find(entry.old, start, end)
                edit = code.source.edit(at, at + len(entry.old), entry.new)
                # The line now goes on after these words, so it is never equal to them.
                yield code.use(entry, string, (edit,) * (at >= 0 and _is_searched(code, string)))


def _is_logged(code: Code, string: ast.Constant) -> bool:
    """By the project itself, as a runner of its own may do."""
    parent = code.scopes.parents[string]
    called = ast.unparse(parent.func) if isinstance(parent, ast.Call) else ""
    return called.endswith(("print", "info", "debug", "echo"))


def _is_searched(code: Code, node: ast.expr) -> bool:
    """Whether it is only ever looked for in a longer text."""
    parent = code.scopes.parents[node]
    if isinstance(parent, ast.Assign) and isinstance(node, ast.Constant):
        reads = code.scopes.variable(parent.targets[0]).mentions
        return all(_is_searched(code, each) for each in reads if isinstance(each.ctx, ast.Load))
    if not isinstance(parent, ast.Compare) or not isinstance(parent.ops[0], ast.In | ast.NotIn):
        return False
    return parent.left is node and not ast.unparse(parent.comparators[0]).endswith("messages")
