"""Seeded sequences of library calls, with good and bad arguments, all in one process.

A sequence makes its subjects, and then calls them in a random order. Each `<word>` in a call is
replaced by one of that word's choices in `random_calls.yml`.
"""

import os
import random
import re
from functools import partial
from pathlib import Path

import call_subjects
import yaml
from observing import observe, report

GRAMMAR = yaml.load(Path(__file__).with_suffix(".yml").read_text(), yaml.BaseLoader)
SEQUENCES = int(os.environ.get("SEQUENCES", "100"))
CALLS = 10


class Writer:
    """Writes one sequence, with at most one bad argument. Of two, either might be found first."""

    def __init__(self, seed):
        self.dice, self.is_spoilt = random.Random(seed), False

    def choose(self, text):
        """One of the lines. Those after a line of `--` are the bad arguments."""
        good, _, bad = text.partition("\n--\n")
        is_bad = bool(bad) and not self.is_spoilt and self.dice.random() < 0.08
        self.is_spoilt |= is_bad
        return self.fill(self.dice.choice((bad if is_bad else good).splitlines()))

    def fill(self, line):
        return re.sub(r"<(\w+)>", lambda match: self.choose(GRAMMAR["words"][match[1]]), line)


def call(line, scope):
    return exec(line, scope) if re.match(r"(del |[\w.\[\]\"]+ = )", line) else eval(line, scope)


start = Path.cwd()
for subject, steps in GRAMMAR["subjects"].items():
    for seed in range(SEQUENCES):
        writer, scope = Writer(f"{subject} {seed}"), dict(vars(call_subjects))
        (start / subject / str(seed)).mkdir(parents=True)
        os.chdir(start / subject / str(seed))
        making = [writer.fill(line) for line in steps["make"].splitlines()]
        lines = making + [writer.choose(steps["call"]) for _ in range(CALLS)]
        for step, line in enumerate(lines):
            outcome = observe(f"{subject} {seed}.{step}: {line}", partial(call, line, scope))
            if "raises" in outcome and step < len(making):
                break
os.chdir(start)
report()
