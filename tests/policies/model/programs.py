"""Random Python programs, which mix what the evaluator reads with what it cannot."""

# `hidden` is a library: the evaluator knows nothing of it, and Python runs it.
START = """\
import hidden
import copy, functools, itertools
a, b, s, t, n = ["p", "q"], ["r"], "x_y", "z", 2
d = {"k": "v"}
class Box:
    shared = []
    def __init__(self, items): self.items = items
    def put(self, item): self.items.append(item)
box = Box(b)
def push(items, item="w"):
    items.append(item)
    return items
def rename(value):
    global t
    t = value
    return value
def each(items):
    for item in list(items):
        yield item
"""
GRAMMAR = {
    "text": [
        "s", "t", "'m'", "'k'", "hidden.text()", "f'<n:02d>_<t!r>'", "({text} + {text})",
        "{text}.upper()", "{text}.replace('_', {text})", "'-'.join({list})", "{list}[-1]",
        "('%s.%d' % ({text}, {number}))", "'<>:<x>'.format({text}, x={number})", "str({number})",
        "d.get({text}, {text})", "({text} if {test} else {text})", "({text} or {text})",
        "rename({text})", "{list}.pop()", "d.setdefault({text}, {text})", "max({list})",
        "next(each({list}), 'none')", "(lambda v, w={text}: v + w)({text})", "{text}[::-1]",
        "(s := {text})",
    ],
    "number": [
        "n", "1", "3", "hidden.number()", "len({list})", "({number} - 1)", "({number} % 3)",
        "{list}.count({text})", "sum(len(v) for v in {list})",
    ],
    "list": [
        "a", "b", "box.items", "Box.shared", "[{text}, {text}]", "[]", "({list} + {list})",
        "hidden.items()", "[*{list}, {text}]", "{list}[1:]", "sorted({list})", "{text}.split('_')",
        "[v + {text} for v in {list}[:3] if {test}]", "list(d)", "list(d.values())", "push({list})",
        "list(each({list}))", "copy.copy({list})", "list(reversed({list}))", "hidden.same({list})",
        "list(map(lambda v: v + t, {list}))", "list(itertools.chain({list}, {list}))",
        "functools.partial(push, item={text})({list})", "({list} if {test} else {list})",
        "[v + w for v, w in zip({list}, {list})]", "({list} or {list})", "sorted(set({list}))",
    ],
    "test": [
        "True", "False", "hidden.yes()", "hidden.no()", "{text} in {list}", "{number} > {number}",
        "not {list}", "({test} and {test})", "({test} or {test})", "{text} == {text}", "a is b",
        "{text} in d", "any(v == t for v in {list})", "isinstance({list}, list)",
    ],
    "simple": [
        "a = {list}", "b = {list}", "s = {text}", "t = {text}", "n = {number}", "a += {list}",
        "s += {text}", "a, b = b, {list}", "{list}.append({text})", "b.extend({list})", "a.sort()",
        "d[{text}] = {text}", "d.update(j={text})", "d = <**d, {text}: {text}>", "push({list})",
        "box.put({text})", "box.items = {list}", "box = Box({list})", "hidden.change({list})",
        "s, *a = {list}", "del a[0]", "a[:1] = {list}", "rename({text})", "print({list})",
        "hidden.call(lambda: push(a))", "d.pop({text}, None)", "assert {test} or True",
    ],
}  # fmt: skip
BLOCKS = [
    ["if {test}:", "else:"], ["if {test}:"], ["for t in {list}[:2]:"],
    ["for n in range(2):", "else:"],
    ["try:", "except Exception:"], ["try:", "finally:"], ["with hidden.context():"],
    ["for _ in 'ab':\n>if {test}: continue"], ["while {test}:\n>if {test}: break\n>break\nelse:"],
    ["def run():\n>global a, b, s, t, n, d, box\n>if {test}: return", "run()\nif True:"],
]  # fmt: skip


def _expanded(rng, template, depth):
    class Parts(dict):
        def __missing__(self, kind):
            options = [each for each in GRAMMAR[kind] if depth > 0 or "{" not in each]
            return _expanded(rng, rng.choice(options), depth - 1)

    return template.format_map(Parts())


def _statements(rng, depth):
    for _ in range(rng.randint(1, 3)):
        if depth and rng.random() < 0.35:
            for head in rng.choice(BLOCKS):
                yield from _expanded(rng, head.replace("\n>", "\n    "), 2).split("\n")
                yield from (f"    {line}" for line in _statements(rng, depth - 1))
        else:
            yield _expanded(rng, "{simple}", 3)


def program(rng):
    text = "\n".join(_statements(rng, 2)).replace(" > ", " GREATER ")
    text = text.replace("<", "{").replace(">", "}").replace(" GREATER ", " > ")
    return f"{START}{text}\nitems, shared = box.items, Box.shared\n"
