"""The public Python API as griffe reads it: its reference page, and its breaks since a release.

A name is public if a module below exports it, or if it is a method or property of such a class.
A docstring that starts with `Internal:` keeps a name out: it serves the engine's own layers.
"""

import re
import sys

import griffe

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PACKAGES = {
    "keelway": "framework",
    "keelway_plugins": "plugins",
    "keelway_policies": "policies",
    "keelway_starters": "starters",
}
MODULES = """
    keelway keelway.pipeline keelway.io keelway.config keelway.session keelway.project
    keelway.runner keelway.hooks keelway.validation keelway.tenancy keelway.server keelway.logging
    keelway.errors keelway_starters keelway_policies.findings
"""
RULE = "keelway_policies.rules.registry.rule"
# A rule's author is handed these and imports none, so their modules are free to move.
HANDED = [
    "ProjectModel", "Dataset", "Pipelines", "ConfigFile", "PythonFile", "SourceFile", "Requirement",
    "Policy",
]  # fmt: skip
CONFIGURED_GROUPS = ("keelway.datasets", "keelway.approved_hooks")
_HEAD = """\
# Python API

<!-- Written from the docstrings by `python -m tests.manual.references`. -->

This page lists the names that a program may rely on, and your editor shows the same text. A name
whose docstring starts with `Internal:` is left out, and can change in any release. The arguments
of datasets are in [Datasets](datasets.md), and those of hooks in
[Approved hooks](approved-hooks.md).
"""


class Api:
    """The API of the source tree in `root`. Nothing of it is imported."""

    def __init__(self, root):
        self._root = root
        loader = griffe.GriffeLoader(
            search_paths=[root / folder for folder in PACKAGES.values()], allow_inspection=False
        )
        for package in PACKAGES:
            loader.load(package, try_relative_path=False)
        self._modules = loader.modules_collection

    def find(self, path):
        found = self._modules[path]
        found = found.final_target if found.is_alias else found
        # `keelway.pipeline.node` is a module, and also the name that this module defines.
        return found[found.name] if found.is_module else found

    def exported(self):
        """Each public name, by the path that users import it from."""
        paths = []
        for name in MODULES.split():
            module = self._modules[name]
            # `keelway` computes its `__all__`, and imports the same names for type checkers.
            lazy = [it for it, origin in module.imports.items() if origin.startswith("keelway.")]
            paths += [f"{name}.{it}" for it in module.exports or lazy if not it.startswith("_")]
        return {path: self.find(path) for path in [*paths, RULE]}

    def handed(self):
        """The classes of a rule's arguments, and of what those hold."""
        return {it.name: it for it in map(self._model_class, HANDED)}

    def _model_class(self, name):
        modules = [self._modules["keelway_policies"]]
        for module in modules:
            modules += [it for it in module.members.values() if not it.is_alias and it.is_module]
        found = [it.members[name] for it in modules if name in it.members]
        (only,) = [it for it in found if not it.is_alias and it.is_class]
        return only

    def configured(self):
        """The constructors that catalog entries and `settings.py` call, by their entry point."""
        project = tomllib.loads((self._root / "pyproject.toml").read_text("utf-8"))["project"]
        return {
            name: _target(self.find(value.replace(":", ".")).all_members["__init__"])
            for group in CONFIGURED_GROUPS
            for name, value in project["entry-points"][group].items()
        }

    def undocumented(self):
        things = [*self.exported().values(), *self.handed().values()]
        things += [member for it in things if it.is_class for member in members(it)]
        return sorted({it.path for it in things if not it.docstring})


def _target(member):
    return member.final_target if member.is_alias else member


def is_internal(thing):
    return bool(thing.docstring) and thing.docstring.value.startswith("Internal:")


def members(cls):
    """The public methods and properties that a class defines or inherits from one of Keelway's."""
    return [it for it in _public(cls) if it.is_function or "property" in it.labels]


def fields(cls):
    """The values that an instance offers: a record's fields, or those under `Attributes:`."""
    is_record = "dataclass" in cls.labels or "NamedTuple" in map(str, cls.bases)
    text = cls.docstring.value.partition("Attributes:")[2] if cls.docstring else ""
    named = re.findall(r"(?m)^    (\w+):", text)
    plain = [it for it in _public(cls) if it.is_attribute and "property" not in it.labels]
    return [it for it in plain if it.name in named or (is_record and not named and it.annotation)]


def _public(cls):
    found = [_target(it) for name, it in cls.all_members.items() if not name.startswith("_")]
    return [it for it in found if not is_internal(it)]


