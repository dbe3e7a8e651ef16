"""Tells what kinds of thing a text can name, and asks a project about each."""

import re
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from keelway_policies.fleet.errors import FleetError
from keelway_policies.fleet.survey.usage import declared, packages, python_names
from keelway_policies.fleet.survey.usage.mention import Mention
from keelway_policies.model import ProjectModel

_FINDERS = {
    "package": packages.mentions,
    "dataset": declared.dataset_types,
    "hook": declared.hooks,
    "contract": declared.contracts,
    "image": declared.images,
    "python": python_names.mentions,
}
# The first spelling that fits says which kinds a text can be.
_SPELLINGS = {
    r".*[<>=!~\[ ].*": ("package",),
    r".*[/:].*": ("image",),
    r".*@.*": ("contract",),
    r".*Data[sS]et": ("dataset", "python"),
    r".*Hooks?": ("hook", "python"),
    r".*-.*": ("package", "contract", "image"),
    r".*": tuple(_FINDERS),
}


class Question(NamedTuple):
    text: str
    kinds: tuple[str, ...]

    @classmethod
    def parse(cls, text: str, kind: str | None) -> "Question":
        text = re.sub(" ?@ ?", "@", " ".join(text.split())).removesuffix("()")
        fitting = next(it for pattern, it in _SPELLINGS.items() if re.fullmatch(pattern, text))
        kinds = (kind,) if kind else fitting
        try:
            Requirement(text if "package" in kinds and not text.isidentifier() else "a")
        except InvalidRequirement:
            if len(kinds) == 1 or not text:
                raise FleetError(
                    f"'{text}' is no requirement. Write one as pip takes it, such as 'pandas<2.3'."
                ) from None
        return cls(text, kinds)

    def ask(self, model: ProjectModel) -> list[Mention]:
        found = [
            it._replace(kind=kind) for kind in self.kinds for it in _FINDERS[kind](self.text, model)
        ]
        if len(self.kinds) > 1 and "." in self.text:
            # Few packages have a dot, so a project without a lock file is not in doubt for that.
            found = [it for it in found if it.is_certain or it.kind != "package"]
        return list(dict.fromkeys(found))
