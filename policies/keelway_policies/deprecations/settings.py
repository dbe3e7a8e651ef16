"""Deprecations in `settings.py` and `pyproject.toml`, and in how loaders and contexts are made."""

import ast
import re
from collections.abc import Iterator, Mapping

from keelway_policies.deprecations.code import Code, Node
from keelway_policies.deprecations.names import successor
from keelway_policies.deprecations.table import Kind, entries
from keelway_policies.deprecations.uses import Use
from keelway_policies.editing import layout
from keelway_policies.findings import Edit
from keelway_policies.model import ProjectModel

_ENVIRONMENTS = {"base_env": "base", "default_run_env": "local"}
_NO_ENVIRONMENTS = entries(Kind.SETTING)["loader arguments without base_env"]
_TABLE = r"""(?ms)^\s*\[\s*tool\s*\.\s*["']?(?:kedro|keelway)["']?\s*\](?:(?!^\s*\[\w).)*?"""


def find(code: Code) -> Iterator[Use]:
    is_settings = code.file.path == f"{code.surroundings.project.package_dir}/settings.py"
    for entry in entries(Kind.SETTING).values():
        if entry.old not in code.source.text:
            continue
        for name in code.file.nodes(ast.Name) if is_settings else ():
            if name.id == entry.old:
                is_free = entry.new not in code.scopes.names
                yield code.use(entry, name, code.rename(name, entry.old, entry.new) * is_free)
        for attribute in code.file.nodes(ast.Attribute):
            if code.file.qualified(attribute).endswith(f"settings.{entry.old}"):
                yield code.use(entry, attribute, code.rename(attribute, entry.old, entry.new))
    if is_settings and code.surroundings.was_made_before(0, 19):
        yield from _loader_arguments(code)
    if "ConfigLoader" in code.source.text:
        yield from _loader_calls(code)
    if code.surroundings.was_made_before(0, 19):
        yield from _context_calls(code)


def in_metadata(project: ProjectModel) -> Iterator[Use]:
    source = project.files.read("pyproject.toml")
    for entry in entries(Kind.CONFIG_KEY, "pyproject.toml").values():
        if source and entry.old in project.metadata:
            key = re.search(rf"{_TABLE}^[ \t]*({entry.old})\s*=", source.text)
            is_free = entry.new not in project.metadata
            edits = (source.edit(*key.span(1), entry.new),) if key and is_free else ()
            yield Use(entry, source.position(key.start(1) if key else 0), edits)


def _loader_arguments(code: Code) -> Iterator[Use]:
    for statement in code.file.tree.body:
        if not isinstance(statement, ast.Assign | ast.AnnAssign) or not statement.value:
            continue
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        given = {string.value for string in code.strings}
        given |= {keyword.arg for keyword in code.file.nodes(ast.keyword)}
        missing = {key: value for key, value in _ENVIRONMENTS.items() if key not in given}
        if code.text(target) == "CONFIG_LOADER_ARGS" and missing:
            value = statement.value
            edits: tuple[Edit, ...] = ()
            if isinstance(value, ast.Dict):
                items = [f'"{key}": "{name}"' for key, name in missing.items()]
                edits = _first_in_dict(code, value, items)
            elif isinstance(value, ast.Call) and code.text(value.func) == "dict":
                edits = _with_keywords(code, value, missing)
            yield code.use(_NO_ENVIRONMENTS, statement, edits)


def _loader_calls(code: Code) -> Iterator[Use]:
    """The old loaders had default environments. OmegaConfigLoader, called directly, has none."""
    for call in code.file.nodes(ast.Call):
        found = successor(code.scopes.qualified(call.func))
        if found and found.name.endswith("ConfigLoader") and code.surroundings.may_swap_loader:
            given = {keyword.arg for keyword in call.keywords}
            missing = {key: value for key, value in _ENVIRONMENTS.items() if key not in given}
            if missing and None not in given:
                yield code.use(_NO_ENVIRONMENTS, call, _with_keywords(code, call, missing))


def _context_calls(code: Code) -> Iterator[Use]:
    for call in code.file.nodes(ast.Call):
        is_given = call.args or any(keyword.arg in ("env", None) for keyword in call.keywords)
        if code.file.qualified(call.func).endswith(".context.KedroContext") and not is_given:
            entry = entries(Kind.ARGUMENT, "Context")["no env"]
            yield code.use(entry, call, _with_keywords(code, call, {"env": None}))


def _first_in_dict(code: Code, mapping: ast.Dict, items: list[str]) -> tuple[Edit, ...]:
    at = code.file.span(mapping)[0] + 1
    first = next(filter(None, [*mapping.keys[:1], *mapping.values[:1]]), None)
    if first is None or first.lineno == mapping.lineno:
        return (code.source.edit(at, at, ", ".join(items) + ", " * bool(first)),)
    at += len(layout.after(code.source, at))
    lead = layout.before(code.source, code.file.span(first)[0]).rstrip("*")
    start = layout.newline(code.source) + lead
    return (code.source.edit(at, at, "".join(f"{start}{item}," for item in items)),)


def _with_keywords(
    code: Code, call: ast.Call, keywords: Mapping[str, str | None]
) -> tuple[Edit, ...]:
    given: list[Node] = [*call.args, *call.keywords]
    closing = code.file.span(call)[1] - 1
    start, end = max(map(code.file.span, given), default=(closing, closing))
    if ")" in code.source.text[end:closing]:
        return ()
    items = [f'{key}="{value}"' if value else f"{key}=None" for key, value in keywords.items()]
    lead, rest = layout.before(code.source, start), layout.after(code.source, end)
    if not lead.strip() and rest.startswith(",") and end + len(rest) < closing:
        lines = "".join(f"{layout.newline(code.source)}{lead}{item}," for item in items)
        return (code.source.edit(end + len(rest), end + len(rest), lines),)
    return (code.source.edit(end, end, ", " * bool(given) + ", ".join(items)),)
