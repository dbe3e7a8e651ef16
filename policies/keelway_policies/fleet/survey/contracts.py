"""What an entry's validator promises to readers, and whether a change takes a promise back."""

import ast
import json
import posixpath
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from keelway_policies.model import Dataset, ProjectModel
from keelway_policies.model.repository.python_file import PythonFile

_Definition = ast.ClassDef | ast.FunctionDef | ast.Assign | ast.AnnAssign
_SECONDS_TO_COMPARE = 120


class Contract(NamedTuple):
    #: `name@version`, or a dotted path.
    name: str
    #: Whether data that fails it is kept from being saved.
    guards_saves: bool
    options: str
    #: Where the project itself defines it: the source of each field, and of all else that it uses.
    fields: tuple[tuple[str, str], ...] = ()
    rest: frozenset[str] = frozenset()


class Breach(NamedTuple):
    text: str
    is_certain: bool


def contract_of(dataset: Dataset, model: ProjectModel) -> Contract | None:
    if not (written := dataset.validator):
        return None
    spec = written if isinstance(written, dict) else {"class": written}
    name = str(spec.get("class")).strip()
    # YAML reads the key `on` as true.
    when = spec.get("on", spec.get(True, "save"))
    guards = spec.get("enabled", True) and spec.get("severity") != "warn" and "save" in str(when)
    contract = Contract(name, bool(guards), str(spec.get("options") or ""))
    if not dataset.is_written or "@" in name:
        return contract
    parts = [*_parts(name, model, set(), is_schema=True)]
    fields = {field: text for field, text in parts if field}
    rest = frozenset(text for field, text in parts if not field)
    return contract._replace(fields=tuple(fields.items()), rest=rest)


def breach(old: Contract | None, new: Contract | None) -> Breach | None:
    """How `new` may allow data that `old` ruled out."""
    if old is None or old == new:
        return None
    if new is None:
        return Breach(f"it loses its validator {old.name}", True)
    if old.guards_saves and not new.guards_saves:
        return Breach(f"{new.name} no longer stops a save of bad data", True)
    if old.options != new.options:
        return Breach(f"the options of {new.name} change", False)
    if (old.fields or old.rest) and (new.fields or new.rest):
        return _in_source(old, new)
    if "@" in old.name and "@" in new.name and old.name != new.name:
        return _between_published(old.name, new.name)
    if (old.name, old.fields, old.rest) != (new.name, new.fields, new.rest):
        return Breach(f"{old.name} becomes {new.name}, whose source cannot be compared", False)
    return None


def _in_source(old: Contract, new: Contract) -> Breach | None:
    before, after = dict(old.fields), dict(new.fields)
    if lost := [name for name in before if name not in after]:
        return Breach(f"{new.name} loses {', '.join(lost)}", True)
    if changed := [name for name in before if before[name] != after[name]]:
        changes = "; ".join(f"{it} from {before[it]} to {after[it]}" for it in changed)
        return Breach(f"{new.name} changes {changes}", False)
    if old.rest - new.rest:
        return Breach(f"a check or a setting of {new.name} changes", False)
    is_closed = any(word in text for text in old.rest for word in ("strict", "forbid"))
    if is_closed and (added := [name for name in after if name not in before]):
        return Breach(f"{new.name} adds {', '.join(added)}, which a strict schema refuses", False)
    return None


@cache
def _between_published(old: str, new: str) -> Breach | None:
    """By `keelway contracts diff`, in an empty folder, so that only installed packages load."""
    command = [
        sys.executable,
        "-m",
        "keelway",
        "contracts",
        "diff",
        "--format=json",
        "--",
        old,
        new,
    ]
    try:
        with tempfile.TemporaryDirectory() as empty:
            done = subprocess.run(
                command, cwd=empty, capture_output=True, timeout=_SECONDS_TO_COMPARE
            )
        changes = json.loads(done.stdout)["changes"]
    except (ValueError, subprocess.TimeoutExpired):
        return Breach(f"{old} becomes {new}. Install their package here to compare them", False)
    found = [f"{it['field']} {it['description']}".strip() for it in changes if it["breaks_readers"]]
    return Breach(f"{old} becomes {new}: {'; '.join(found)}", True) if found else None


def _parts(
    dotted: str, model: ProjectModel, seen: set[str], *, is_schema: bool
) -> Iterator[tuple[str | None, str]]:
    """The source behind a name, by field. What is no field has None. Later ones override."""
    module, _, name = dotted.rpartition(".")
    if dotted in seen or not module:
        return
    seen.add(dotted)
    if not (file := _module(module, model)):
        yield from _parts(module, model, seen, is_schema=False)  # As in `schemas.Kind.SMALL`.
        return

    def follow(node: ast.expr, *, is_schema: bool) -> Iterator[tuple[str | None, str]]:
        root = ast.unparse(node).partition(".")[0]
        target = file.qualified(node)
        if root not in file.imports and "." not in target:
            target = f"{module}.{target}"
        yield from _parts(model.absolute_name(target, file.path), model, seen, is_schema=is_schema)

    definitions = [it for it in file.tree.body if isinstance(it, _Definition) and _names(it, name)]
    if not definitions and name in file.imports:
        yield from follow(ast.Name(name), is_schema=is_schema)
    for definition in definitions:
        for base in getattr(definition, "bases", ()):
            yield from follow(base, is_schema=is_schema)
        for node in ast.walk(definition):
            if isinstance(node, ast.Name | ast.Attribute) and file.qualified(node):
                yield from follow(node, is_schema=False)
        for field, text in _split(definition):
            yield (field, text) if is_schema or not field else (None, f"{name}.{field}: {text}")


def _split(definition: _Definition) -> Iterator[tuple[str | None, str]]:
    if isinstance(definition, ast.ClassDef):
        yield from ((None, ast.unparse(it)) for it in (*definition.bases, *definition.keywords))
        for member in definition.body:
            if isinstance(member, ast.AnnAssign):
                name, _, text = ast.unparse(member).partition(": ")
                yield name, text
            elif not isinstance(member, ast.Expr | ast.Pass):
                yield None, ast.unparse(member)
    elif isinstance(call := getattr(definition, "value", None), ast.Call):
        # As in `DataFrameSchema({"id": Column(int)}, strict=True)`.
        yield None, ast.unparse(call.func)
        for argument in (*call.args, *call.keywords):
            value = argument.value if isinstance(argument, ast.keyword) else argument
            if isinstance(value, ast.Dict) and all(
                isinstance(it, ast.Constant) for it in value.keys
            ):
                for key, column in zip(value.keys, value.values, strict=True):
                    yield str(getattr(key, "value", "")), ast.unparse(column)
            else:
                yield None, ast.unparse(argument)
    else:
        yield None, ast.unparse(definition)


def _names(definition: _Definition, name: str) -> bool:
    if isinstance(definition, ast.ClassDef | ast.FunctionDef):
        return definition.name == name
    targets = definition.targets if isinstance(definition, ast.Assign) else [definition.target]
    return any(getattr(it, "id", None) == name for it in targets)


def _module(name: str, model: ProjectModel) -> PythonFile | None:
    stem = posixpath.normpath(posixpath.join(model.source_dir, *name.split(".")))
    paths = filter(model.files.exists, (f"{stem}.py", f"{stem}/__init__.py"))
    return next(map(model.files.python, paths), None)
