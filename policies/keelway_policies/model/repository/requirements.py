"""The packages that a project asks for, from every kind of file that can name them."""

import ast
import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from packaging.requirements import InvalidRequirement
from packaging.requirements import Requirement as Parsed
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from keelway.errors import Position
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.repository.files import Files

_LISTS = re.compile(
    r"(src/)?([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.(txt|in|lock)", re.IGNORECASE
)
_TOML_LOCKS = re.compile(r"(uv|poetry|pdm)\.lock|pylock(\.[\w-]+)?\.toml")
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(\S.*)")
# To conda, `=1.5` is any 1.5.x, and a second `=` names a build.
_CONDA_PIN = re.compile(r"^([\w.-]+) ?= ?(\d+(?:\.\d+)*)(?:\.?\*|=.*)?$")
_NAME_IN_URL = re.compile(r"[#&]egg=([\w.-]+)|/((?:kedro|keelway)[\w.-]*?)(?:\.git|-\d|@|/?$)")


@dataclass(frozen=True)
class Requirement:
    """A distribution that the project requires, with its versions and the line that says so."""

    #: Normalised: `Kedro_Viz` is `kedro-viz`.
    name: str
    specifier: SpecifierSet
    position: Position
    #: False where a tool wrote the line, as in a lock file, so that a dependency may be its cause.
    declared: bool = True
    url: str | None = None


def read_requirements(files: Files) -> list[Requirement]:
    found = list(_in_pyproject(files))
    pending = [path for path in files.paths if _LISTS.fullmatch(path)]
    pending += [path for path in _named_in_pyproject(files) if path not in pending]
    seen = set(pending)
    while pending:
        includes: list[str] = []
        if source := files.read(pending.pop(0)):
            found += _in_list(source, includes, files)
        pending += [path for path in dict.fromkeys(includes) if path not in seen]
        seen.update(includes)
    for path in files.paths:
        if _TOML_LOCKS.fullmatch(path):
            found += in_toml_lock(files, path)
        elif path == "Pipfile":
            found += _in_tables(files, path, [("packages",), ("dev-packages",)])
        elif path == "Pipfile.lock":
            found += _in_pipfile_lock(files, path)
        elif path in ("setup.py", "src/setup.py"):
            found += _in_setup(files, path)
        elif re.fullmatch(r"(src/)?environment\.ya?ml", path):
            found += _in_conda_environment(files, path)
    return found


def _parse(text: str, position: Position, declared: bool = True) -> Iterator[Requirement]:
    try:
        parsed = Parsed(text)
    except InvalidRequirement:
        # pip also takes bare URLs and folders, and conda and Poetry have their own operators.
        match = _NAME_IN_URL.search(text) or re.match(r"([A-Za-z][\w.-]*)(?![\w.-]*[:/+])()", text)
        if match:
            yield Requirement(canonicalize_name(match[1] or match[2]), SpecifierSet(), position)
    else:
        name = canonicalize_name(parsed.name)
        yield Requirement(name, parsed.specifier, position, declared, parsed.url)


def _in_list(source: SourceFile, includes: list[str], files: Files) -> Iterator[Requirement]:
    lines = [re.sub(r"(^|\s)#.*", "", line).strip(" \t\\") for line in source.lines]
    frozen = source.path.endswith(".lock") or re.search(r"#\s+via\b", source.text) is not None
    frozen |= len(pins := [x for x in lines if x]) > 20 and all(
        re.search("==| @ ", x) for x in pins
    )
    for number, line in enumerate(lines, 1):
        position = Position(source.path, number)
        if include := _INCLUDE.fullmatch(line):
            path = posixpath.join(posixpath.dirname(source.path), include[1].strip("\"'"))
            if files.exists(path := posixpath.normpath(path.replace("\\", "/"))):
                includes.append(path)
            else:
                files.report(position, f"it includes {include[1]}, which is not in the repository")
        elif line := re.sub(r"^(-e|--editable)[\s=]+|(^|\s)-.*", "", line):
            yield from _parse(line, position, declared=not frozen)


