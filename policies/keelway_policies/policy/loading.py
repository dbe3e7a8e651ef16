"""Builds the platform's policy, and adds what a project or a command line tightens."""

import os
from dataclasses import replace
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from keelway.errors import Position, did_you_mean, listed
from keelway_policies.errors import PolicyError
from keelway_policies.findings import Severity
from keelway_policies.policy.copies import keep_copy
from keelway_policies.policy.document import PolicyDocument
from keelway_policies.policy.sources import fetch
from keelway_policies.policy.terms import (
    DEFAULT_SOURCE,
    PACKAGED_PROFILES,
    Policy,
    Profile,
    Schedule,
    Waiver,
)

PROJECT_POLICY = ".keelway-policy.yml"
_PROJECT_KEYS = ("version", "profile", "rules", "waivers", "shared_storage", "task_boundaries")


def load_policy(source: str | os.PathLike[str] | None = None, profile: str | None = None) -> Policy:
    """The policy at a path or URL, else at `KEELWAY_POLICY`, else the packaged one.

    `profile` takes the place of the policy's own, but locked rules keep their severity.
    """
    source = os.fspath(source or os.environ.get("KEELWAY_POLICY", ""))
    if not source:
        return _with_profile(_default(), profile)
    content, name = fetch(source)
    policy = parse_policy(content, name, profile)
    keep_copy(source, content)
    return policy


def parse_policy(content: bytes, name: str, profile: str | None = None) -> Policy:
    """The platform's policy, given the content of its file."""
    document = PolicyDocument(content, name)
    if not document.data:
        # A failed download or a wrong mount leaves such a file, and would loosen the policy.
        raise document.error(
            "The policy is empty. To ask for Keelway's default policy, write `version: 1` in it."
        )
    document.validate()
    return _with_profile(document, profile)


def _with_profile(document: PolicyDocument, profile: str | None) -> Policy:
    policy = _build(document)
    if profile is None:
        return policy
    if profile not in policy.profiles:
        raise PolicyError(_no_such_profile(profile, policy.profiles))
    layer = _layer(policy.profiles[profile], document)
    return replace(policy, profile=profile, layers=(layer,), locked_layer=policy.layers[0])


def tightened(policy: Policy, content: bytes) -> Policy:
    """The policy for one project, given the content of its own policy file."""
    document = PolicyDocument(content, PROJECT_POLICY)
    document.validate()
    data = document.data
    for key in data:
        if key not in _PROJECT_KEYS:
            raise document.error(f"Only the platform's policy can set '{key}'. Remove it.", key)
    if (name := data.get("profile", policy.profile)) not in policy.profiles:
        raise document.error(_no_such_profile(name, policy.profiles), "profile")
    chosen = policy.profiles[name] if "profile" in data else policy.layers[0]
    boundaries = {policy.task_boundaries, data.get("task_boundaries")}
    return replace(
        policy,
        layers=(*policy.layers, _layer(chosen, document)),
        unknown_keys=(*policy.unknown_keys, *document.unknown_keys),
        shared_storage=(*policy.shared_storage, *data.get("shared_storage", ())),
        task_boundaries=next((kind for kind in ("node", "namespace") if kind in boundaries), None),
        waivers=(*policy.waivers, *_waivers(document, by_project=True)),
        named_rules=policy.named_rules | _named_rules(document),
        project_rules={
            name: (severity, document.locate("rules", name))
            for name, severity in _severities(data).items()
        },
    )


@cache
def _default() -> PolicyDocument:
    content = files(__package__).joinpath("default.yml").read_bytes()
    return PolicyDocument(content, DEFAULT_SOURCE)


def _build(document: PolicyDocument) -> Policy:
    data = _default().data | document.data
    profiles = _profiles(document)
    if data["profile"] not in profiles:
        raise document.error(_no_such_profile(data["profile"], profiles), "profile")
    chosen = profiles[data["profile"]]
    denied = frozenset(map(canonicalize_name, data.get("denied_plugins", ())))
    return Policy(
        source=document.name,
        profile=data["profile"],
        own_profile=data["profile"],
        profiles=profiles,
        layers=(_layer(chosen, document),),
        plugins={
            canonicalize_name(str(name)): _versions(document, text, "plugins", name)
            for name, text in data["plugins"].items()
            if canonicalize_name(str(name)) not in denied
        },
        denied_plugins=denied,
        locked=frozenset(data["locked"]),
        allow_baselines=data["allow_baselines"],
        dataset_types=tuple(data["dataset_types"]),
        shared_storage=tuple(data["shared_storage"]),
        base_images=tuple(data["base_images"]),
        keelway_versions=_versions(document, data["keelway_versions"], "keelway_versions"),
        kedro_versions=_versions(document, data["kedro_versions"], "kedro_versions"),
        logging_modules=tuple(data["logging_modules"]),
        scratch_environments=frozenset(data["scratch_environments"]),
        task_boundaries=data.get("task_boundaries"),
        waivers=_waivers(document, by_project=False),
        max_waiver_days=data["max_waiver_days"],
        schedules=_schedules(document),
        content=document.content,
        keys=frozenset(document.data),
        unknown_keys=tuple(document.unknown_keys),
        named_rules=_named_rules(document),
    )


