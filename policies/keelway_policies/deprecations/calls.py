"""Deprecated methods, attributes and arguments of the framework's objects."""

import ast
from collections.abc import Iterator

from keelway_policies.deprecations.assignments import as_assignments
from keelway_policies.deprecations.code import Code, Node
from keelway_policies.deprecations.receivers import callee, kind_of
from keelway_policies.deprecations.table import NOTHING, TABLE, Deprecation, Kind, entries
from keelway_policies.deprecations.uses import Use
from keelway_policies.editing import layout
from keelway_policies.findings import Edit

_MEMBERS = {entry.old: entry for entry in TABLE if entry.kind is Kind.MEMBER}
_ARGUMENTS = {entry.old for entry in TABLE if entry.kind is Kind.ARGUMENT}
# No other library has these, so they count even on an object whose origin cannot be followed.
_UNMISTAKABLE = {
    "add_feed_dict", "grouped_nodes_by_namespace", "only_nodes_with_namespace", "run_only_missing",
}  # fmt: skip


def find(code: Code) -> Iterator[Use]:
    for attribute in code.file.nodes(ast.Attribute):
        if (entry := _MEMBERS.get(attribute.attr)) and _is_member(code, attribute, entry):
            yield code.use(entry, attribute, _member(code, attribute, entry), _label(entry))
    for call in code.file.nodes(ast.Call):
        for keyword in call.keywords:
            if keyword.arg in _ARGUMENTS and (entry := _argument(code, call, keyword.arg)):
                yield code.use(entry, keyword, _keyword(code, call, keyword, entry), _label(entry))
        method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
        if method in ("create", "get", "run") and _may_matter(code, call, method):
            yield from _by_position(code, call)


def _label(entry: Deprecation) -> str:
    return f"{entry.of}.{entry.old}" if entry.kind is Kind.MEMBER else f"{entry.of}({entry.old}=)"


def _is_member(code: Code, attribute: ast.Attribute, entry: Deprecation) -> bool:
    if entry.old in _UNMISTAKABLE and not code.surroundings.defines_function(entry.old):
        return True
    return code.may_hold_objects and kind_of(code, attribute.value) == entry.of


def _argument(code: Code, call: ast.Call, name: str) -> Deprecation | None:
    is_filter = isinstance(call.func, ast.Attribute) and call.func.attr == "filter"
    called = callee(code, call.func)
    if is_filter and not code.surroundings.defines_function("filter"):
        called = "pipeline.filter"
    return entries(Kind.ARGUMENT, called).get(name)


def _member(code: Code, attribute: ast.Attribute, entry: Deprecation) -> tuple[Edit, ...]:
    parent = code.scopes.parents[attribute]
    call = parent if isinstance(parent, ast.Call) and parent.func is attribute else None
    if entry.new == entry.of:
        is_lookup = isinstance(parent, ast.Subscript | ast.Compare)
        is_lookup |= getattr(parent, "attr", "") in ("items", "keys", "values")
        return (code.replace(attribute, code.text(attribute.value)),) * is_lookup
    if entry.new.isidentifier() and not entry.takes_list:
        return code.rename(attribute, entry.old, entry.new)
    if call is None or not entry.new:
        return ()
    if entry.of == "catalog":
        return as_assignments(code, call, attribute)
    given: list[Node] = [*call.args, *call.keywords]
    last = max(given, key=code.file.span, default=None)
    if last is None:
        return ()
    if entry.takes_list:
        value = last.value if isinstance(last, ast.keyword) else last
        is_single = not isinstance(last, ast.Starred) and getattr(last, "arg", "") is not None
        listed = (code.replace(last, f"[{code.text(value)}]"),)
        return code.rename(attribute, entry.old, entry.new) + listed if is_single else ()
    name, _, argument = entry.new.rstrip(")").partition("(")
    end = code.file.span(last)[1]
    if code.source.text[end : code.file.span(call)[1]].count(")") != 1:
        return ()
    return (*code.rename(attribute, entry.old, name), code.source.edit(end, end, f", {argument}"))


def _keyword(
    code: Code, call: ast.Call, keyword: ast.keyword, entry: Deprecation
) -> tuple[Edit, ...]:
    if not entry.new or any(each.arg == entry.new for each in call.keywords):
        return ()
    if entry.new == NOTHING:
        return (layout.without_item(code.source, *code.file.span(keyword)),)
    renamed = code.rename(keyword, entry.old, entry.new)
    if not entry.takes_list or not renamed:
        return renamed
    listed = _as_list(code, keyword.value)
    return (*renamed, code.replace(keyword.value, listed)) if listed else ()


def _as_list(code: Code, value: ast.expr) -> str:
    """A value that may be None has to stay None. Empty if that would mean computing it twice."""
    text = code.text(value)
    if isinstance(value, ast.Constant | ast.JoinedStr):
        return text if text == "None" else f"[{text}]"
    parts = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.Load)
    is_plain = all(isinstance(each, parts) for each in ast.walk(value))
    return f"[{text}] if {text} else None" if is_plain else ""


def _may_matter(code: Code, call: ast.Call, method: str) -> bool:
    """These are everyday names, and following their objects is the slow part."""
    if not code.may_hold_objects:
        return False
    if method == "get":
        return any(isinstance(a, ast.Constant) and "*" in str(a.value) for a in call.args[:1])
    return bool(call.args) or code.surroundings.was_made_before(1, 0)


def _by_position(code: Code, call: ast.Call) -> Iterator[Use]:
    first = call.args[0] if call.args and not isinstance(call.args[0], ast.Starred) else None
    called = callee(code, call.func)
    if called == "config_loader.get":
        yield code.use(entry := _MEMBERS["get(pattern)"], call, old=_label(entry))
    elif called == "Session.create" and first and _is_package_name(code, call, first):
        entry = entries(Kind.ARGUMENT, called)["package_name"]
        edit = layout.without_item(code.source, *code.file.span(first))
        yield code.use(entry, first, (edit,) * (len(call.args) < 5), _label(entry))
    elif called == "session.run" and first and code.text(first) != "None":
        entry = entries(Kind.ARGUMENT, called)["pipeline_name"]
        listed = _as_list(code, first) if len(call.args) == 1 else ""
        edits = (code.replace(first, f"{entry.new}={listed}"),) if listed else ()
        yield code.use(entry, first, edits, _label(entry))
    if called in ("session.run", "runner.run") and code.surroundings.was_made_before(1, 0):
        is_discarded = isinstance(code.scopes.parents[call], ast.Expr)
        if not is_discarded:
            yield code.use(entries(Kind.BEHAVIOUR)["the result of run()"], call)


def _is_package_name(code: Code, call: ast.Call, first: ast.expr) -> bool:
    """The first argument is now the project's path, so only a clear case counts."""
    package = code.surroundings.project.package_name
    has_path = any(keyword.arg == "project_path" for keyword in call.keywords)
    is_named_so = code.text(first).lower().endswith("package_name")
    is_literal = getattr(first, "value", None) == package
    return has_path or is_named_so or (is_literal and code.surroundings.was_made_before(0, 19))