def breaks(old, new):
    """Each way in which `new` fails a program written for `old`: its name, and what happened."""
    now = new.exported() | new.handed() | new.configured()
    for name, before in (old.exported() | old.handed() | old.configured()).items():
        if (after := now.get(name)) is None:
            yield name, "it is gone"
            continue
        offered = [*members(before), *fields(before)] if before.is_class else []
        short = name.rpartition(".")[2] if name.startswith("keelway") else name
        for found in griffe.find_breaking_changes(_holding(before), _holding(after)):
            member = found.obj.name
            if found.kind is griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE:
                continue
            if member == "__init__" and name in HANDED:
                continue
            if member in ("__init__", before.name, after.name):
                yield short, found.kind.value
            elif member.startswith("__") or any(it.name == member for it in offered):
                yield f"{short}.{member}", found.kind.value


def _holding(thing):
    """griffe compares the members of two modules, so here is one with a single member."""
    module = griffe.Module("api")
    module.members["it"] = alias = griffe.Alias("it", thing, parent=module)
    alias.public = True
    return module


def reference(api):
    exported = api.exported()
    # A name stands whole under its longest path.
    homes = {exported[path].path: path for path in sorted(exported, key=len)}
    shown = set(homes)
    lines, module = [_HEAD], None
    for path, thing in exported.items():
        if module != (module := path.rpartition(".")[0]):
            lines.append(f"## `{module}`\n")
        if homes[thing.path] == path:
            lines += _described(thing, shown)
        else:
            home = homes[thing.path].rpartition(".")[0]
            lines.append(
                f"`{thing.name}` is described under [`{home}`](#{home.replace('.', '')}).\n"
            )
    lines.append("## What a rule is handed\n")
    lines.append("A rule's `project` is a `ProjectModel`, and its `policy` is a `Policy`.\n")
    for thing in api.handed().values():
        lines += _described(thing, shown, is_built=False)
    return "\n".join(lines)


def _described(thing, shown, is_built=True):
    yield f"### `{thing.name}`\n"
    if thing.is_function or (thing.is_class and is_built and thing.parameters):
        yield f"```python\n{_signature(thing)}\n```\n"
    if thing.is_class and (
        bases := [f"`{it.name}`" for it in thing.resolved_bases if it.path in shown]
    ):
        yield f"A subclass of {' and '.join(bases)}.\n"
    yield _markdown(thing)
    if thing.is_class:
        if "Attributes:" not in _text(thing) and (
            names := [f"`{it.name}`" for it in fields(thing)]
        ):
            yield f"Attributes: {', '.join(names)}.\n"
        for member in members(thing):
            if member.parent is thing or member.parent.path not in shown:
                yield f"#### `{thing.name}.{member.name}`\n"
                if member.is_function:
                    yield f"```python\n{_signature(member)}\n```\n"
                yield _markdown(member)


def _signature(thing):
    parts, kinds = [], griffe.ParameterKind
    for it in thing.parameters:
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(it.kind, "")
        if it.kind is kinds.keyword_only and not any(part.startswith("*") for part in parts):
            parts.append("*")
        if it.name not in ("self", "cls"):
            default = "" if it.default is None or stars else f"={it.default}"
            parts.append(stars + it.name + re.sub(r"=_\w+", "=...", default))
    parts = [part.replace("=list()", "=[]") for part in parts]
    result = f" -> {thing.returns}" if thing.is_function and thing.returns else ""
    line = f"{thing.name}({', '.join(parts)}){result}"
    spread = "".join(f"    {part},\n" for part in parts)
    return line if len(line) <= 100 else f"{thing.name}(\n{spread}){result}"


def _text(thing):
    return thing.docstring.value if thing.docstring else ""


def _markdown(thing):
    blocks = []
    sections = thing.docstring.parse("google", warnings=False) if thing.docstring else []
    for section in sections:
        kind, value = section.kind.value, section.value
        if kind == "text":
            blocks.append(value)
        elif kind == "examples":
            blocks += [
                it if form.value == "text" else f"```python\n{it}\n```" for form, it in value
            ]
        elif kind == "admonition":
            is_code = section.title.startswith("Example") and "```" not in value.contents
            blocks.append(f"```python\n{value.contents}\n```" if is_code else value.contents)
        else:
            items = [(getattr(it, "name", it.annotation), it.description) for it in value]
            lines = [f"- `{name}`: {text}" if name else f"- {text}" for name, text in items]
            title = "Arguments" if kind == "parameters" else kind.capitalize()
            blocks += [f"{title}:", "\n".join(line.replace("\n", " ") for line in lines)]
    return "\n\n".join(blocks) + "\n"
