"""Reads and edits the requirements in a `pyproject.toml`: its arrays, and Poetry's tables."""

import re
import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import tomlkit
from packaging.utils import canonicalize_name

from keelway_policies.editing.source import SourceFile
from keelway_policies.model.repository.requirements import table
from keelway_policies.upgrade.references import place_of, ref_of
from keelway_policies.upgrade.requirements.entries import (
    MAIN,
    Entry,
    RequirementList,
    as_pep_508,
    parse_entry,
    plain_marker,
    reworded,
)

Keys = tuple[str, ...]
_REFS = ("rev", "tag", "branch")


def read(source: SourceFile, data: dict[str, Any]) -> list[RequirementList]:
    found = []
    for keys, group in _places(data):
        value = table(data, *keys[:-1]).get(keys[-1])
        if isinstance(value, list | dict):
            entries = _in_array(value) if isinstance(value, list) else _in_table(value)
            located = (_located(source, entry) for entry in entries)
            found.append(RequirementList(source.path, keys, group, tuple(located)))
    return found


def changed(text: str, keys: Keys, old: Entry, new: Entry) -> str:
    document = tomlkit.parse(text)
    holder = _at(document, keys)
    if isinstance(holder, list):
        index = _index(holder, old)
        holder[index] = _string(reworded(old, new), holder[index])
        return tomlkit.dumps(document)
    value = holder[old.written]
    version = value.get("version", "") if isinstance(value, dict) else value
    wanted = _for_table(new, is_bare=not str(version).startswith("=="))
    if isinstance(value, dict):
        ref = next((key for key in _REFS if key in value), "rev")
        before = _for_table(old, is_bare=not str(version).startswith("=="))
        for key in sorted({*before, *wanted}):
            if key not in wanted:
                value.pop(ref if key == "rev" else key, None)
            elif wanted[key] != before.get(key):
                value[ref if key == "rev" else key] = wanted[key]
    else:
        holder[old.written] = _table_value(wanted, value)
    return tomlkit.dumps(document)


def removed(text: str, keys: Keys, entry: Entry) -> str:
    document = tomlkit.parse(text)
    holder = _at(document, keys)
    del holder[_index(holder, entry) if isinstance(holder, list) else entry.written]
    return tomlkit.dumps(document)


def added(text: str, keys: Keys, entry: Entry, after: Entry | None) -> str:
    """It goes last, unless there is an entry of an array for it to follow."""
    document = tomlkit.parse(text)
    holder = _at(document, keys)
    if isinstance(holder, list):
        item = _string(as_pep_508(entry), next(iter(holder), None))
        at = _index(holder, after) + 1 if after else len(holder)
        holder.insert(at, item)
        if not _reads_back(document, keys):
            return _beside(text, keys, at, item.as_string())
    else:
        holder[entry.name] = _table_value(_for_table(entry, is_bare=True), None)
    return _above_last_comments(text, tomlkit.dumps(document))


def _reads_back(document: tomlkit.TOMLDocument, keys: Keys) -> bool:
    """tomlkit can write a new item into the comment at the end of a line, and so lose it."""
    try:
        return bool(_at(tomlkit.parse(tomlkit.dumps(document)), keys) == _at(document, keys))
    except ValueError:
        return False


def _beside(text: str, keys: Keys, at: int, item: str) -> str:
    """With the item at that index of an array, on the same line as its neighbour."""
    document = tomlkit.parse(text)
    array, index = _at(document, keys), max(at - 1, 0)
    if not array:
        array.add_line(tomlkit.value(item))
        return tomlkit.dumps(document)
    neighbour, mark = array[index].as_string(), uuid.uuid4().hex
    array[index] = mark
    both = f"{neighbour}, {item}" if at else f"{item}, {neighbour}"
    return tomlkit.dumps(document).replace(f'"{mark}"', both)


