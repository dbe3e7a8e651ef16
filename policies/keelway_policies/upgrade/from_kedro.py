"""What a Kedro project needs, beyond pins and codemods, to run on Keelway."""

import json
import re
from collections.abc import Callable

from keelway_policies.editing import layout
from keelway_policies.editing.fixes import edited
from keelway_policies.findings import Edit, Finding
from keelway_policies.model import ProjectModel, Requirement, SourceFile
from keelway_policies.upgrade.pinning import FIRST_FOR_KEDRO_1, KEDRO, PinTargets, pinning_files
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.references import numbers, place_of, ref_of
from keelway_starters.sources import local_path

_KEDRO_EXTRAS = re.compile(r"(?i)(?<![\w.-])kedro(\[([^\]\n]*)\])")
_OWN_EXTRAS = ("benchmark", "docs", "jupyter", "pydantic", "server", "test")
_WRITER_EXTRA = re.compile(r"(?i)kedro.datasets\[[^\]\n]*?(matplotlib[.-]matplotlibwriter)")
_INIT_VERSION = r"""(?m)^[ \t]*{}_init_version[ \t]*=[ \t]*["']([^"'\n]*)"""


def change_requirements(plan: Plan, targets: PinTargets, *, had_own_datasets: bool) -> None:
    """Kedro stays beside Keelway, so that scripts and tests work until the team moves them."""
    extras = _take_dataset_extras(plan)
    project = plan.draft.model()
    names = {each.name for each in project.requirements}
    if (extras or had_own_datasets) and "kedro-datasets" not in names:
        wanted = f"[{','.join(extras)}]" if extras else ""
        _add(plan, "kedro-datasets", wanted + FIRST_FOR_KEDRO_1["kedro-datasets"])
    if project.is_kedro and targets.new_source:
        _add(plan, "keelway", f" @ {targets.new_source}")
        _ask_to_allow_urls(plan)
    elif project.is_kedro:
        step = "Require Keelway: this one does not know its source. Pass --platform-source."
        plan.manual_steps.append(Item("pyproject.toml", 0, step))
    for each in plan.draft.model().requirements[::-1] if project.is_kedro else ():
        if each.name == "kedro-telemetry" and each.declared:
            _change(plan, each, _without, "kedro-telemetry is left out: Keelway never loads it")


def set_init_versions(plan: Plan) -> None:
    """Last of all, since the codemods go by the version that the project was written for."""
    for tool, version in (("kedro", f"{KEDRO}.0"), ("keelway", plan.keelway_version)):
        source = plan.draft.read("pyproject.toml")
        found = re.search(_INIT_VERSION.format(tool), source.text) if source else None
        if source and found and numbers(found[1]) < numbers(version):
            text = f"{tool}_init_version: {found[1]} becomes {version}"
            _apply(plan, source, source.edit(*found.span(1), version), text)


def _take_dataset_extras(plan: Plan) -> list[str]:
    """`kedro[pandas.CSVDataSet]` was how Kedro 0.18 installed a dataset's libraries."""
    taken: list[str] = []
    for path in [source.path for source in pinning_files(plan.draft.model())]:
        for pattern in (_KEDRO_EXTRAS, _WRITER_EXTRA):
            done = plan.draft.read(path)
            for found in reversed(list(pattern.finditer(done.text))) if done else ():
                source = plan.draft.read(path)
                assert source is not None
                if pattern is _WRITER_EXTRA:
                    new = _modern_extra(found[1])
                else:
                    extras = [extra.strip() for extra in found[2].split(",")]
                    kept = [extra for extra in extras if extra in _OWN_EXTRAS]
                    taken += [_modern_extra(extra) for extra in extras if extra not in kept]
                    new = found[1] if kept == extras else f"[{','.join(kept)}]" * bool(kept)
                if new != found[1]:
                    text = f"the extra {found[1]} is now kedro-datasets' {_modern_extra(found[1])}"
                    _apply(plan, source, source.edit(*found.span(1), new), text)
    return sorted(set(taken))


def _modern_extra(extra: str) -> str:
    return extra.lower().replace(".", "-").replace("matplotlibwriter", "matplotlibdataset")


