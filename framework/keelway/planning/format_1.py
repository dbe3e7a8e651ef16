"""Judges the steps that format 1 of the history recorded, which have no facts."""

import os
from collections.abc import Callable, Collection
from functools import cached_property
from hashlib import sha256
from importlib import import_module
from pathlib import Path

from keelway.history.records import Attempt, Step
from keelway.pipeline import Node
from keelway.planning.facts import Appended, Facts
from keelway.planning.judge import Judge

_FROM_FORMAT_1 = "format-1/"


class Format1Steps:
    """That format kept one digest of all the code, and one of all the config."""

    def __init__(
        self, attempt: Attempt, judge: Judge, package: str, config_digest: Callable[[], str]
    ) -> None:
        self._attempt, self._judge = attempt, judge
        self._package, self._config_digest = package, config_digest

    def facts(self, node: Node) -> Facts:
        places = self._judge.places
        outputs = {
            name: (name in places.traits and places.fingerprint(name)) or _FROM_FORMAT_1
            for name in node.output_names
        }
        appends = places.appends.intersection(node.output_names)
        return Facts(outputs=outputs, appended=dict.fromkeys(appends, Appended(1, None, True)))

    def change(self, node: Node, step: Step, ignored: Collection[str]) -> str | None:
        for name, dataset in self._judge.data_inputs(node):
            traits = self._judge.places.traits.get(name)
            if path := traits and traits.local_path():
                is_changed = _last_change(path) > (step.started or 0)
            else:
                is_changed = (
                    self._judge.made.get(dataset, ("", _FROM_FORMAT_1))[1] != _FROM_FORMAT_1
                )
                is_changed &= traits is None or not traits.is_judged_by_content
            if is_changed and name not in ignored:
                return f"the input '{name}' changed"
        return self._project_change

    @cached_property
    def _project_change(self) -> str | None:
        code, config = (*self._attempt.details.version_1_digests, None, None)[:2]
        if code != "".join(map(_code_digest, import_module(self._package).__path__)):
            return "the project's code changed"
        return "the project's config changed" if config != self._config_digest() else None


def _last_change(path: str) -> float:
    files = [Path(path), *Path(path).rglob("*")]
    return max((file.stat().st_mtime for file in files if file.exists()), default=float("inf"))


def _code_digest(folder: str) -> str:
    digest = sha256()
    for path in filter(Path.is_file, sorted(Path(folder).rglob("*.py"))):
        digest.update(b"%s\0%d\0" % (os.fsencode(path.relative_to(folder)), path.stat().st_size))
        digest.update(path.read_bytes())
    return digest.hexdigest()[:32]
