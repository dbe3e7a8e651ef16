"""Finds a migration's old Python names and keyword arguments, in code, notebooks and config."""

import ast
import posixpath
import re
from collections.abc import Iterator

import yaml

from keelway_policies.deprecations import imports, notebooks
from keelway_policies.deprecations.code import Code
from keelway_policies.deprecations.names import RenamedNames
from keelway_policies.deprecations.surroundings import Surroundings
from keelway_policies.deprecations.table import Deprecation, Kind
from keelway_policies.deprecations.uses import Use
from keelway_policies.editing import yaml_edits
from keelway_policies.model import ProjectModel, SourceFile
from keelway_policies.model.project import STRUCTURED
from keelway_policies.model.repository.scripts import compose
from keelway_policies.upgrade.migrations import callees
from keelway_starters.migrations import Migration

_NAMING_KEYS = ("type", "dataset", "class", "validator", "schema", "()")
_DOTTED = re.compile(r"\w+(\.\w+)*")


def renamed(migration: Migration, kind: Kind, old: str, new: str) -> Deprecation:
    """The engine's entry for one rename."""
    message = f"`{old}` is now `{new}` (migration {migration.name})."
    return Deprecation(kind, "", old, new, migration.name, "Change it by hand.", message=message)


class PythonNames:
    """With `doubts`, also the places that may be uses, where that cannot be told."""

    def __init__(self, migration: Migration, *, doubts: bool) -> None:
        self._migration, self._doubts = migration, doubts
        table = {
            old: renamed(migration, Kind.NAME, old, new) for old, new in migration.names.items()
        }
        self._names = RenamedNames(table)
        self._arguments = {self._today(of): each for of, each in migration.arguments.items()}
        self._words = {old.rpartition(".")[2] for old in migration.names}
        self._words.update(old for each in migration.arguments.values() for old in each)

    def find(self, project: ProjectModel) -> Iterator[Use]:
        if not self._words:
            return
        surroundings = Surroundings(project, self._names)
        for file in project.python_files_with(*self._words):
            yield from self._in_code(Code(file, surroundings))
        for script in filter(self._is_mentioned, _other_python(project)):
            if parsed := project.files.python(script.path):
                yield from self._in_code(Code(parsed, surroundings))
        for notebook in project.notebooks:
            if self._is_mentioned(notebook.source):
                found = notebooks.find(notebook, surroundings, self._in_code)
                yield from (
                    use for use in found if use.deprecation.removed_in == self._migration.name
                )
        for path in project.config_paths:
            source = project.files.read(path) if path.lower().endswith(STRUCTURED) else None
            if source and self._is_mentioned(source):
                for mapping in (
                    each for root in compose(source) for each in yaml_edits.mappings(root)
                ):
                    yield from self._in_mapping(source, mapping, project.package_name)

    def _is_mentioned(self, source: SourceFile) -> bool:
        return any(word in source.text for word in self._words)

    def _today(self, dotted: str) -> str:
        found = self._names.successor(dotted)
        return found.name if found else dotted

    def _in_code(self, code: Code) -> Iterator[Use]:
        yield from imports.find(code)
        for attribute in code.file.nodes(ast.Attribute):
            if attribute.attr in self._words and not code.scopes.qualified(attribute):
                yield from self._in_member(code, attribute)
        for subclass in code.file.nodes(ast.ClassDef) if self._doubts else ():
            yield from self._in_subclass(code, subclass)
        for call in code.file.nodes(ast.Call) if self._arguments else ():
            if any(keyword.arg is None or keyword.arg in self._words for keyword in call.keywords):
                yield from self._in_call(code, call)
        for call in code.file.nodes(ast.Call):
            if len(call.args) > 1 and isinstance(call.args[1], ast.Constant):
                yield from self._in_look_up(code, call)

    def _in_member(self, code: Code, attribute: ast.Attribute) -> Iterator[Use]:
        """A method or attribute of one of the library's objects."""
        owner = callees.class_of(code, attribute.value)
        for old, new in self._migration.names.items():
            of, _, name = old.rpartition(".")
            if name != attribute.attr or not (short := of.rpartition(".")[2])[:1].isupper():
                continue
            entry = renamed(self._migration, Kind.MEMBER, old, new)
            if self._today(owner) == self._today(of):
                stays = new.rpartition(".")[0] in (of, self._today(of))
                edits = code.rename(attribute, name, new.rpartition(".")[2]) * stays
                yield code.use(entry, attribute, edits)
            elif self._doubts and not owner and re.search(rf"\b{short}\b", code.source.text):
                yield code.use(entry, attribute)

    def _in_subclass(self, code: Code, subclass: ast.ClassDef) -> Iterator[Use]:
        """The library would no longer call a method that overrides one under its old name."""
        bases = {self._today(it) for base in subclass.bases for it in callees.names_of(code, base)}
        methods = {getattr(each, "name", ""): each for each in subclass.body}
        for old, new in self._migration.names.items():
            of, _, name = old.rpartition(".")
            if of and name in methods and self._today(of) in bases:
                yield code.use(renamed(self._migration, Kind.MEMBER, old, new), methods[name])

    def _in_call(self, code: Code, call: ast.Call) -> Iterator[Use]:
        is_partial = code.scopes.qualified(call.func) == "functools.partial" and call.args
        function = call.args[0] if is_partial else call.func
        called = set(map(self._today, callees.names_of(code, function)))
        given = {keyword.arg: keyword for keyword in call.keywords}
        renames = (pair for of in sorted(called) for pair in self._arguments.get(of, {}).items())
        for old, new in renames:
            entry = renamed(self._migration, Kind.ARGUMENT, f"{old}=", f"{new}=")
            if (keyword := given.get(old)) and len(called) == 1:
                yield code.use(entry, keyword, code.rename(keyword, old, new) * (new not in given))
            elif self._doubts and (
                keyword or (None in given and re.search(rf"\b{old}\b", code.source.text))
            ):
                yield code.use(entry, call)

    def _in_look_up(self, code: Code, call: ast.Call) -> Iterator[Use]:
        """A name given as a string beside its owner, as in `getattr` and `patch.object`."""
        holder, string = call.args[:2]
        name = getattr(string, "value", None)
        if name not in self._words or not ast.unparse(call.func).endswith(("attr", ".object")):
            return
        owner = code.absolute(code.scopes.qualified(holder)) or callees.class_of(code, holder)
        for old, new in self._migration.names.items():
            of, _, last = old.rpartition(".")
            if owner and last == name and self._today(of) == self._today(owner):
                home, _, today = new.rpartition(".")
                stays = self._today(home) == self._today(of)
                if today != name or not stays:
                    entry = renamed(self._migration, Kind.NAME, old, new)
                    yield code.use(entry, string, code.rename(string, last, today) * stays)

    def _in_mapping(self, source: SourceFile, mapping: yaml.Node, package: str) -> Iterator[Use]:
        written = yaml_edits.pairs(mapping)
        for key, (_, value) in written.items():
            old = value.value
            if isinstance(old, str) and _DOTTED.fullmatch(old):
                is_name = key in _NAMING_KEYS
                found = self._names.of_type(old, package) if is_name else self._names.in_text(old)
                if found:
                    edits = yaml_edits.rename(source, value, found.name)
                    yield Use(found.deprecation, yaml_edits.position(source, value), edits)
        # The keys of a catalog entry are the arguments of its dataset.
        inherited = (yaml_edits.pairs(each).get("type") for each in yaml_edits.merged(mapping))
        kind = next((str(pair.value.value) for pair in inherited if pair), "")
        for old, new in self._arguments.get(self._today(kind), {}).items():
            if pair := written.get(old):
                edits = yaml_edits.rename(source, pair.key, new) * (new not in written)
                entry = renamed(self._migration, Kind.CONFIG_KEY, old, new)
                yield Use(entry, yaml_edits.position(source, pair.key), edits)


def _other_python(project: ProjectModel) -> Iterator[SourceFile]:
    """Stubs, and scripts whose name has no ending."""
    for path in project.paths:
        is_stub, is_bare = path.endswith(".pyi"), "." not in posixpath.basename(path)
        source = project.files.peek(path) if is_stub or is_bare else None
        if source and (is_stub or re.match(r"#!.*(python|uv run)", source.text)):
            yield source
