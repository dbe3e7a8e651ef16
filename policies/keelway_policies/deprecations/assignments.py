"""Rewrites the catalog's `add`, `add_all` and `add_feed_dict` as assignments."""

import ast

from keelway_policies.deprecations.code import Code
from keelway_policies.editing import layout
from keelway_policies.findings import Edit

_ADD_ARGUMENTS = {"dataset_name": 0, "data_set_name": 0, "ds_name": 0, "dataset": 1, "data_set": 1}
_LOOP_NAMES = (("name", "value"), ("dataset_name", "dataset_value"))


def as_assignments(code: Code, call: ast.Call, method: ast.Attribute) -> tuple[Edit, ...]:
    """Nothing where the call is part of something larger, or a comment would be lost."""
    statement = code.scopes.parents[call]
    is_named = all(isinstance(n, ast.Name | ast.Attribute | ast.Load) for n in ast.walk(method))
    given = dict(enumerate(call.args))
    for keyword in call.keywords:
        if keyword.arg != "replace":
            given[_ADD_ARGUMENTS.get(keyword.arg or "", 0)] = keyword.value
    is_spread = any(keyword.arg is None for keyword in call.keywords) or any(
        isinstance(argument, ast.Starred) for argument in call.args
    )
    if not isinstance(statement, ast.Expr) or not is_named or is_spread or 0 not in given:
        return ()
    catalog, first = code.text(method.value), given[0]
    if method.attr == "add":
        lines = _assigned(code, statement, catalog, [(first, given.get(1))])
    elif not layout.stands_alone(code.source, *code.file.span(statement)):
        lines = []
    else:
        pairs = zip(first.keys, first.values, strict=True) if isinstance(first, ast.Dict) else ()
        lines = _assigned(code, statement, catalog, list(pairs))
        lines = lines or _looped(code, statement, catalog, first)
    indent = layout.newline(code.source) + layout.before(code.source, code.file.span(statement)[0])
    return (code.replace(statement, indent.join(lines)),) if lines else ()


def _assigned(
    code: Code,
    statement: ast.stmt,
    catalog: str,
    pairs: list[tuple[ast.expr | None, ast.expr | None]],
) -> list[str]:
    texts = [(code.text(key), _whole(code, value)) for key, value in pairs if key and value]
    lines = [f"{catalog}[{key}] = {value}" for key, value in texts]
    return lines if len(lines) == len(pairs) and _keeps_comments(code, statement, lines) else []


def _looped(code: Code, statement: ast.stmt, catalog: str, mapping: ast.expr) -> list[str]:
    is_atom = isinstance(mapping, ast.Name | ast.Attribute | ast.Call | ast.Dict | ast.DictComp)
    items = _whole(code, mapping) if is_atom else f"({code.text(mapping)})"
    lead = layout.before(code.source, code.file.span(statement)[0])
    for name, value in _LOOP_NAMES:
        if not {name, value} & code.scopes.names:
            body = ("\t" if "\t" in lead else "    ") + f"{catalog}[{name}] = {value}"
            lines = [f"for {name}, {value} in {items}.items():", body]
            return lines if _keeps_comments(code, statement, lines) else []
    return []


def _whole(code: Code, value: ast.expr) -> str:
    """Its text, in brackets if it relied on those of the call to span lines."""
    text = code.text(value)
    try:
        ast.parse(f"_ = {text}")
    except SyntaxError:
        return f"({text})"
    return text


def _keeps_comments(code: Code, statement: ast.stmt, lines: list[str]) -> bool:
    return code.text(statement).count("#") == "".join(lines).count("#")
