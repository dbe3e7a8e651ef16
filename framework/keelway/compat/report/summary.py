"""Words the report on one project and its environment."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from keelway.compat.report import differences
from keelway.compat.report.plugins import Plugin, installed_plugins
from keelway.compat.report.uses import Lack, files_under, lacks_in
from keelway.project.metadata import find_root, read_metadata

_MOST_PLACES = 3


class Report(NamedTuple):
    lines: list[str]
    is_served: bool


def report_on(folder: Path) -> Report:
    project = read_metadata(find_root(folder) or folder)
    root = project.path
    code = list(
        dict.fromkeys(it for top in (root, project.source_dir) for it in files_under(top, ".py"))
    )
    own = lacks_in(code)
    lines = ["Imports", *([_line(it, root) for it in own] or ["  Keelway serves all of them."])]
    plugins = [
        plugin
        for plugin in installed_plugins()
        if not any(
            it.is_relative_to(project.source_dir / project.package_name) for it in plugin.roots
        )
    ]
    verdicts = [_verdict(plugin) for plugin in plugins]
    lines += ["", "Installed plugins"]
    lines += [line for verdict in verdicts for line in verdict.lines] or ["  There are none."]
    lines += ["", "Differences that may touch this project"]
    lines += list(_differences(root, code)) or ["  Its files give no sign of any."]
    return Report(lines, not own and all(verdict.is_served for verdict in verdicts))


def _verdict(plugin: Plugin) -> Report:
    title = f"  {plugin.name} {plugin.version}"
    if not plugin.roots:
        return Report([f"{title}: its files were not found, so it is not checked."], False)
    lacks = lacks_in(plugin.files())
    lines = [f"  {_line(lack, plugin.roots[0].parent)}" for lack in lacks]
    return Report([f"{title}: {'not served' if lacks else 'served'}", *lines], not lacks)


def _differences(root: Path, code: list[Path]) -> Iterator[str]:
    config = files_under(root, ".yml", ".yaml", ".YML")
    for text, places in (
        *differences.touching(differences.in_config(), config),
        *differences.touching(differences.IN_CODE, code),
    ):
        shown = ", ".join(_place(*place, root) for place in places[:_MOST_PLACES])
        more = len(places) - _MOST_PLACES
        yield f"  {shown}{f' and {more} more' if more > 0 else ''}"
        yield f"    {text}"


def _line(lack: Lack, root: Path) -> str:
    return f"  {_place(lack.path, lack.line, root)}: {lack.cause}"


def _place(path: Path, line: int, root: Path) -> str:
    return f"{(path.relative_to(root) if path.is_relative_to(root) else path).as_posix()}:{line}"