def _layer(profile: Profile, document: PolicyDocument) -> Profile:
    """The profile, then what `rules` says, then what `enforce` says of today."""
    today = {name: each.severity(date.today()) for name, each in _schedules(document).items()}
    return Profile(profile.base, profile.rules | _severities(document.data) | today)


def _schedules(document: PolicyDocument) -> dict[str, Schedule]:
    schedules = {}
    for name, days in document.data.get("enforce", {}).items():
        warning, error = (days.get(k) and date.fromisoformat(days[k]) for k in Schedule._fields)
        if warning and error and error < warning:
            message = f"{name} would be an error before it is a warning. Swap the two dates."
            raise document.error(message, "enforce", name)
        schedules[name] = Schedule(warning, error)
    return schedules


def _profiles(document: PolicyDocument) -> dict[str, Profile]:
    profiles = {name: Profile(name, {}) for name in PACKAGED_PROFILES}
    pending = dict(document.data.get("profiles", {}))
    for name in pending.keys() & profiles.keys():
        message = f"'{name}' is a packaged profile. Give yours another name, and extend it."
        raise document.error(message, "profiles", name)
    while ready := [name for name, entry in pending.items() if entry["extends"] in profiles]:
        for name in ready:
            parent = profiles[pending[name]["extends"]]
            profiles[name] = Profile(parent.base, parent.rules | _severities(pending.pop(name)))
    for name, entry in sorted(pending.items(), key=lambda item: item[1]["extends"] in pending):
        message = _no_such_profile(entry["extends"], profiles)
        if entry["extends"] in pending:
            message = f"The profiles {listed(pending)} extend each other in a circle."
        raise document.error(message, "profiles", name, "extends")
    return profiles


def _no_such_profile(name: str, known: dict[str, Profile]) -> str:
    hint = did_you_mean(name, known) or f" The profiles are {listed(known)}."
    return f"There is no profile '{name}'.{hint}"


def _severities(section: dict[str, Any]) -> dict[str, Severity]:
    levels = section.get("rules", {})
    return {name: Severity[(level or "off").upper()] for name, level in levels.items()}


def _versions(document: PolicyDocument, text: str | None, *keys: str) -> SpecifierSet:
    try:
        return SpecifierSet("" if text in (None, "*") else str(text))
    except InvalidSpecifier:
        message = f'\'{text}\' is not a version range. Write one such as ">=1.2,<2", or "*".'
        raise document.error(message, *keys) from None


def _waivers(document: PolicyDocument, by_project: bool) -> tuple[Waiver, ...]:
    """But for those with a key that is not known, which may be meant to narrow them."""
    unclear = {each.keys[:2] for each in document.unknown_keys}
    return tuple(
        Waiver(
            **(entry | {"expires": date.fromisoformat(entry["expires"])}),
            position=document.locate("waivers", index),
            by_project=by_project,
        )
        for index, entry in enumerate(document.data.get("waivers", ()))
        if ("waivers", index) not in unclear
    )


def _named_rules(document: PolicyDocument) -> dict[str, Position]:
    data = document.data
    places: dict[str, tuple[str | int, ...]] = {n: ("rules", n) for n in data.get("rules", ())}
    places |= {name: ("enforce", name) for name in data.get("enforce", ())}
    places |= {name: ("locked", index) for index, name in enumerate(data.get("locked", ()))}
    places |= {w["rule"]: ("waivers", i, "rule") for i, w in enumerate(data.get("waivers", ()))}
    for profile, entry in data.get("profiles", {}).items():
        places |= {name: ("profiles", profile, "rules", name) for name in entry.get("rules", ())}
    return {str(name): document.locate(*keys) for name, keys in places.items()}
