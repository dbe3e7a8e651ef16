"""Keys as people read them: in stretches, with the gaps in a series of dates."""

import re
from collections.abc import Collection, Mapping
from datetime import date, timedelta
from itertools import groupby, pairwise
from math import gcd

from keelway.planning.key_states import KeyState
from keelway.runner.partitions.choice import date_in, natural_order

_MONTH = re.compile(r"(?<!\d)(\d{4})\D+(0?[1-9]|1[0-2])(?!\d)")


def gaps(keys: Collection[str]) -> dict[str, list[str]]:
    """By the key that they follow, the days, weeks or months for which there is none."""
    by_day = {_day_of(key): key for key in sorted(keys, key=natural_order)}
    days = sorted(day for day in by_day if day)
    if len(days) < 2 or None in by_day:
        return {}
    is_monthly = all(day.day == 1 for day in days)
    is_weekly = gcd(*((day - days[0]).days for day in days)) % 7 == 0 and len(days) > 2
    found = {}
    for before, after in pairwise(days):
        between = [before + timedelta(it) for it in range(1, (after - before).days)]
        if is_monthly:
            found[by_day[before]] = [f"{day:%Y-%m}" for day in between if day.day == 1]
        else:
            found[by_day[before]] = list(map(str, between[6::7] if is_weekly else between))
    return {key: missing for key, missing in found.items() if missing}


def _day_of(key: str) -> date | None:
    month = _MONTH.search(key)
    return date_in(key) or (date(int(month[1]) or 1, int(month[2]), 1) if month else None)


def stretches(states: Mapping[str, KeyState]) -> list[tuple[str, int, KeyState]]:
    """Neighbours that stand alike, as `first..last` with their number."""
    missing, every = gaps(states), []
    for key in sorted(states, key=natural_order):
        every.append((key, states[key]))
        every += [(day, KeyState("gap", "there is no such key")) for day in missing.get(key, ())]
    found = []
    for state, pairs in groupby(every, lambda pair: pair[1]):
        keys = [key for key, _ in pairs]
        found.append(("..".join(dict.fromkeys([keys[0], keys[-1]])), len(keys), state))
    return found
