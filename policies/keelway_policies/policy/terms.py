"""A policy's terms, and the questions that rules ask of them."""

from dataclasses import dataclass, field
from datetime import date
from fnmatch import fnmatchcase
from typing import NamedTuple, Protocol

from packaging.specifiers import SpecifierSet

from keelway.errors import Position
from keelway.io import Location
from keelway_policies.findings import Finding, Severity

PACKAGED_PROFILES = ("minimal", "standard", "strict")


@dataclass(frozen=True)
class Waiver:
    rule: str
    reason: str
    owner: str
    expires: date
    position: Position
    path: str = "*"
    subject: str = "*"
    project: str = "*"
    by_project: bool = False

    def place(self) -> tuple[Position, str]:
        """A place in the project to report it at, and words for where it really is."""
        if self.by_project:
            return self.position, ""
        return Position("pyproject.toml", 1), f" at {self.position}"

    def covers(self, finding: Finding) -> bool:
        path = finding.position.path
        return (
            finding.rule == self.rule
            and (fnmatchcase(path, self.path) or path.startswith(f"{self.path.rstrip('/')}/"))
            and (finding.subject == self.subject or fnmatchcase(finding.subject, self.subject))
        )


class RuleDefaults(Protocol):
    """What a policy needs to know of a rule."""

    @property
    def name(self) -> str: ...

    @property
    def severities(self) -> dict[str, Severity]: ...

    @property
    def kedro(self) -> Severity: ...


class Profile(NamedTuple):
    """A packaged profile, and the severities that were changed on top of it."""

    base: str
    rules: dict[str, Severity]

    def severity(self, rule: RuleDefaults, on_kedro: bool) -> Severity:
        is_eased = on_kedro and self.base == "standard"
        return self.rules.get(rule.name, rule.kedro if is_eased else rule.severities[self.base])


@dataclass(frozen=True)
class Policy:
    source: str
    profile: str
    profiles: dict[str, Profile]
    #: The platform's choice first, then whatever tightens it. The strictest wins.
    layers: tuple[Profile, ...]
    plugins: dict[str, SpecifierSet]
    denied_plugins: frozenset[str]
    locked: frozenset[str]
    allow_baselines: bool
    dataset_types: tuple[str, ...]
    shared_storage: tuple[str, ...]
    base_images: tuple[str, ...]
    keelway_versions: SpecifierSet
    kedro_versions: SpecifierSet
    logging_modules: tuple[str, ...]
    scratch_environments: frozenset[str]
    task_boundaries: str | None
    waivers: tuple[Waiver, ...]
    #: Where each rule is named. They are looked up only once plugins may be imported.
    named_rules: dict[str, Position] = field(default_factory=dict)
    #: The severities that the project's own file asks for, whether or not it may.
    project_rules: dict[str, tuple[Severity, Position]] = field(default_factory=dict)
    #: The platform's choice, where a command line chose another profile.
    locked_layer: Profile | None = None

    def severity(self, rule: RuleDefaults, on_kedro: bool = False) -> Severity:
        is_locked = rule.name in self.locked
        floor = [self.locked_layer] if self.locked_layer and is_locked else []
        return max(
            layer.severity(rule, on_kedro and not is_locked) for layer in (*self.layers, *floor)
        )

    def waivers_for(self, package_name: str) -> list[Waiver]:
        return [waiver for waiver in self.waivers if fnmatchcase(package_name, waiver.project)]

    def is_plugin(self, package: str) -> bool:
        listed = package in self.plugins or package in self.denied_plugins
        return listed or package.startswith(("kedro-", "keelway-"))

    def approves_image(self, name: str) -> bool:
        """An approved name without a registry stands for that image in any registry."""
        short = name.rpartition("/")[2]
        return any(fnmatchcase(name if "/" in each else short, each) for each in self.base_images)

    def is_shared(self, location: str | None) -> bool:
        place = _folder(location or "")
        return bool(location) and any(
            fnmatchcase(place, f"{_folder(shared)}*") for shared in self.shared_storage
        )


def _folder(location: str) -> str:
    """With a final slash, so that `acme` is no prefix of `acme-2`."""
    return f"{Location.parse(location, base='')}/".lower()