def _in_pyproject(files: Files) -> Iterator[Requirement]:
    data, source = files.toml("pyproject.toml"), files.read("pyproject.toml")
    if data is None or source is None:
        return
    lists = [
        table(data, "project").get("dependencies"),
        table(data, "tool", "uv").get("dev-dependencies"),
        *table(data, "project", "optional-dependencies").values(),
        *table(data, "dependency-groups").values(),
        *table(data, "tool", "pdm", "dev-dependencies").values(),
    ]
    for text in (text for each in lists if isinstance(each, list) for text in each):
        if isinstance(text, str):
            start = re.escape(re.split("[\"';]", text)[0])
            yield from _parse(text, source.find(rf"^[^#\n]*[\"']{start}[\"';]"))
    groups = [("group", name, "dependencies") for name in table(data, "tool", "poetry", "group")]
    poetry = [
        ("tool", "poetry", *keys) for keys in [("dependencies",), ("dev-dependencies",), *groups]
    ]
    yield from _in_tables(files, "pyproject.toml", poetry)


def _named_in_pyproject(files: Files) -> Iterator[str]:
    dynamic = table(files.toml("pyproject.toml"), "tool", "setuptools", "dynamic")
    for entry in (dynamic.get("dependencies"), *table(dynamic, "optional-dependencies").values()):
        named = table(entry).get("file", [])
        paths = map(str, named if isinstance(named, list) else [named])
        yield from filter(files.exists, map(posixpath.normpath, paths))


def _in_tables(files: Files, path: str, tables: list[tuple[str, ...]]) -> Iterator[Requirement]:
    """Where a package's name is the key and its versions are the value."""
    data, source = files.toml(path), files.read(path)
    if source is None:
        return
    for keys in tables:
        for name, wanted in table(data, *keys).items():
            version = wanted.get("version", "") if isinstance(wanted, dict) else wanted
            position = source.find(rf"^[ \t\"']*{re.escape(name)}[\"']?\s*=")
            yield Requirement(canonicalize_name(name), _poetry_range(str(version)), position)


def _poetry_range(text: str) -> SpecifierSet:
    if match := re.fullmatch(r"([\^~])(\d+)((?:\.\d+)?)[\d.]*", text):
        fixed = match[2] + (match[3] if match[1] == "~" or match[2] == "0" else "")
        text = f">={text[1:]},=={fixed}.*"
    try:
        return SpecifierSet(f"=={text}" if text[:1].isdigit() else text)
    except InvalidSpecifier:
        return SpecifierSet()


def in_toml_lock(files: Files, path: str) -> Iterator[Requirement]:
    data, source = files.toml(path), files.read(path)
    if data is None or source is None:
        return
    names = re.finditer(r'^name\s*=\s*"([^"\n]+)"', source.text, re.MULTILINE)
    lines = {match[1]: source.position(match.start()) for match in names}
    packages = data.get("package") or data.get("packages")
    for package in packages if isinstance(packages, list) else ():
        if name := str(table(package).get("name", "")):
            pin = f"=={package['version']}" if "version" in package else ""
            yield from _parse(name + pin, lines.get(name, Position(path, 1)), declared=False)


def _in_pipfile_lock(files: Files, path: str) -> Iterator[Requirement]:
    data, source = files.parse("JSON", path, lambda each: json.loads(each.text)), files.read(path)
    for name, entry in (table(data, "default") | table(data, "develop")).items() if source else ():
        position = source.find(f'"{re.escape(name)}"') if source else Position(path, 1)
        yield from _parse(f"{name}{table(entry).get('version', '')}", position, declared=False)


def _in_setup(files: Files, path: str) -> Iterator[Requirement]:
    if file := files.python(path):
        for keyword in file.nodes(ast.keyword):
            if keyword.arg in ("install_requires", "extras_require"):
                lists = (node for node in ast.walk(keyword.value) if isinstance(node, ast.List))
                for item in (item for each in lists for item in each.elts):
                    if isinstance(item, ast.Constant):
                        yield from _parse(str(item.value), file.position(item))


def _in_conda_environment(files: Files, path: str) -> Iterator[Requirement]:
    source = files.read(path)
    for number, line in enumerate(source.lines if source else (), 1):
        if item := re.match(r"\s*-\s+[\"']?(?:[\w-]+::)?(\w[^#\"']*)", line):
            yield from _parse(_CONDA_PIN.sub(r"\1==\2.*", item[1].strip()), Position(path, number))


def table(data: Any, *keys: str) -> dict[str, Any]:
    """The mapping at these keys, or an empty one where a user wrote something else."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
