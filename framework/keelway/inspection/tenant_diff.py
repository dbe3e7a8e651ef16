"""What a tenant's own settings change in the project's config."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from keelway.config import ConfigError, OmegaConfigLoader
from keelway.config.overlay import new_keys
from keelway.errors import SessionError, nearest
from keelway.masking import MASK, mask_values
from keelway.session.options import SessionOptions

ABSENT = "(not set)"
# Kinds that are read beside those of the loader's own patterns.
_OTHER_KINDS = {
    "hooks": ["hooks.yml"],
    "retries": ["retries.yml"],
    "spark": ["spark*", "spark*/**"],
    "deploy": ["deploy.*"],
}
Keys = tuple[str, ...]


class Change(NamedTuple):
    kind: str
    key: str
    projects: Any
    tenants: Any


class Difference(NamedTuple):
    changes: list[Change]
    # A sentence for each setting that looks like a mistake.
    problems: list[str]


def difference(options: SessionOptions) -> Difference:
    """Both sides have the tenant's `${tenant:…}`, so those alone make no change."""
    assert options.tenant
    plain = replace(options.tenant, params={}, conf_overlay=None, conf_source=None)
    theirs, ours = options.config_loader(), options._replace(tenant=plain).config_loader()
    if not isinstance(theirs, OmegaConfigLoader):
        raise SessionError(
            f"{type(theirs).__name__} cannot be compared: it is no OmegaConfigLoader."
        )
    kinds, found = _OTHER_KINDS | theirs.config_patterns, Difference([], [])
    used = {name for it in options.project.pipelines().values() for name in it.inputs()}
    used |= {name for it in options.project.pipelines().values() for name in it.all_outputs()}
    for kind, patterns in sorted(kinds.items()):
        (before, lacking), (after, faults) = (
            _resolved(it, kind, patterns) for it in (ours, theirs)
        )
        found.problems.extend(fault for key, fault in faults.items() if key not in lacking)
        for keys, *values in _changes(before, after, ()):
            found.changes.append(Change(kind, ".".join(keys), *_masked(kind, keys, values)))
        known = before | dict.fromkeys(lacking)
        for keys, siblings in new_keys(after, known):
            if not _may_be_new(kind, keys, used, theirs):
                found.problems.append(_unknown(kind, keys, siblings, theirs))
    if theirs.overlay:
        every = [pattern for patterns in kinds.values() for pattern in patterns]
        for path in theirs.overlay.unread_files(theirs.environments(), every):
            found.problems.append(f"{path} is not read. Name it as the file that it changes.")
    return found


def _resolved(
    loader: OmegaConfigLoader, kind: str, patterns: Sequence[str]
) -> tuple[dict[Any, Any], dict[Any, str]]:
    """Each top-level key's value, and why the others have none here."""
    config, values, faults = loader.lazy(kind, patterns), {}, {}
    for key in config:
        try:
            values[key] = config[key]
        except ConfigError as error:
            faults[key] = str(error)
    return values, faults


def _changes(before: Any, after: Any, keys: Keys) -> Iterator[tuple[Keys, Any, Any]]:
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in {**before, **after}:
            yield from _changes(before.get(key, ABSENT), after.get(key, ABSENT), (*keys, str(key)))
    elif repr(before) != repr(after):
        yield keys, before, after


def _masked(kind: str, keys: Keys, values: list[Any]) -> Iterator[Any]:
    for value in values:
        hidden = MASK if kind == "credentials" else mask_values({keys[-1]: value})[keys[-1]]
        yield value if value is ABSENT else hidden


def _may_be_new(kind: str, keys: Keys, used: set[str], loader: OmegaConfigLoader) -> bool:
    """Whether something asks for it by name, or it is an argument that its reader checks."""
    name = ".".join(keys)
    if kind == "parameters":
        asked = {it.removeprefix("params:") for it in used if it.startswith("params:")}
        is_asked = any(f"{it}.".startswith(f"{name}.") for it in asked | loader.references)
        return is_asked and "." not in keys[-1]
    if kind == "catalog":
        return len(keys) > 1 or name in used or "{" in name
    return kind != "globals"


def _unknown(kind: str, keys: Keys, siblings: list[str], loader: OmegaConfigLoader) -> str:
    position = loader.locate(kind, *keys) or "The tenant's params"
    hint = "Correct it, or give it a value in the project's config."
    if "." in keys[-1] and keys[-1].partition(".")[0] in siblings:
        hint = "A dot does not nest a key here. Put each part on a line of its own."
    elif meant := nearest(keys[-1], siblings):
        hint = f"Did you mean '{'.'.join([*keys[:-1], meant])}'?"
    return f"{position}: the project has no '{'.'.join(keys)}' in its {kind}. {hint}"
