"""Moves each pin to what the starter, the policy and this Keelway ask for, wherever it stands."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from keelway_policies.model import ProjectModel, SourceFile
from keelway_policies.policy import Policy
from keelway_policies.upgrade.pins import Form, Pin, holds_pins, pins_in
from keelway_policies.upgrade.plan import Item, Plan
from keelway_policies.upgrade.references import followed_url, is_version, numbers, ref_of
from keelway_policies.upgrade.requirements.lists import holds_lists
from keelway_policies.upgrade.requirements.locks import is_lock
from keelway_policies.upgrade.requirements.ranges import followed
from keelway_policies.upgrade.requirements.toml_lists import from_poetry
from keelway_policies.versions import overlap
from keelway_starters.record import RECORD_FILE
from keelway_starters.template import File

#: The Kedro whose API the codemods write and Keelway runs.
KEDRO = "1.7"
#: The first releases that go with it.
FIRST_FOR_KEDRO_1 = {
    "kedro-airflow": ">=0.10",
    "kedro-datasets": ">=9",
    "kedro-mlflow": ">=1",
    "kedro-viz": ">=12",
}

#: The values that a starter gives each pin. The last is the one to follow.
StarterPins = dict[tuple[Form, str], list[str]]


@dataclass
class PinTargets:
    policy: Policy
    keelway_version: str
    #: Where the project installs Keelway from, before and after.
    old_source: str | None
    new_source: str | None
    is_before_kedro_1: bool
    old_starter: StarterPins = field(default_factory=dict)
    new_starter: StarterPins = field(default_factory=dict)
    #: The starter's other requirements whose range changes, with the old range and the new.
    libraries: dict[str, tuple[str, str]] = field(default_factory=dict)


class PinReader:
    """Many files are the same in every project of a fleet, and are searched once."""

    def __init__(self, policy: Policy) -> None:
        self.pins_in = lru_cache(256)(
            lambda path, content, others: pins_in(SourceFile(path, content), policy, others)
        )

    def of_starter(self, files: Mapping[str, File]) -> StarterPins:
        found: StarterPins = {}
        for path in sorted(filter(holds_pins, files)):
            for pin in self.pins_in(path, files[path].content, ()):
                found.setdefault(pin.key, []).append(pin.value)
        return found


def pinning_files(project: ProjectModel) -> Iterator[SourceFile]:
    conf = f"{project.settings.conf_source}/"
    own = [
        p for p in project.paths if holds_pins(p) and not p.startswith(conf) and p != RECORD_FILE
    ]
    paths = dict.fromkeys([*own, *(source.path for source in project.ci_files)])
    return filter(None, map(project.files.read, paths))


def move_pins(plan: Plan, targets: PinTargets, reader: PinReader) -> None:
    for source in list(pinning_files(plan.draft.model())):
        if not plan.may_rewrite(source.path) or is_lock(plan.draft, source.path):
            continue
        # A list of requirements has had those already, as data.
        libraries = () if holds_lists(source.path) else tuple(targets.libraries)
        text = source.text
        items: list[Item] = []
        for pin in reversed(reader.pins_in(source.path, source.content, libraries)):
            line, wanted = source.position(pin.start).line, _wanted(pin, targets)
            if wanted == pin.value:
                continue
            is_drift = pin.key in targets.new_starter
            if step := _why_by_hand(pin, wanted, source):
                plan.manual_steps.append(Item(source.path, line, step, is_drift=is_drift))
                continue
            text = text[: pin.start] + wanted + text[pin.start + len(pin.value) :]
            change = f"{pin.name}: {pin.value} becomes {wanted}"
            items.insert(0, Item(source.path, line, change, is_drift=is_drift))
        if items:
            plan.draft.rewrite(source.path, source.encode(text))
            plan.changes += items


def _why_by_hand(pin: Pin, wanted: str, source: SourceFile) -> str:
    if "@sha256:" in pin.value and "@sha256:" not in wanted:
        return f"Move {pin.name} to {wanted}, with that image's digest."
    if pin.form in (Form.RANGE, Form.URL) and "--hash=" in source.text:
        return f"Move {pin.name} to {wanted}, and compile the hashes again."
    return ""


def _wanted(pin: Pin, targets: PinTargets) -> str:
    olds, news = targets.old_starter.get(pin.key, []), targets.new_starter.get(pin.key, [])
    old = pin.value if pin.value in olds else next(reversed(olds), None)
    new = pin.value if pin.value in news else next(reversed(news), None)
    if pin.form is Form.URL and pin.name == "keelway" and not new:
        old, new = targets.old_source, targets.new_source
    if new is not None:
        value = _following(pin, old, new)
    elif pin.form is Form.RANGE and pin.name in targets.libraries:
        before, after = targets.libraries[pin.name]
        value = after if pin.value.replace(" ", "") == before else pin.value
    elif pin.form is Form.IMAGE:
        value = _image_at(pin, targets.keelway_version) if pin.name == "keelway-base" else pin.value
    elif pin.form is Form.TEMPLATE:
        value = _template_ref(pin, targets)
    else:
        value = pin.value if pin.form is Form.URL else _range(pin, targets)
    return _within_policy(pin, value, targets.policy) if pin.key[0] is Form.RANGE else value


def _following(pin: Pin, old: str | None, new: str) -> str:
    if pin.value == old:
        return new
    if pin.form is Form.URL:
        return followed_url(pin.value, old, new)
    if pin.form is Form.IMAGE and is_version(new):
        return _image_at(pin, new)
    if pin.key[0] is Form.RANGE:
        ours = from_poetry(pin.value)
        wanted = followed(ours, old and from_poetry(old), from_poetry(new))
        return pin.value if wanted in (None, ours) else str(wanted)
    return new if () < numbers(pin.value) < numbers(new) else pin.value


def _image_at(pin: Pin, version: str) -> str:
    """With what follows the version, as in `0.1.0-spark`."""
    if not () < numbers(pin.value) < numbers(version)[: pin.value.count(".") + 1]:
        return pin.value
    variant = re.sub(r"^v?[\d.]+", "", pin.value.partition("@")[0])
    return version + variant


def _template_ref(pin: Pin, targets: PinTargets) -> str:
    """One that comes from Keelway's own repository goes with the Keelway that is pinned."""
    names = pin.name.split("/")
    if "keelway" not in (posixpath.basename(pin.name), *names[-2:-1]):
        return pin.value
    old, new = (ref_of(source or "") for source in (targets.old_source, targets.new_source))
    if new and pin.value == old:
        return new
    if is_version(pin.value) and numbers(pin.value) < numbers(targets.keelway_version):
        return new or "v" * pin.value.startswith("v") + targets.keelway_version
    return pin.value


def _range(pin: Pin, targets: PinTargets) -> str:
    least = max((numbers(clause) for clause in pin.value.split(",")), default=())
    if pin.name == "kedro":
        return f"~={KEDRO}" if least < numbers(KEDRO) else pin.value
    if pin.name == "keelway":
        allowed = _specifier(pin.value)
        if least > numbers(targets.keelway_version) or (
            allowed and targets.keelway_version in allowed
        ):
            return pin.value
        return ("~=" if pin.value.startswith("~=") else "==") + targets.keelway_version
    first = FIRST_FOR_KEDRO_1.get(pin.name)
    return first if first and targets.is_before_kedro_1 and least < numbers(first) else pin.value


def _within_policy(pin: Pin, value: str, policy: Policy) -> str:
    approved, wanted = policy.plugins.get(pin.name), _specifier(value)
    if approved and wanted and not overlap(wanted, approved):
        return ",".join(sorted(map(str, approved), reverse=True))
    return value


def _specifier(text: str) -> SpecifierSet | None:
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        return None