def _above_last_comments(before: str, after: str) -> str:
    """tomlkit adds a key below the comment that heads the next table. This moves it up."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    at = next((n for n, line in enumerate(old) if line != new[n]), len(old))
    start = at
    while start and old[start - 1].strip()[:1] in ("", "#"):
        start -= 1
    if new[:at] + new[at + 1 :] != old or old[start:at][:1] != ["\n"]:
        return after
    return "".join([*old[:start], new[at], *old[start:]])


def with_lists_of(text: str, other: str, taken: list[Keys], left_out: list[Keys]) -> str:
    """With some lists as the other file has them, and without some."""
    document, source = tomlkit.parse(text), tomlkit.parse(other)
    for keys in taken:
        _at(document, keys[:-1])[keys[-1]] = _at(source, keys)
    for keys in left_out:
        del _at(document, keys[:-1])[keys[-1]]
        if len(keys) > 1 and not _at(document, keys[:-1]):
            del _at(document, keys[:-2])[keys[-2]]
    return tomlkit.dumps(document)


def _places(data: dict[str, Any]) -> Iterator[tuple[Keys, str]]:
    yield ("project", "dependencies"), MAIN
    by_group = ("project", "optional-dependencies"), ("dependency-groups",)
    for keys in (*by_group, ("tool", "pdm", "dev-dependencies")):
        yield from (((*keys, name), name) for name in table(data, *keys))
    # Beside `[project]`'s list, Poetry's own only adds details to it.
    is_poetry_main = "dependencies" not in table(data, "project")
    yield ("tool", "poetry", "dependencies"), MAIN if is_poetry_main else ""
    for name in table(data, "tool", "poetry", "group"):
        yield ("tool", "poetry", "group", name, "dependencies"), name
    for tool in ("poetry", "uv"):
        yield ("tool", tool, "dev-dependencies"), "dev"
    for key in ("constraint-dependencies", "override-dependencies", "sources"):
        yield ("tool", "uv", key), ""


def _in_array(items: list[Any]) -> Iterator[Entry]:
    return filter(None, (parse_entry(item) for item in items if isinstance(item, str)))


def _in_table(values: dict[str, Any]) -> Iterator[Entry]:
    for name, value in values.items():
        if name != "python":
            # A list gives several ranges, each for some Pythons or systems.
            if isinstance(value, list):
                ranges = (from_poetry(str(table(each).get("version", ""))) for each in value)
                value = "||".join(ranges) + "||" * (len(value) == 1)
            yield _from_keys(name, value if isinstance(value, dict) else {"version": value})


def _from_keys(name: str, keys: dict[str, Any]) -> Entry:
    ref = next((f"@{keys[key]}" for key in _REFS if key in keys), "")
    folder = f"#subdirectory={keys['subdirectory']}" if "subdirectory" in keys else ""
    url = f"git+{keys['git']}{ref}{folder}" if "git" in keys else keys.get("url", keys.get("path"))
    return Entry(
        canonicalize_name(name),
        frozenset(map(str, keys.get("extras", ()))),
        from_poetry(str(keys.get("version", ""))),
        str(url or ""),
        plain_marker(str(keys.get("markers", ""))),
        name,
        is_optional=bool(keys.get("optional")),
    )


def from_poetry(versions: str) -> str:
    """A range as an `Entry` has it. Poetry also takes a bare version, and a space for a comma."""
    text = re.sub(r"\s", "", re.sub(r"(?<=[\d*])\s+(?=[<>=!~^])", ",", versions))
    return f"=={text}" if text[:1].isdigit() else text.removeprefix("*")


def _for_table(entry: Entry, *, is_bare: bool) -> dict[str, Any]:
    keys: dict[str, Any] = {"version": entry.versions.removeprefix("==" * is_bare) or "*"}
    if entry.url.startswith("git+"):
        keys = {"git": place_of(entry.url).removeprefix("git+"), "rev": ref_of(entry.url)}
        keys["subdirectory"] = entry.url.partition("#subdirectory=")[2]
    elif entry.url:
        is_remote = entry.url.startswith("http")
        keys = {"url": entry.url} if is_remote else {"path": entry.url.removeprefix("file://")}
    keys |= {"extras": sorted(entry.extras), "markers": entry.marker}
    return {key: value for key, value in keys.items() if value}


def _table_value(keys: dict[str, Any], like: Any) -> Any:
    if keys.keys() == {"version"}:
        return _string(keys["version"], like)
    value = tomlkit.inline_table()
    value.update(keys)
    return value


def _string(text: str, like: Any) -> Any:
    """In the same quotes as its neighbour."""
    is_single = isinstance(like, str) and tomlkit.item(like).as_string().startswith("'")
    return tomlkit.string(text, literal=is_single and "'" not in text)


def _located(source: SourceFile, entry: Entry) -> Entry:
    written = re.escape(entry.written)
    pattern = rf"""(?m)^(?:[^#\n]*["']{written}["']|[ \t]*{written}[ \t]*=)[^#\n]*?([ \t]*#.*)?$"""
    if not (found := re.search(pattern, source.text)):
        return entry
    line = source.position(found.start()).line
    return replace(entry, line=line, comment=(found[1] or "").rstrip())


def _at(document: Any, keys: Keys) -> Any:
    for key in keys:
        document = document[key]
    return document


def _index(array: list[Any], entry: Entry) -> int:
    return [str(item).strip() for item in array].index(entry.written)
