"""Lists the pins that lag behind the starter's, in files that are not edited as data."""

import re
from collections.abc import Iterable

from keelway_policies.editing import layout
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.requirements.entries import Entry
from keelway_policies.upgrade.requirements.ranges import allows, floor_of

_DECLARING = re.compile(r"(src/)?(setup\.(py|cfg)|Pipfile|(environment|conda)[\w.-]*\.ya?ml)")
_CLAUSE = r"(?:[=~!<>]=|[<>=])[ \t]*\d[\w.*+!]*"
# A Pipfile has `name = "==1"` or `name = {version = "==1"}`.
_AFTER_NAME = (
    r"""(?:\[[^\]\n]*\])?(?:["']?[ \t]*=[ \t]*(?:\{[^}\n]*version[ \t]*=[ \t]*)?["'])?[ \t]*"""
    rf"({_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*)"
)


def list_lagging_pins(plan: Plan, needed: Iterable[Entry]) -> None:
    """Those that rule out the starter's version, and not because they ask for a later one."""
    paths = filter(_DECLARING.fullmatch, plan.draft.model().paths)
    for source in filter(None, map(plan.draft.read, paths)):
        for entry in dict.fromkeys(needed):
            name, least = entry.name.replace("-", "[-_.]"), floor_of(entry.versions)
            for found in re.finditer(rf"(?i)(?<![\w.-]){name}{_AFTER_NAME}", source.text):
                # conda's `=2.2` means any 2.2.
                ours = re.sub(r"^=([\d.]*\d)[.*]*$", r"==\1.*", re.sub(r"\s", "", found[1]))
                is_comment = "#" in layout.before(source, found.start())
                if least is None or is_comment or allows(ours, least):
                    continue
                if (own := floor_of(ours)) is None or own < least:
                    text = f"The starter needs {entry}, but this asks for {found[1]}. Raise it."
                    position = source.position(found.start())
                    plan.manual_steps.append(Item(*position, text, is_blocking=True, is_drift=True))
