"""Deprecated commands and flags."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from keelway_policies.deprecations.surroundings import Surroundings
from keelway_policies.deprecations.table import Kind, entries
from keelway_policies.deprecations.uses import Use
from keelway_policies.findings import Edit
from keelway_policies.model import CommandLine, SourceFile, Word

FLAGS = entries(Kind.FLAG, "run")
COLON_PARAMETERS = FLAGS["--params key:value"]
UNNAMED_NODE = entries(Kind.BEHAVIOUR)["the name of an unnamed node"]
#: A `key:` at the start of a pair. `url=s3://bucket` and `ratio=1:2` are not that.
COLON = re.compile(r"""((?:^|,)[\s"']*[A-Za-z_][\w.-]*[ \t]*):(?!//)""")
_SHORT = {"-n": "--node", "-t": "--tag", "-lv": "--load-version"}
_NODE_FLAGS = ("-n", "--node", "--nodes", "--from-nodes", "--to-nodes")


class _Option(NamedTuple):
    name: str
    word: Word
    #: The words up to the next option. The first may be the part after `=`.
    values: list[Word]


def find(
    lines: Iterable[CommandLine], source: SourceFile, surroundings: Surroundings
) -> Iterator[Use]:
    for line in lines:
        if any(map(line.starts_with, surroundings.own_commands)):
            continue
        for entry in entries(Kind.COMMAND).values():
            old = entry.old.split()
            if line.starts_with(*old):
                last = line.arguments[len(old) - 1]
                edits = _edit(source, last, entry.new.split()[-1]) if entry.new else ()
                yield Use(entry, last.position, edits, f"{line.program} {entry.old}")
        if line.starts_with("run"):
            yield from _in_run(_options(line.arguments[1:]), source)


def _options(words: Iterable[Word]) -> list[_Option]:
    found: list[_Option] = []
    for word in words:
        if word.text.startswith("-") and word.start is not None:
            name, _, value = word.text.partition("=")
            flag = Word(name, word.position, word.start, word.start + len(name))
            rest = Word(value, word.position, word.start + len(name) + 1, word.end)
            found.append(_Option(name, flag, [rest] if value else []))
        elif found:
            found[-1].values.append(word)
    return found


def _in_run(options: list[_Option], source: SourceFile) -> Iterator[Use]:
    for option in options:
        if option.name == "--params":
            yield from _colons(option, source)
        if option.name in _NODE_FLAGS and option.values and _is_call(option.values[0], source):
            yield Use(UNNAMED_NODE, option.word.position)
        entry = FLAGS.get(_SHORT.get(option.name, option.name))
        if entry is None:
            continue
        new = entry.new.partition("=")[0]
        same = [each for each in options if {each.name, _SHORT.get(each.name)} & {entry.old, new}]
        if option.name == "--async":
            yield Use(entry, option.word.position, _async(option, same, entry.new, source))
        elif len(same) == 1 and option.name not in _SHORT:
            yield Use(entry, option.word.position, _edit(source, option.word, new))
        elif len(same) > 1:
            edits = _joined(same, new, source) if entry.takes_list else ()
            old = f"{option.name}, repeated" if entry.takes_list else entry.old
            yield Use(entry, option.word.position, edits, old)


def _is_call(word: Word, source: SourceFile) -> bool:
    return word.end is not None and source.text.startswith("([", word.end)


def _colons(option: _Option, source: SourceFile) -> Iterator[Use]:
    edits = [
        source.edit(word.start + pair.end(1), word.start + pair.end(), "=")
        for index, word in enumerate(option.values)
        if word.start is not None and (not index or _follows_comma(word.start, source))
        for pair in COLON.finditer(word.text)
    ]
    if edits:
        yield Use(COLON_PARAMETERS, option.word.position, tuple(edits))


def _follows_comma(offset: int, source: SourceFile) -> bool:
    return source.text[max(0, offset - 80) : offset].rstrip().endswith(",")


def _async(option: _Option, same: list[_Option], new: str, source: SourceFile) -> tuple[Edit, ...]:
    others = [each for each in same if each.name != option.name]
    if not others:
        return _edit(source, option.word, new)
    first = others[0].values[0] if others[0].values else None
    removal = _removal(option.word, option.word, source)
    if first is None or first.start is None or not removal:
        return ()
    is_given = any("is_async" in word.text for word in others[0].values)
    added = source.edit(first.start, first.start, f"{new.partition('=')[2]},")
    return removal if is_given else (*removal, added)


def _joined(same: list[_Option], new: str, source: SourceFile) -> tuple[Edit, ...]:
    """`--tag a --tag b` as `--tags a,b`: of a repeated flag, only the last would count now."""
    values = [option.values[0] for option in same if len(option.values) == 1]
    if len(values) < len(same) or not all(re.fullmatch(r"[\w.:,@-]+", v.text) for v in values):
        return ()
    removals = [_removal(option.word, option.values[0], source) for option in same[1:]]
    joined = _edit(source, values[0], ",".join(value.text for value in values))
    return sum(removals, _edit(source, same[0].word, new) + joined) if all(removals) else ()


def _removal(first: Word, last: Word, source: SourceFile) -> tuple[Edit, ...]:
    """Takes words out of a shell command or an inline list. Nothing for any other layout."""
    if first.start is None or last.end is None:
        return ()
    text = source.text
    window = max(0, first.start - 200)
    lead = re.search(
        r"""(?:\s*\\\r?\n\s*|(?<=[^\s-])[ \t]+|,\s*(["']))\Z""", text[window : first.start]
    )
    if lead is None or (not lead[1] and re.search("[\"']", text[first.start : last.end])):
        return ()
    is_item = lead[1] is not None and text.startswith(("'", '"'), last.end)
    is_word = lead[1] is None and not text[window : window + lead.start()].endswith(",")
    if not is_item and not is_word:
        return ()
    return (source.edit(window + lead.start(), last.end + is_item, ""),)


def _edit(source: SourceFile, word: Word, text: str) -> tuple[Edit, ...]:
    if word.start is None or word.end is None:
        return ()
    return (source.edit(word.start, word.end, text),)
