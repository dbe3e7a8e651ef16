"""A policy's terms, and the questions that rules ask of them."""

from dataclasses import dataclass, field
from datetime import date
from fnmatch import fnmatchcase
from typing import NamedTuple, Protocol

from packaging.specifiers import SpecifierSet

from keelway.errors import Position
from keelway.io import Location
from keelway_policies.findings import Finding, Severity

DEFAULT_SOURCE = "the default policy"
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


class UnknownKey(NamedTuple):
    """A key of a policy file that this Keelway does not know."""

    keys: tuple[str | int, ...]
    position: Position
    hint: str


class Schedule(NamedTuple):
    """The first days on which a rule is a warning and an error."""

    warning: date | None
    error: date | None

    def severity(self, day: date) -> Severity:
        if self.error and day >= self.error:
            return Severity.ERROR
        return Severity.OFF if self.warning and day < self.warning else Severity.WARNING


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
    """The platform's terms, tightened by the project's own.

    Attributes:
        source: Where the policy was read from.
        profile: The name of the profile in force.
        plugins: The approved versions of each approved plugin.
        denied_plugins: The plugins that no project may have.
        locked: The rules that a team cannot waive.
        dataset_types: The dataset types that are approved beside Keelway's own.
        shared_storage: The places that other teams read. See `is_shared`.
        base_images: The approved base images. See `approves_image`.
        keelway_versions: The supported versions of Keelway.
        kedro_versions: The supported versions of Kedro.
        logging_modules: The modules whose classes `logging.yml` may name.
        scratch_environments: The environments that are never deployed.
    """

    source: str
    profile: str
    #: The one that its file names, whatever a command line chose.
    own_profile: str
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
    max_waiver_days: int | None
    schedules: dict[str, Schedule]
    #: The platform's file as it was read, and the keys that it sets.
    content: bytes
    keys: frozenset[str]
    unknown_keys: tuple[UnknownKey, ...]
    #: Set in a fleet's check, which knows that this is the policy that every CI must apply.
    in_fleet: bool = False
    #: Where each rule is named. They are looked up only once plugins may be imported.
    named_rules: dict[str, Position] = field(default_factory=dict)
    #: The severities that the project's own file asks for, whether or not it may.
    project_rules: dict[str, tuple[Severity, Position]] = field(default_factory=dict)
    #: The platform's choice, where a command line chose another profile.
    locked_layer: Profile | None = None

    def severity(self, rule: RuleDefaults, on_kedro: bool = False) -> Severity:
        """Internal: how much a rule counts. The strictest layer wins."""
        is_locked = rule.name in self.locked
        floor = [self.locked_layer] if self.locked_layer and is_locked else []
        return max(
            layer.severity(rule, on_kedro and not is_locked) for layer in (*self.layers, *floor)
        )

    def fails_on(self, rule_name: str) -> date | None:
        """Internal: the day, still to come, from which a scheduled rule is an error."""
        day = self.schedules[rule_name].error if rule_name in self.schedules else None
        return day if day and day > date.today() else None

    def waivers_for(self, package_name: str) -> list[Waiver]:
        """Internal: the waivers that apply to the project with this package."""
        return [waiver for waiver in self.waivers if fnmatchcase(package_name, waiver.project)]

    def why_void(self, waiver: Waiver) -> str:
        """Internal: `expired`, `too long` or `locked` for a waiver that excuses nothing today."""
        days_left = (waiver.expires - date.today()).days
        if days_left < 0:
            return "expired"
        if not waiver.by_project:
            return ""
        if waiver.rule in self.locked:
            return "locked"
        is_too_long = self.max_waiver_days is not None and days_left > self.max_waiver_days
        return "too long" if is_too_long else ""

    def is_plugin(self, package: str) -> bool:
        """Whether a distribution is a plugin: the policy lists it, or its name says so."""
        listed = package in self.plugins or package in self.denied_plugins
        return listed or package.startswith(("kedro-", "keelway-"))

    def approves_image(self, name: str) -> bool:
        """Whether a base image is approved. A name without a registry is so in any registry."""
        short = name.rpartition("/")[2]
        return any(fnmatchcase(name if "/" in each else short, each) for each in self.base_images)

    def is_shared(self, location: str | None) -> bool:
        """Whether a path or URL lies in `shared_storage`. False for None."""
        place = _folder(location or "")
        return bool(location) and any(
            fnmatchcase(place, f"{_folder(shared)}*") for shared in self.shared_storage
        )


def _folder(location: str) -> str:
    """With a final slash, so that `acme` is no prefix of `acme-2`."""
    return f"{Location.parse(location, base='')}/".lower()