def _add(plan: Plan, name: str, rest: str) -> None:
    def beside(source: SourceFile, start: int, end: int) -> Edit | None:
        return _beside(source, start, end, name, rest)

    places = _kedro_requirements(plan.draft.model())
    if not places:
        plan.notes.append(Item("pyproject.toml", 0, f"Install `{name}{rest}` to run the project."))
    for kedro in places:
        if not _change(plan, kedro, beside, f"{name}{rest} is now required"):
            plan.manual_steps.append(Item(*kedro.position, f"Require `{name}{rest}` as well."))


def _kedro_requirements(project: ProjectModel) -> list[Requirement]:
    """The first in each file that the project is installed from, rather than its docs or tools."""

    def rank(requirement: Requirement) -> tuple[bool, bool]:
        is_aside = re.search("dev|doc|lint|test", requirement.position.path) is not None
        return not requirement.declared, is_aside

    kedro = [each for each in project.requirements if each.name == "kedro"]
    kedro = [each for each in kedro if not each.position.path.endswith((".lock", "lock.toml"))]
    best = min(map(rank, kedro), default=None)
    return list({e.position.path: e for e in reversed(kedro) if rank(e) == best}.values())


def _ask_to_allow_urls(plan: Plan) -> None:
    source = plan.draft.read("pyproject.toml")
    if source and "hatchling" in source.text and "allow-direct-references" not in source.text:
        step = "Set allow-direct-references = true in [tool.hatch.metadata], for Keelway's URL."
        plan.manual_steps.append(Item(*source.find("hatchling"), step))


def _change(
    plan: Plan,
    requirement: Requirement,
    edit_at: Callable[[SourceFile, int, int], Edit | None],
    text: str,
) -> bool:
    """`edit_at` gets the requirement's span, with its quotes if it has any."""
    path, line = requirement.position
    source = plan.draft.read(path)
    if source is None or "--hash=" in source.text:
        return False
    name = requirement.name.replace("-", "[-_.]") + r"(?![\w.-])"
    pattern = rf"""(?i)(["']){name}(?:(?!\1).)*\1|(?<![^\s:]){name}.*"""
    found = re.search(pattern, source.lines[line - 1])
    edit = found and edit_at(source, *(source.offset(line, column) for column in found.span()))
    return _apply(plan, source, edit, text) if edit else False


def _beside(source: SourceFile, start: int, end: int, name: str, rest: str) -> Edit | None:
    lead, newline = layout.before(source, start), layout.newline(source)
    quote = source.text[start] if source.text[start] in "\"'" else ""
    if source.path.endswith((".yml", ".yaml")):
        # conda would take it for one of its own packages.
        return None
    if quote:
        gap = " " if lead.strip() else newline + lead
        return source.edit(start, start, f"{quote}{name}{rest}{quote},{gap}")
    line = f"{name} = {_for_poetry(rest)}" if source.path.endswith(".toml") else name + rest
    return source.edit(start, start, line + newline + lead)


def _for_poetry(rest: str) -> str:
    source = rest.removeprefix(" @ ")
    if source == rest:
        return json.dumps(rest.rpartition("]")[2])
    if source.startswith("git+"):
        keys = {"git": place_of(source).removeprefix("git+"), "rev": ref_of(source)}
    else:
        keys = {"path": str(local_path(source))} if source.startswith("file:") else {"url": source}
    return (
        "{ " + ", ".join(f"{k} = {json.dumps(value)}" for k, value in keys.items() if value) + " }"
    )


def _without(source: SourceFile, start: int, end: int) -> Edit:
    if source.text[start] in "\"'":
        return layout.without_item(source, start, end)
    line = source.position(start).line
    stop = source.offset(line + 1) if line < len(source.lines) else end
    return source.edit(source.offset(line), stop, "")


def _apply(plan: Plan, source: SourceFile, edit: Edit, text: str) -> bool:
    if not plan.may_rewrite(source.path):
        return False
    position = source.position(edit.start)
    contents, _ = edited(plan.draft.model().files, [Finding(position, text, edits=(edit,))])
    plan.draft.rewrite(source.path, contents[source.path])
    plan.changes.append(Item(*position, text))
    return True
