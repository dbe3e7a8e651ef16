"""The evaluator gives Python's result or says that it cannot tell. It never crashes or hangs."""

import ast
import contextlib
import random
import sys
import types

import pytest

from keelway_policies.model.python.evaluator.machine import Machine
from keelway_policies.model.python.evaluator.values import Scope, Unknown, Unresolved
from keelway_policies.model.repository.files import Files
from tests.policies.model.programs import program

NAMES = ("a", "b", "s", "t", "n", "d", "items", "shared")
HIDDEN = types.SimpleNamespace(
    text=lambda: "h", number=lambda: 5, items=lambda: ["i", "j"], yes=lambda: True,
    no=lambda: False, same=lambda value: list(value), change=lambda items: items.append("c"),
    call=lambda function: function(), context=contextlib.nullcontext,
)  # fmt: skip
ODD_VALUES = (
    "None", "...", "-1", "10**30", "1e308", "b'x'", "''", "[]", "{}", "{1}", "()", "Box", "push",
    "box", "hidden", "range(10**18)", "copy", "str", "sum", "(lambda: 0)", "[[a]]", "'%(a)s{0[0]}'",
    "Node", "Pipeline", "Pipeline([Node(len, 'i', 'o')])", "Node(len, 'i', 'o')", "1j", "iter(a)",
)  # fmt: skip
BOMBS = {
    "endless loop": "while True: pass",
    "growing list": "x = [1]\nfor i in x: x.append(i)",
    "doubling text": "x = 'ab'\nwhile True: x += x",
    "doubling f-string": "x = 'ab'\nwhile True: x = f'{x}{x}'",
    "doubling list": "x = [1]\nwhile True: x = [*x, *x]",
    "doubling by extend": "x = [1]\nwhile True: x.extend(x)",
    "shared tuples": "y = (1,)\nfor _ in range(99): y = (y, y)\nx = {y: 1}",
    "repeat": "x = 'a' * 10**12",
    "power": "x = 9**9**9",
    "squaring": "x = 3\nfor _ in range(99): x *= x",
    "shift": "x = 1 << 10**12",
    "range": "x = list(range(10**15))",
    "format width": "x = f'{1:9999999999}'",
    "percent width": "x = '%*d' % (10**10, 1)",
    "padding": "x = 'a'.zfill(10**12)",
    "replace": "x = 'aa'\nfor _ in range(9): x = x.replace('a', x)",
    "product": "import itertools\nx = list(itertools.product(range(99), repeat=99))",
    "recursion": "def f(): return f()\nx = f()",
    "forking recursion": "def f(n): return n and f(n - 1) + f(n - 1)\nx = f(30)",
    "list in itself": "y = []\ny.append(y)\nx = str(y)",
    "nested namespaces": "from keelway import Node, Pipeline\nx = Pipeline([Node(len, 'i', 'o')])\n"
    "while True: x = Pipeline(x, namespace='a') + Pipeline(x, namespace='b')",
}


def evaluated(root, source, steps=50_000):
    (root / "case.py").write_text(source)
    machine = Machine(Files(root, root), ".", "case", steps)
    return machine, machine.load("case")


def known_values(root, source):
    machine, module = evaluated(root, source)
    values = {}
    for name in NAMES if isinstance(module, Scope) else ():
        with contextlib.suppress(Unresolved):
            values[name] = machine.plain(module.names[name])
    return values


@pytest.mark.parametrize("seeds", [range(200), range(200, 400)])
def test_whatever_it_claims_to_know_is_what_python_computes(tmp_path, monkeypatch, seeds):
    monkeypatch.setitem(sys.modules, "hidden", HIDDEN)
    compared = 0
    for seed in seeds:
        source, real = program(random.Random(seed)), {}
        known = known_values(tmp_path, source)
        try:
            exec(source, real)
        except (SyntaxError, LookupError, ValueError, TypeError):
            continue
        assert known == {name: real[name] for name in known}, source
        compared += len(known)
    assert compared > 3 * len(seeds)


class _Scrambler(ast.NodeTransformer):
    def __init__(self, rng):
        self._rng = rng

    def generic_visit(self, node):
        is_value = isinstance(node, ast.Name | ast.Constant | ast.List)
        if is_value and not isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            is_replaced = self._rng.random() < 0.15
            return ast.parse(self._rng.choice(ODD_VALUES)).body[0].value if is_replaced else node
        return node if isinstance(node, ast.JoinedStr) else super().generic_visit(node)


def scrambled(seed):
    rng = random.Random(seed)
    tree = _Scrambler(rng).visit(ast.parse(program(rng)))
    return f"from keelway import Node, Pipeline\n{ast.unparse(tree)}"


def test_values_of_the_wrong_kind_give_a_result_or_a_reason(tmp_path):
    for seed in range(200):
        _, module = evaluated(tmp_path, scrambled(seed))
        assert isinstance(module, Scope) or module.reason, scrambled(seed)


@pytest.mark.parametrize("bomb", BOMBS)
def test_code_that_would_never_end_or_fill_the_memory_is_given_up(tmp_path, bomb):
    _, module = evaluated(tmp_path, BOMBS[bomb], steps=20_000)
    assert isinstance(module if isinstance(module, Unknown) else module.names["x"], Unknown)
