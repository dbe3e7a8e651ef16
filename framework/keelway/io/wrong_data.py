"""Tells when a dataset was given another kind of data than it saves."""

import re
from typing import get_args

_PLAIN = (tuple, list, dict, set, str, bytes, int, float, bool)
_TAKEN = re.compile(r"\b(DataFrame|LazyFrame|Table|Figure|str)\b")
_TABLES = re.compile(r"\b(pandas|polars|spark|ibis|sql|delta)\b")


def misfit(dataset: type, data: object) -> str | None:
    """For a save that has failed: what it was given and what it takes, if those plainly differ."""
    if type(data) not in _PLAIN:
        return None
    bases = getattr(dataset, "__orig_bases__", ())
    declared = next((str(get_args(base)[0]) for base in bases if get_args(base)), "")
    takes = list(dict.fromkeys(_TAKEN.findall(declared)))
    takes = takes or (["DataFrame"] if _TABLES.search(dataset.__module__) else [])
    given = type(data).__name__
    if not takes or given in takes or f"{given}[" in declared or "Mapping" in declared:
        return None
    fix = "Have the node return one."
    if isinstance(data, tuple):
        given += f" of {len(data)} ({', '.join(type(it).__name__ for it in data[:5])})"
        fix = "Return one value from the node, or give the node a list of outputs, one for each."
    return f"it was given a {given}, and it takes a {' or a '.join(takes)}. {fix}"
