"""What a Kedro project needs, beyond pins and codemods, to run on Keelway."""

import json
import re
from collections.abc import Callable

from keelway_policies.editing import layout
from keelway_policies.editing.fixes import edited
from keelway_policies.findings import Edit, Finding
from keelway_policies.model import Requirement, SourceFile
from keelway_policies.policy import Policy
from keelway_policies.rules.unknown_import import unknown_import
from keelway_policies.upgrade.draft import Draft
from keelway_policies.upgrade.pinning import FIRST_FOR_KEDRO_1, KEDRO, PinTargets, pinning_files
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.references import numbers, place_of, ref_of
from keelway_policies.upgrade.requirements.locks import is_lock
from keelway_policies.upgrade.requirements.ranges import followed
from keelway_policies.upgrade.requirements.toml_lists import from_poetry
from keelway_starters.sources import local_path

_KEDRO_EXTRAS = re.compile(r"(?i)(?<![\w.-])kedro(\[([^\]\n]*)\])")
_OWN_EXTRAS = ("benchmark", "docs", "jupyter", "pydantic", "server", "test")
_WRITER_EXTRA = re.compile(r"(?i)kedro.datasets\[[^\]\n]*?(matplotlib[.-]matplotlibwriter)")
_LEAST_PYTHON = "3.10"
_PYTHON_RANGE = re.compile(
    r"""(?m)(?:^[ \t]*(?:requires-)?python|\bpython_requires)[ \t]*=[ \t]*["']?"""
    r"""([\^~=<>!][^"'\r\n]*\d(?:\.\*)?|\d[\d.*]*)"""
)
_OLD_PYTHON = re.compile(
    r"""(?im)^[^#\n]*?\bpython(?::|==?|[-_]?version["']?[ \t]*[:=][^#\n]*?)(?<![\d.])3\.\d(?!\d)"""
)
_INIT_VERSION = r"""(?m)^[ \t]*{}_init_version[ \t]*=[ \t]*["']([^"'\n]*)"""


def change_requirements(plan: Plan, targets: PinTargets, *, had_own_datasets: bool) -> None:
    """Kedro stays beside Keelway, so that scripts and tests work until the team moves them."""
    extras = _take_dataset_extras(plan)
    project = plan.draft.model()
    names = {
        each.name for each in project.requirements if not is_lock(plan.draft, each.position.path)
    }
    if (extras or had_own_datasets) and "kedro-datasets" not in names:
        wanted = f"[{','.join(extras)}]" if extras else ""
        _add(plan, "kedro-datasets", wanted + FIRST_FOR_KEDRO_1["kedro-datasets"])
    if project.is_kedro and targets.new_source:
        _add(plan, "keelway", f" @ {targets.new_source}")
        _ask_to_allow_urls(plan)
    elif project.is_kedro:
        step = "Require Keelway: this one does not know its source. Pass --platform-source."
        plan.manual_steps.append(Item("pyproject.toml", 0, step, is_blocking=True))
    for each in plan.draft.model().requirements[::-1] if project.is_kedro else ():
        if each.name == "kedro-telemetry" and each.declared:
            _change(plan, each, _without, "kedro-telemetry is left out: Keelway never loads it")


def raise_python(plan: Plan) -> None:
    """No tool can lock a project that also claims to run on a Python which Keelway does not."""
    for path in ("pyproject.toml", "setup.py", "src/setup.py", "setup.cfg"):
        source = plan.draft.read(path) if plan.draft.exists(path) else None
        for found in reversed(list(_PYTHON_RANGE.finditer(source.text))) if source else ():
            source, ours = plan.draft.read(path), from_poetry(found[1])
            assert source is not None
            wanted = followed(ours, None, f">={_LEAST_PYTHON}")
            # A project that names one minor version has an environment and an image to match.
            is_one_version = re.fullmatch(r"(==|~)[\d.*]+|~=\d+\.\d+\.\d+", ours)
            if wanted is None or (wanted != ours and is_one_version):
                step = f"Keelway needs Python {_LEAST_PYTHON} or newer. Move the project to it."
                position = source.position(found.start(1))
                plan.manual_steps.append(Item(*position, step, is_blocking=True))
            elif wanted != ours:
                text = f"Python {found[1]} becomes {wanted}, which Keelway needs"
                _apply(plan, source, source.edit(*found.span(1), wanted), text)
    chosen = plan.draft.read(".python-version") if plan.draft.exists(".python-version") else None
    step = f"Keelway needs Python {_LEAST_PYTHON} or newer. Choose one here."
    if chosen and () < numbers(chosen.text) < numbers(_LEAST_PYTHON):
        plan.manual_steps.append(Item(chosen.path, 1, step, is_blocking=True))
    # An image, a CI job or a conda environment.
    for script in plan.draft.model().scripts:
        for found in _OLD_PYTHON.finditer(script.text):
            plan.manual_steps.append(Item(*script.position(found.start()), step, is_blocking=True))


def list_unknown_imports(plan: Plan, policy: Policy) -> None:
    for finding in unknown_import.check(plan.draft.model(), policy):
        plan.manual_steps.append(Item(*finding.position, finding.text, is_blocking=True))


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
    paths = [source.path for source in pinning_files(plan.draft.model())]
    for path in (path for path in paths if not is_lock(plan.draft, path)):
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

    places = _kedro_requirements(plan.draft)
    if not places:
        plan.notes.append(Item("pyproject.toml", 0, f"Install `{name}{rest}` to run the project."))
    for kedro in places:
        if not _change(plan, kedro, beside, f"{name}{rest} is now required"):
            plan.manual_steps.append(
                Item(*kedro.position, f"Require `{name}{rest}` as well.", is_blocking=True)
            )


def _kedro_requirements(draft: Draft) -> list[Requirement]:
    """The first in each file that the project is installed from, rather than its docs or tools."""

    def rank(requirement: Requirement) -> tuple[bool, bool]:
        is_aside = re.search("dev|doc|lint|test", requirement.position.path) is not None
        return not requirement.declared, is_aside

    kedro = [each for each in draft.model().requirements if each.name == "kedro"]
    kedro = [each for each in kedro if not is_lock(draft, each.position.path)]
    best = min(map(rank, kedro), default=None)
    return list({e.position.path: e for e in reversed(kedro) if rank(e) == best}.values())


def _ask_to_allow_urls(plan: Plan) -> None:
    source = plan.draft.read("pyproject.toml")
    if source and "hatchling" in source.text and "allow-direct-references" not in source.text:
        step = "Set allow-direct-references = true in [tool.hatch.metadata], for Keelway's URL."
        plan.manual_steps.append(Item(*source.find("hatchling"), step, is_blocking=True))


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
