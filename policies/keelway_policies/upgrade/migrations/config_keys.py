"""Finds a migration's old config keys, and the places that refer to them."""

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

import yaml

from keelway_policies.deprecations.code import Code
from keelway_policies.deprecations.surroundings import Surroundings
from keelway_policies.deprecations.table import Deprecation, Kind
from keelway_policies.deprecations.uses import Use
from keelway_policies.editing import yaml_edits
from keelway_policies.model import ProjectModel, SourceFile
from keelway_policies.model.project import STRUCTURED
from keelway_policies.model.repository.scripts import compose
from keelway_policies.upgrade.migrations.python_names import renamed
from keelway_starters.migrations import Migration

# How other files refer to a key of each kind.
_REFERENCES = {"parameters": r"\$\{\s*runtime_params:\s*", "globals": r"\$\{\s*globals:\s*"}


def find(project: ProjectModel, migration: Migration) -> Iterator[Use]:
    for kind, renames in migration.config.items():
        for old, new in renames.items():
            entry = renamed(migration, Kind.CONFIG_KEY, old, new)
            yield from _in_config(project, kind, entry)
            yield from _in_code(project, kind, entry)
            if kind == "parameters":
                yield from _in_command_lines(project, entry)
                yield from _in_nodes(project, entry)


def _in_config(project: ProjectModel, kind: str, entry: Deprecation) -> Iterator[Use]:
    *parents, old = entry.old.split(".")
    new = entry.new.rpartition(".")[2]
    for path in project.config_paths:
        source = project.files.read(path) if path.lower().endswith(STRUCTURED) else None
        if source is None or old not in source.text:
            continue
        parts = posixpath.relpath(path, project.settings.conf_source).split("/")
        is_of_kind = any(part.startswith(kind) for part in parts[len(parts) > 1 :])
        for root in compose(source) if is_of_kind else ():
            shared = _mappings_elsewhere(root, parents)
            for mapping in _mappings_at(root, parents):
                written = yaml_edits.pairs(mapping)
                if pair := written.get(old):
                    is_safe = new not in written and mapping not in shared
                    edits = yaml_edits.rename(source, pair.key, new) * is_safe
                    yield Use(entry, yaml_edits.position(source, pair.key), edits)
                for _, value in written.values():
                    if isinstance(value, yaml.ScalarNode):
                        span = value.start_mark.index, value.end_mark.index
                        yield from _references(source, r"\$\{\s*\.", replace(entry, old=old), *span)
        for lead in filter(None, (r"\$\{\s*" * is_of_kind, _REFERENCES.get(kind))):
            yield from _references(source, lead, entry, 0, len(source.text))


def _mappings_at(root: yaml.Node, keys: list[str]) -> list[yaml.Node]:
    """With those that they inherit from."""
    found = yaml_edits.merged(root)
    for key in keys:
        pairs = (pair for each in found for pair in yaml_edits.pairs(each).items())
        below = [value for name, (_, value) in pairs if key in (name, "*")]
        found = list(dict.fromkeys(each for value in below for each in yaml_edits.merged(value)))
    return found


def _mappings_elsewhere(root: yaml.Node, keys: list[str]) -> set[yaml.Node]:
    """Those under other keys, to which an anchor would carry a rename. `_name` only defines one."""
    # Each node with how many of the keys lead to it, or None once the way has left them.
    pending: list[tuple[yaml.Node, int | None]] = [(root, 0)]
    seen = set(pending)
    for node, depth in pending:
        for mapping in yaml_edits.merged(node):
            for name, (_, value) in yaml_edits.pairs(mapping).items():
                below = None
                if depth is not None and depth < len(keys) and keys[depth] in (name, "*"):
                    below = depth + 1
                if (value, below) not in seen and not name.startswith(("_", "<<")):
                    seen.add((value, below))
                    pending.append((value, below))
    return {each for node, depth in seen if depth != len(keys) for each in yaml_edits.merged(node)}


def _references(
    source: SourceFile, lead: str, entry: Deprecation, start: int, end: int
) -> Iterator[Use]:
    """Where the key's whole path follows what fits `lead`."""
    parents, dot, old = entry.old.rpartition(".")
    path = re.escape(parents + dot).replace(r"\*", r"[\w-]+")
    pattern = re.compile(rf"{lead}{path}({re.escape(old)})(?![\w-])")
    for found in pattern.finditer(source.text, start, end):
        edit = source.edit(*found.span(1), entry.new.rpartition(".")[2])
        yield Use(entry, source.position(found.start()), (edit,))


def _in_code(project: ProjectModel, kind: str, entry: Deprecation) -> Iterator[Use]:
    """A node's input is rewritten. A look-up in a dict may be of this key, so it is listed."""
    old, surroundings = entry.old.rpartition(".")[2], Surroundings(project)
    is_dataset = kind == "catalog" and old == entry.old
    for file in project.python_files_with(old) if kind == "parameters" or is_dataset else ():
        code = Code(file, surroundings)
        for string in code.strings:
            text, parent = str(string.value), code.scopes.parents[string]
            is_input = text.startswith("params:") and not is_dataset
            uses = (
                _references(file.source, "params:", entry, *file.span(string)) if is_input else ()
            )
            if found := list(uses):
                yield from found
            elif text == old and (is_dataset or _is_look_up(parent)):
                yield code.use(entry, string)


def _in_nodes(project: ProjectModel, entry: Deprecation) -> Iterator[Use]:
    """A node that takes the key's whole mapping may unpack it, or have it made into a class."""
    parent, _, old = entry.old.rpartition(".")
    pattern, takers = f"params:{parent}" if parent else "parameters", set()
    for file in project.python_files_with("params:" if parent else pattern):
        for call in file.nodes(ast.Call):
            given = [*call.args[:1], *(each.value for each in call.keywords if each.arg == "func")]
            strings = (str(it.value) for it in ast.walk(call) if isinstance(it, ast.Constant))
            if given and any(fnmatchcase(string, pattern) for string in strings):
                takers.add(file.qualified(given[0]).rpartition(".")[2])
    classes: set[str] = set()
    for file in project.python_files_with(*(f"def {name}(" for name in takers)):
        for function in (each for each in file.functions if each.name in takers):
            arguments = [*function.args.args, *function.args.kwonlyargs]
            annotations = (ast.unparse(each.annotation) for each in arguments if each.annotation)
            classes.update(word for each in annotations for word in re.findall(r"\w+", each))
            for node in ast.walk(function):
                is_unpacked = isinstance(node, ast.keyword) and node.arg is None
                if is_unpacked and ast.unparse(node)[2:] in (each.arg for each in arguments):
                    yield Use(entry, file.position(node))
    for file in project.python_files_with(*(f"class {name}" for name in classes)):
        for definition in (each for each in file.nodes(ast.ClassDef) if each.name in classes):
            for field in definition.body:
                if isinstance(field, ast.AnnAssign) and ast.unparse(field.target) == old:
                    yield Use(entry, file.position(field))


def _is_look_up(parent: ast.AST) -> bool:
    method = getattr(parent.func, "attr", "") if isinstance(parent, ast.Call) else ""
    return isinstance(parent, ast.Subscript) or method in ("get", "pop")


def _in_command_lines(project: ProjectModel, entry: Deprecation) -> Iterator[Use]:
    for line in project.command_lines:
        source = project.files.read(line.position.path) if line.option("--params") else None
        for word in line.arguments:
            if source and word.start is not None and word.end is not None and "=" in word.text:
                lead = r"(?:(?<=--params=)|(?<![\w.=-]))(?=[\w.-]+=)"
                yield from _references(source, lead, entry, word.start, word.end)
