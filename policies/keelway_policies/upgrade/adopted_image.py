"""Fits the Dockerfile that an adopted starter adds to the layout that the project has."""

import re
from collections.abc import Mapping

from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.requirements import lists
from keelway_policies.upgrade.requirements.entries import MAIN
from keelway_starters.template import File

_ENVIRONMENT = re.compile(r"""--env["',=\s]+([\w-]+)""")
_COPY = re.compile(r"(?m)^(COPY .*?)(?<!\S)requirements\.txt +(\S+)$")
_FROM_PYPROJECT = r"""\1pyproject.toml /tmp/pyproject.toml
RUN python -c "import tomlkit; print(*tomlkit.load(open('/tmp/pyproject.toml'))['project']['dependencies'], sep=chr(10))" > \2"""  # noqa: E501


def fit_image(plan: Plan, starter: Mapping[str, File]) -> None:
    """Does nothing where the project had a Dockerfile of its own."""
    draft = plan.draft
    source = draft.read("Dockerfile") if draft.changes.get("Dockerfile") else None
    if source is None:
        return
    project = draft.model()
    conf = project.settings.conf_source
    for name in set(_ENVIRONMENT.findall(source.text)):
        if not draft.is_folder(f"{conf}/{name}") and not draft.obstacle(f"{conf}/{name}/.gitkeep"):
            _add_environment(plan, starter, conf, name)
    needed = [conf, project.package_dir.partition("/")[0]]
    if _COPY.search(source.text) and not draft.exists("requirements.txt"):
        needed += _copy_own_requirements(plan, source.text)
    ignore = draft.read(".dockerignore") if draft.changes.get(".dockerignore") else None
    if ignore and "*" in ignore.lines:
        # Directly below the line that leaves everything out, so that later exceptions still hold.
        lines = [f"!{path}" for path in needed if f"!{path}" not in ignore.lines and path != "."]
        text = re.sub(r"(?m)^\*$", lambda _: "\n".join(["*", *lines]), ignore.text, count=1)
        draft.rewrite(ignore.path, ignore.encode(text + f"{conf}/local\n" * (conf != "conf")))


def _add_environment(plan: Plan, starter: Mapping[str, File], conf: str, name: str) -> None:
    """Without the example's datasets and parameters."""
    prefix = f"conf/{name}/"
    files = {
        path.removeprefix(prefix): starter[path] for path in starter if path.startswith(prefix)
    }
    wanted = {path: files[path] for path in files if not path.startswith(("catalog", "parameters"))}
    for path, file in (wanted or {".gitkeep": File(b"")}).items():
        plan.draft.put(f"{conf}/{name}/{path}", file)
        text = f"added, since the Dockerfile runs the environment '{name}'"
        plan.changes.append(Item(f"{conf}/{name}/{path}", 0, text))


def _copy_own_requirements(plan: Plan, text: str) -> list[str]:
    """Gives the files that the image then needs."""
    draft = plan.draft
    found = lists.project_lists(draft, list(filter(lists.holds_lists, draft.model().paths)))
    for each in (each for each in found if each.group == MAIN and not each.includes):
        compiled = each.path.removesuffix(".in") + ".txt"
        path = compiled if draft.exists(compiled) else each.path
        if not each.keys or (each.keys[0], each.path) == ("project", lists.PYPROJECT):
            new = _FROM_PYPROJECT if each.keys else rf"\g<1>{path} \2"
            draft.rewrite("Dockerfile", _COPY.sub(new, text).encode())
            return [path]
    step = "It installs requirements.txt, which this project lacks. Make it install yours."
    plan.manual_steps.append(Item("Dockerfile", 0, step))
    return []
