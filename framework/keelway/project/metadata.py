"""What `pyproject.toml` says about a project."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

from keelway import kedro_names
from keelway.errors import ProjectError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


class Metadata(NamedTuple):
    path: Path
    package_name: str
    project_name: str
    source_dir: Path
    table: dict[str, Any]
    # Whether the table is Kedro's.
    is_kedro: bool


def find_root(start: Path) -> Path | None:
    """The nearest folder, from `start` upwards, that holds a project."""
    return next((path for path in (start, *start.parents) if _tools(path)), None)


def read_metadata(root: Path) -> Metadata:
    file, tools = root / "pyproject.toml", _tools(root)
    if not tools:
        raise ProjectError(
            f"{root} is not in a project: no pyproject.toml there has a [tool.keelway] or "
            "[tool.kedro] table. Change to the project's folder, or make one with `keelway new`."
        )
    table = next(iter(tools.values()))
    package = table.get("package_name")
    if not isinstance(package, str) or not all(map(str.isidentifier, package.split("."))):
        raise ProjectError(f"{file}: set package_name to the name of the project's Python package.")
    made_for = str(next(filter(None, map(table.get, kedro_names.VERSION_KEYS)), ""))
    if made_for.startswith("0."):
        raise ProjectError(
            f"{file}: this project was written for Kedro {made_for}, and Keelway runs those from "
            "1.0 on. Bring it up to date with `keelway upgrade`."
        )
    source = (root / Path(str(table.get("source_dir", "src"))).expanduser()).resolve()
    if not source.is_dir():
        raise ProjectError(f"{file}: the source folder {source} is missing. Check source_dir.")
    name = str(table.get("project_name", package))
    return Metadata(root, package, name, source, table, is_kedro="keelway" not in tools)


def _tools(folder: Path) -> dict[str, Any]:
    file = folder / "pyproject.toml"
    if not file.is_file():
        return {}
    try:
        tools = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool", {})
    except UnicodeDecodeError:
        raise ProjectError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise ProjectError(f"{file} is not valid TOML: {error}.") from None
    return {name: tools[name] for name in ("keelway", kedro_names.TABLE) if name in tools}
