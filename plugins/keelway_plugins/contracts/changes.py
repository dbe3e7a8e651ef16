"""Compares two versions of a contract.

A change breaks readers if the new version allows data that the old one ruled out. It affects
writers if the new version rules out data that the old one allowed. What cannot be told does both.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from keelway_plugins.contracts.promises import WHOLE, Bound, Contract, Promises, is_above, is_below

_MOST_VALUES_SHOWN = 8


class Change(NamedTuple):
    field: str
    description: str
    breaks_readers: bool
    affects_writers: bool


Difference = tuple[str, bool, bool]


def changes_between(old: Contract, new: Contract) -> list[Change]:
    if old.kind != new.kind:
        return [Change(WHOLE, f"was for {old.kind} and is for {new.kind}", True, True)]
    changes = []
    for name in {**old.fields, **new.fields}:
        parent = name[:-2] if name.endswith("[]") else name.rpartition(".")[0]
        parent = parent if old.kind == "pydantic" else WHOLE
        # A field that comes or goes takes those inside it along.
        if parent in old.fields and parent in new.fields:
            changes += [Change(name, *it) for it in _field_changes(name, parent, old, new)]
    for key in sorted(map(sorted, old.unique ^ new.unique)):
        was, now = (any(it <= set(key) for it in version.unique) for version in (old, new))
        if was != now:
            changes.append(Change(", ".join(key), _became("unique", now), was, now))
    return sorted(changes, key=lambda change: not change.breaks_readers)


def _field_changes(name: str, parent: str, old: Contract, new: Contract) -> Iterator[Difference]:
    if name not in new.fields:
        yield "is removed", True, new.fields[parent].closed
    elif name not in old.fields:
        is_refused = old.fields[parent].closed
        note = ", and the old version refuses any addition" if is_refused else ""
        yield f"is added{note}", is_refused, new.fields[name].required
    else:
        yield from _differences(old.fields[name], new.fields[name])


def _differences(old: Promises, new: Promises) -> Iterator[Difference]:
    if old.type != new.type:
        yield f"was {old.type} and is {new.type}", old.type != "any", new.type != "any"
    for quality, was, now in (
        ("required", old.required, new.required),
        ("free of nulls", not old.nullable, not new.nullable),
        ("closed to additions", old.closed, new.closed),
    ):
        if was != now:
            yield _became(quality, now), was, now
    yield from _value_differences(old, new)
    for measure in ("value", "length"):
        lowest = old.lowest.get(measure), new.lowest.get(measure)
        highest = old.highest.get(measure), new.highest.get(measure)
        yield from _bound_difference(f"{measure} >", *lowest, is_above)
        yield from _bound_difference(f"{measure} <", *highest, is_below)
    dropped = {name for name, _ in old.others - new.others}
    gained = {name for name, _ in new.others - old.others}
    for name in sorted(dropped | gained):
        verb = "drops" if name not in gained else "changes" if name in dropped else "gains"
        yield f"{verb} {name}", name in dropped, name in gained


def _value_differences(old: Promises, new: Promises) -> Iterator[Difference]:
    if old.allowed is not None and new.allowed is None:
        yield f"is no longer limited to {_some(old.allowed)}", True, False
    elif old.allowed is None and new.allowed is not None:
        yield f"is now limited to {_some(new.allowed)}", False, True
    admitted, barred = old.forbidden - new.forbidden, new.forbidden - old.forbidden
    if old.allowed is not None and new.allowed is not None:
        was, now = old.allowed - old.forbidden, new.allowed - new.forbidden
        admitted, barred = now - was, was - now
    if admitted:
        yield f"may now be {_some(admitted)}", True, False
    if barred:
        yield f"may no longer be {_some(barred)}", False, True


def _bound_difference(
    rule: str, old: Bound | None, new: Bound | None, is_tighter: Callable[[Bound, Bound], bool]
) -> Iterator[Difference]:
    def shown(bound: Bound) -> str:
        return f"{rule}{'=' if bound.inclusive else ''} {bound.value}"

    if old and new and old != new:
        try:
            looser, tighter = is_tighter(old, new), is_tighter(new, old)
        except TypeError:
            looser = tighter = True
        yield f"had {shown(old)} and has {shown(new)}", looser, tighter
    elif old and not new:
        yield f"drops {shown(old)}", True, False
    elif new and not old:
        yield f"gains {shown(new)}", False, True


def _became(quality: str, now: bool) -> str:
    return f"is now {quality}" if now else f"is no longer {quality}"


def _some(values: frozenset[str]) -> str:
    more = len(values) - _MOST_VALUES_SHOWN
    return ", ".join(sorted(values)[:_MOST_VALUES_SHOWN]) + (f" and {more} more" * (more > 0))
