"""Tells a slip of the finger from another name. It is strict, because a slip stops a run."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile

_SHORTEST_COMPARED = 4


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


def one_slip_apart(names: Collection[str], entries: Collection[str]) -> Iterator[tuple[str, str]]:
    """Pairs that differ by one letter, or by two swapped. Linear, unlike comparing all pairs."""
    index = {variant: name for name in names for variant in _with_one_left_out(name)}
    for entry in sorted(entries) if index else ():
        for name in {index[variant] for variant in _with_one_left_out(entry) if variant in index}:
            # Digits and lone letters tell siblings apart, as in `X_train` and `y_train`.
            if len({re.sub(r"\d|(?<![^\W_])[^\W_](?![^\W_])", "", it) for it in (name, entry)}) > 1:
                yield name, entry


def _with_one_left_out(name: str) -> list[str]:
    name = name.casefold()
    places = range(len(name) + 1) if len(name) >= _SHORTEST_COMPARED else ()
    return [name[:place] + name[place + 1 :] for place in places]
