"""Deprecations in catalogs and in logging config."""

import posixpath
import re
from collections.abc import Iterator

import yaml

from keelway.errors import Position
from keelway_policies.deprecations.names import successor, type_successor
from keelway_policies.deprecations.surroundings import Surroundings
from keelway_policies.deprecations.table import Kind, entries
from keelway_policies.deprecations.uses import Use
from keelway_policies.editing import yaml_edits
from keelway_policies.editing.yaml_edits import merged, pairs, position
from keelway_policies.model import SourceFile
from keelway_policies.model.config.catalog import modern_type
from keelway_policies.model.repository.scripts import compose

_TYPE_IN_TEXT = re.compile(r"""(?m)^[^#\n]*\b(?:type|dataset):[ \t]*["']?(\w[\w.]*)""")
_DOTTED = re.compile(r"[A-Za-z_][\w.]{2,200}")
_KEYS = re.compile(r"layer|APIData|data_set")


def find(source: SourceFile, surroundings: Surroundings) -> Iterator[Use]:
    project = surroundings.project
    parts = posixpath.relpath(source.path, project.settings.conf_source).split("/")
    package = project.package_name
    if any(part.startswith("logging") for part in parts):
        yield from _in_logging(source)
        if len(parts) > 1 and surroundings.was_made_before(0, 19):
            entry = entries(Kind.BEHAVIOUR)["logging.yml in an environment"]
            yield Use(entry, Position(source.path, 1))
        return
    # Parsing is the slow part, and a file that is up to date seldom needs it.
    names = {name for name in _DOTTED.findall(source.text) if type_successor(name, package)}
    if not names and not _KEYS.search(source.text):
        return
    is_catalog = not any(
        part.startswith(("parameters", "globals", "credentials")) for part in parts
    )
    roots = compose(source)
    if not roots:
        yield from _in_template(source, package)
    for root in roots:
        yield from _types(source, root, package, is_catalog)
        for _, entry_node in pairs(root).values() if is_catalog else ():
            yield from _entry_keys(source, entry_node, root)


def _types(source: SourceFile, root: yaml.Node, package: str, is_catalog: bool) -> Iterator[Use]:
    """Under any key of globals or of a `_template`, since an entry may take its type from there."""
    for mapping in yaml_edits.mappings(root):
        for key, (_, value) in pairs(mapping).items():
            old = value.value if isinstance(value, yaml.ScalarNode) else ""
            is_type = key in ("type", "dataset") and is_catalog
            if not is_type and ("." not in old or not re.search("Data[sS]et$|Writer$", old)):
                continue
            if _DOTTED.fullmatch(old) and (found := type_successor(old, package)):
                edits = yaml_edits.rename(source, value, found.name) if found.name else ()
                yield Use(found.deprecation, position(source, value), edits, old, found.name)


def _in_template(source: SourceFile, package: str) -> Iterator[Use]:
    """A file with Jinja in it is not YAML yet, but its types can still be told."""
    for written in _TYPE_IN_TEXT.finditer(source.text):
        if found := type_successor(written[1], package):
            edits = (source.edit(*written.span(1), found.name),) if found.name else ()
            place = source.position(written.start(1))
            yield Use(found.deprecation, place, edits, written[1], found.name)


def _entry_keys(source: SourceFile, node: yaml.Node, root: yaml.Node) -> Iterator[Use]:
    written = pairs(node)
    inherited = [pairs(each) for each in merged(node)]
    kind = next((each["type"].value.value for each in inherited if "type" in each), None)
    heirs = _heirs(node, root) if "layer" in written else []
    if kind is None and not heirs:
        return
    for owner in ("catalog", modern_type(kind)):
        found = [entry for old, entry in entries(Kind.CONFIG_KEY, owner).items() if old in written]
        moved = sorted((written[e.old] for e in found), key=lambda pair: pair.key.start_mark.index)
        for entry in found:
            *path, name = entry.new.split(".")
            key = written[entry.old].key
            if not path:
                edits = yaml_edits.rename(source, key, name) * (name not in written)
            elif any(path[0] in pairs(heir) for heir in heirs):
                edits = ()
            else:
                edits = yaml_edits.nest(source, node, moved, path)
            yield Use(entry, position(source, key), edits)


def _heirs(node: yaml.Node, root: yaml.Node) -> list[yaml.Node]:
    """The entries that take keys from this one, which only one with an anchor can have."""
    if node.start_mark.index == node.value[0][0].start_mark.index:
        return []
    return [entry for _, entry in pairs(root).values() if node in merged(entry)[1:]]


def _in_logging(source: SourceFile) -> Iterator[Use]:
    if "()" not in source.text and "kedro.extras" not in source.text:
        return
    for mapping in (each for root in compose(source) for each in yaml_edits.mappings(root)):
        for name, (key, value) in pairs(mapping).items():
            if entry := entries(Kind.CONFIG_KEY, "logging").get(name):
                yield Use(entry, position(source, key))
            elif name == "class" and (found := successor(str(value.value))):
                yield Use(found.deprecation, position(source, value), old=value.value)
