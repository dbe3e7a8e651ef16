"""Dataset factories: catalog keys such as `"{name}_raw"` that stand for many datasets."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from keelway.errors import DatasetError, did_you_mean, listed

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
# In an entry, doubled braces stand for plain ones.
_IN_ENTRY = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
# A repeated placeholder needs backtracking, whose cost grows with this power of a name's length.
_MOST_PLACEHOLDERS_WITH_REPEATS = 4


def is_pattern(pattern: str) -> bool:
    return "{" in pattern


class Pattern:
    """Matches without regard to case; each placeholder takes as little as it can, but something."""

    def __init__(self, text: str) -> None:
        self.text = text
        parts = _PLACEHOLDER.split(text)
        literals, self.placeholders = parts[::2], parts[1::2]
        if not all(self.placeholders) or any("{" in part or "}" in part for part in literals):
            raise DatasetError(
                f"The factory pattern '{text}' has an empty or unmatched brace. "
                "Write each placeholder as {name}."
            )
        self.specificity = sum(map(len, literals))
        self._literals = [_fold(literal) for literal in literals]
        self._repeats = len(set(self.placeholders)) < len(self.placeholders)
        if self._repeats and len(self.placeholders) > _MOST_PLACEHOLDERS_WITH_REPEATS:
            raise DatasetError(
                f"The factory pattern '{text}' repeats a placeholder, so it can have at most "
                f"{_MOST_PLACEHOLDERS_WITH_REPEATS} in all. Split it into simpler patterns."
            )

    def match(self, name: str) -> dict[str, str] | None:
        """The value of each placeholder, or None if the name does not fit."""
        folded = _fold(name)
        first, *inner, last = self._literals
        if not folded.startswith(first) or not folded.endswith(last):
            return None
        start, end = len(first), len(name) - len(last)
        values = []
        for literal in inner:
            found = folded.find(literal, start + 1, end)
            if found < 0:
                return None
            values.append(name[start:found])
            start = found + len(literal)
        if start >= end:
            return None
        if self._repeats:
            return self._match_repeats(name)
        return dict(zip(self.placeholders, [*values, name[start:end]], strict=True))

    def _match_repeats(self, name: str) -> dict[str, str] | None:
        groups: list[str] = []
        regex = re.escape(self._literals[0])
        for placeholder, literal in zip(self.placeholders, self._literals[1:], strict=True):
            if placeholder in groups:
                regex += f"(?:\\{groups.index(placeholder) + 1})"
            else:
                groups.append(placeholder)
                regex += "(.+?)"
            regex += re.escape(literal)
        match = re.fullmatch(regex, name, re.IGNORECASE | re.DOTALL)
        return dict(zip(groups, match.groups(), strict=True)) if match else None

    def check_entry(self, entry: Any) -> None:
        """Refuse an entry that uses a placeholder which the pattern does not have."""
        for used in _placeholders_in(entry):
            if used not in self.placeholders:
                raise DatasetError(
                    f"The factory '{self.text}' uses {{{used}}}, which is not in its name."
                    f"{did_you_mean(used, self.placeholders)}"
                )


def rank(keys: Iterable[str]) -> list[Pattern]:
    """Patterns in the order they are tried: most fixed text, most placeholders, then by name."""
    patterns = sorted(
        map(Pattern, keys), key=lambda p: (-p.specificity, -len(p.placeholders), p.text)
    )
    catch_alls = [pattern.text for pattern in patterns if not pattern.specificity]
    if len(catch_alls) > 1:
        raise DatasetError(f"{listed(catch_alls)} each match every dataset. Keep one of them.")
    return patterns


def fill(entry: Any, values: dict[str, str]) -> Any:
    """A copy of a factory's entry with its placeholders filled in."""
    if isinstance(entry, dict):
        return {key: fill(item, values) for key, item in entry.items()}
    if isinstance(entry, list | tuple):
        return type(entry)(fill(item, values) for item in entry)
    if isinstance(entry, str):
        filled = {"{{": "{", "}}": "}"} | {f"{{{name}}}": text for name, text in values.items()}
        return _IN_ENTRY.sub(lambda match: filled.get(match[0], match[0]), entry)
    return entry


def _placeholders_in(entry: Any) -> Iterator[str]:
    if isinstance(entry, dict | list | tuple):
        for item in entry.values() if isinstance(entry, dict) else entry:
            yield from _placeholders_in(item)
    elif isinstance(entry, str):
        yield from filter(None, _IN_ENTRY.findall(entry))


def _fold(text: str) -> str:
    # "İ" is the one letter that grows when lowered, which would shift every later position.
    return text.replace("İ", "i").lower()
