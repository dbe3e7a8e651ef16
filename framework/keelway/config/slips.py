"""Tells a slip of the finger from another name. It is strict, because a slip stops a run."""

import re
from collections.abc import Iterable
from itertools import takewhile


def meant_by(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that differs only in case and separators, by one letter, or by two swapped."""
    return next((it for it in candidates if it != name and _is_slip(name, it)), None)


def _is_slip(typed: str, meant: str) -> bool:
    typed, meant = (re.sub(r"[-_ ]", "", name.casefold()) for name in (typed, meant))
    if typed == meant:
        return len(typed) > 1
    # `x_min` and `y_min`, or `l1` and `l2`, are two names.
    if max(len(typed), len(meant)) < 3 or re.sub(r"\d", "", typed) == re.sub(r"\d", "", meant):
        return False
    same = len([*takewhile(lambda pair: pair[0] == pair[1], zip(typed, meant, strict=False))])
    a, b = typed[same:], meant[same:]
    is_replaced = a[1:] == b[1:] and same > 0 and a[:1] + b[:1] not in ("xy", "yx")
    return is_replaced or a[1:] == b or a == b[1:] or a == b[1::-1] + b[2:]
