"""What every benchmark shares: environments for peers, taking turns, and the table of results.

A benchmark is a module `bench_<name>.py` beside this one, with a function `measure(bench)` that
yields a `Row` for each figure.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.services.programs import TOOLS

KEDRO = ("kedro==1.7.0", "kedro-datasets[pandas-csvdataset,pandas-parquetdataset,matplotlib]")
QUIET = {"KEDRO_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "AWS_EC2_METADATA_DISABLED": "true"}
# Without compiled bytecode, start-up is mostly compiling.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# A process's peak memory starts at its parent's, so commands are started from a small one.
METER = """
import os, sys, time
started = time.perf_counter()
one_stream = [(os.POSIX_SPAWN_DUP2, 1, 2)]
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=one_stream)
_, ending, usage = os.wait4(pid, 0)
seconds = time.perf_counter() - started
cpu, status = usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(ending)
print(seconds, cpu, usage.ru_maxrss, status, file=sys.stderr)
"""


class Row(NamedTuple):
    """`ours` and `theirs` are costs, in `unit`."""

    work: str
    ours: float
    peer: str
    theirs: float
    unit: str = "s"
    # How many times less ours must cost.
    at_least: float | None = None
    # How many times more ours may cost.
    at_most: float | None = None

    def __str__(self):
        ratio, target = f"{self.theirs / self.ours:.1f}x less", ""
        if self.at_most or self.ours > self.theirs:
            ratio = f"{self.ours / self.theirs:.2f} of it"
        if self.at_least:
            is_met = self.theirs / self.ours >= self.at_least
            target = f"{self.at_least:g}x less: {'met' if is_met else '**missed**'}"
        if self.at_most:
            is_met = self.ours / self.theirs <= self.at_most
            target = f"at most {self.at_most:g}: {'met' if is_met else '**missed**'}"
        ours, theirs = (f"{float(f'{x:.3g}'):g} {self.unit}" for x in (self.ours, self.theirs))
        return f"| {self.work} | {ours} | {self.peer}: {theirs} | {ratio} | {target} |"


class Cost(NamedTuple):
    seconds: float
    peak_mib: float
    output: str
    cpu_seconds: float


class Bench:
    """With `quick`, a benchmark should use small sizes: it then only shows that it works."""

    def __init__(self, folder, *, quick):
        self.folder = Path(folder)
        self.quick = quick
        self.python = Path(sys.executable)
        self.keelway = self.python.with_name("keelway")

    def peer(self, name, *requirements):
        """The `bin` folder of an environment of the peer's own, with compiled bytecode."""
        home = TOOLS / "benchmarks" / name
        if not (home / "ready").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
            install = [home / "bin/python", "-m", "pip", "install", "-q"]
            if uv := shutil.which("uv"):
                install = [uv, "pip", "install", "-q", "--compile-bytecode", "-p", home]
            subprocess.run([*install, *requirements], check=True)
            (home / "ready").touch()
        return home / "bin"

    @property
    def kedro(self):
        return self.peer("kedro", *KEDRO, "kedro[server]==1.7.0", "pandera")

    def kedro_project(self, name):
        """An empty project, as `kedro new` makes it."""
        answers = ("--tools", "none", "--example", "n", "--telemetry", "no")
        self.run(self.kedro / "kedro", "new", "--name", name, *answers)
        return self.folder / name

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def run(self, *command, cwd=None, env=None, status=0):
        """The wall time and peak memory of one command."""
        done = subprocess.run(
            [sys.executable, "-IS", "-c", METER, *map(str, command)],
            cwd=cwd or self.folder,
            env={**os.environ, **QUIET, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=True,
        )
        seconds, cpu_seconds, peak_kib, ending = map(float, done.stderr.split())
        assert ending == status, done.stdout[-3000:]
        return Cost(seconds, peak_kib / 1024, done.stdout, cpu_seconds)

    def in_turns(self, *contenders, rounds=5):
        """Call each in turn, again and again, and keep the least cost that each returned."""
        results = [[each() for each in contenders] for _ in range(1 if self.quick else rounds)]
        return [min(column) for column in zip(*results, strict=True)]
