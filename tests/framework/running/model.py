"""Draws a project, puts it through edits, failures, kills, resumes and overlapping runs, and
compares what it stores with what a clean run would, which is worked out here without Keelway."""

import random
import shutil
import time
from collections import Counter
from dataclasses import dataclass, field
from zlib import crc32

from keelway_plugins.datasets.partitions import IncrementalDataset
from keelway_plugins.datasets.text import TextDataset

HEAD = """
import os
import time
from zlib import crc32

from drawn import helpers

ROOT = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


def trouble(name):
    if os.path.exists(f"{ROOT}/flags/fail {name}"):
        raise ValueError(f"{name} went wrong")
    if os.path.exists(f"{ROOT}/flags/die {name}"):
        os.rmdir(f"{ROOT}/flags/die {name}")
        # A worker ends by itself once the process that leads its run has gone.
        os.kill(int(os.environ.get("LEADER") or os.getpid()), 9)
        time.sleep(60)
    if os.path.exists(f"{ROOT}/flags/pause {name}"):
        os.rename(f"{ROOT}/flags/pause {name}", f"{ROOT}/flags/paused {name}")
        while os.path.exists(f"{ROOT}/flags/paused {name}"):
            time.sleep(0.005)


def mix(*parts):
    return f"{crc32(repr(parts).encode())}\\n"
"""
SETTINGS = """
import os

from keelway import hook_impl

from drawn.nodes import trouble


class Troubles:
    @hook_impl
    def before_pipeline_run(self):
        os.environ.update(LEADER=str(os.getpid()))

    @hook_impl
    def after_dataset_saved(self, dataset_name):
        trouble(f"saved {dataset_name}")


HOOKS = (Troubles(),)
"""
ENTRIES = {
    "file": "",
    "versioned": ", versioned: true",
    "append": ", fs_args: {open_args_save: {mode: a}}",
}


@dataclass
class Step:
    name: str
    inputs: list
    outputs: dict
    uses_helper: bool
    reads_file: bool
    confirms: bool = False
    code: int = 0


@dataclass
class State:
    raw: dict = field(default_factory=lambda: {"raw0": "0", "raw1": "0", "side": "0"})
    params: dict = field(default_factory=lambda: {"p0": 0, "p1": 0})
    helper: int = 0
    comments: int = 0


class Model:
    def __init__(self, seed, root, forking, runners):
        self.draw, self.root, self.forking = random.Random(seed), root, forking
        self.runners, self.state, self.counts = runners, State(), Counter()
        self.has_inbox, self.has_hooks = self.draw.random() < 0.4, self.draw.random() < 0.5
        self.steps = self._draw_steps()
        self.kinds = {name: kind for step in self.steps for name, kind in step.outputs.items()}
        for folder in ("flags", "data/inbox", "src/drawn", "conf/base"):
            (root / folder).mkdir(parents=True)
        self._arrivals = iter(self.draw.sample(range(100), 100))
        self._arrive()
        self._write()

    def _draw_steps(self):
        draw, steps, readable = self.draw, [], ["raw0", "raw1"]
        for number in range(draw.randint(3, 7)):
            inputs = draw.sample(readable[-4:], draw.randint(1, 2))
            inputs += draw.sample(["params:p0", "params:p1"], draw.randint(0, 1))
            kinds = draw.choices(["memory", *ENTRIES], [4, 4, 1, 2], k=draw.randint(1, 2))
            outputs = {f"d{number}{'ab'[at]}": kind for at, kind in enumerate(kinds)}
            steps.append(
                Step(f"n{number}", inputs, outputs, draw.random() < 0.3, draw.random() < 0.2)
            )
            readable += [name for name, kind in outputs.items() if kind != "append"]
        if self.has_inbox:
            reader = draw.choice(steps)
            reader.inputs.append("inbox")
            followers = [it for it in steps if not reader.outputs.keys().isdisjoint(it.inputs)]
            draw.choice([reader, *followers]).confirms = True
        return steps

    def _write(self):
        state, nodes, code = self.state, [], "# A comment.\n" * self.state.comments + HEAD
        for step in self.steps:
            parts = [str(step.code), "*inputs"] + ["helpers.weight()"] * step.uses_helper
            parts += ['open(f"{ROOT}/data/side.txt").read()'] * step.reads_file
            made = ", ".join(f"mix({name!r}, {', '.join(parts)})" for name in step.outputs)
            code += (
                f"\n\ndef {step.name}(*inputs):\n    trouble({step.name!r})\n    return [{made}]\n"
            )
            wiring = f"{step.inputs}, {list(step.outputs)}, confirms={['inbox'] * step.confirms}"
            nodes.append(f"Node(nodes.{step.name}, {wiring}, name={step.name!r})")
        entries = dict.fromkeys(("raw0", "raw1"), "file") | self.kinds
        catalog = [
            f"{name}: {{type: text.TextDataset, filepath: data/{name}.txt{ENTRIES[kind]}}}"
            for name, kind in entries.items()
            if kind != "memory"
        ]
        inbox = "{type: partitions.IncrementalDataset, path: data/inbox, dataset: text.TextDataset}"
        files = {
            "pyproject.toml": '[tool.keelway]\npackage_name = "drawn"\n',
            "src/drawn/__init__.py": "",
            "src/drawn/__pycache__": "",
            "src/drawn/settings.py": SETTINGS * self.has_hooks + 'DISCARDED_OUTPUTS = "ignore"',
            "src/drawn/helpers.py": f"def weight():\n    return {state.helper}\n",
            "src/drawn/nodes.py": code,
            "src/drawn/pipeline_registry.py": "from keelway import Node, Pipeline\n"
            "from drawn import nodes\n\ndef register_pipelines():\n"
            f"    return {{'__default__': Pipeline([{', '.join(nodes)}])}}\n",
            "conf/base/catalog.yml": "\n".join([*catalog, f"inbox: {inbox}"]),
            "conf/base/parameters.yml": repr(state.params),
            **{f"data/{name}.txt": text for name, text in state.raw.items()},
        }
        for name, text in files.items():
            if not (self.root / name).exists() or (self.root / name).read_text() != text:
                (self.root / name).write_text(text)

    def _arrive(self):
        (self.root / f"data/inbox/{next(self._arrivals):02}").write_text("a file")

    def edit(self, *, may_delete):
        """Returns whether a node might now give something else."""
        draw, state = self.draw, self.state
        kind = draw.choice(["code", "helper", "parameter", "data", "comment", "arrival", "loss"])
        if kind == "code":
            draw.choice(self.steps).code = draw.randrange(3)
        elif kind == "helper":
            state.helper = draw.randrange(3)
        elif kind == "parameter":
            state.params[draw.choice(list(state.params))] = draw.randrange(3)
        elif kind == "data":
            state.raw[draw.choice(list(state.raw))] = str(draw.randrange(3))
        elif kind == "comment":
            state.comments += 1
        elif kind == "arrival":
            self._arrive()
        elif (name := draw.choice(list(self.kinds))) and (
            may_delete or self.kinds[name] != "append"
        ):
            path = self.root / f"data/{name}.txt"
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        self._write()
        return kind not in ("comment", "arrival", "loss")

    def clean_run(self, batch, params=None):
        values = self.state.raw | {"inbox": dict.fromkeys(sorted(batch), "a file")}
        values |= {f"params:{key}": it for key, it in (params or self.state.params).items()}
        for step in self.steps:
            parts = [step.code, *map(values.get, step.inputs)]
            parts += [self.state.helper] * step.uses_helper + [values["side"]] * step.reads_file
            values |= {name: f"{crc32(repr((name, *parts)).encode())}\n" for name in step.outputs}
        return {name: values[name] for name, kind in self.kinds.items() if kind != "memory"}

    def stored(self):
        found = {}
        for name in self.clean_run(()):
            path = self.root / f"data/{name}.txt"
            path = max(path.glob("*/*.txt"), default=path / "none") if path.is_dir() else path
            # Through the dataset, which leaves out what a killed append had not finished.
            found[name] = TextDataset(filepath=path).load() if path.exists() else ""
        return found

    def unread(self):
        return set(
            IncrementalDataset(path=self.root / "data/inbox", dataset="text.TextDataset").load()
        )

    def is_as_after_clean_run(self, before, batch, unread, *, may_skip):
        now = self.stored()
        for name, value in self.clean_run(batch).items():
            is_append = self.kinds[name] == "append"
            is_skipped = may_skip and now[name] == before[name] and before[name].endswith(value)
            if now[name] != before[name] * is_append + value and not is_skipped:
                return False
        return not self.has_inbox or self.unread() == unread - batch

    def _command(self, *flags):
        return "run", *flags, *self.draw.choice(self.runners)

    def run(self):
        flags = self.draw.choice([[], ["--stale-only"], ["--stale-only"]])
        before, unread = self.stored(), self.unread()
        result = self.forking(*self._command(*flags), cwd=self.root)
        assert self.is_as_after_clean_run(before, unread, unread, may_skip=flags), result.output
        self.counts["runs"] += 1

    def _flag(self, how):
        places = [step.name for step in self.steps]
        places += [f"saved {name}" for name in self.kinds if self.has_hooks]
        flag = self.root / f"flags/{how} {self.draw.choice(places)}"
        flag.mkdir()
        return flag

    def fail_and_resume(self):
        flags = self.draw.choice([[], [], ["--keep-going"], ["--stale-only"]])
        before, unread, arrived = self.stored(), self.unread(), set()
        command, batches, may_refuse = self._command(*flags), [unread], False
        for how in [*self.draw.choices(["fail", "die"], k=self.draw.randint(1, 2)), None]:
            flag = how and self._flag(how)
            result = self.forking(*command, cwd=self.root, status=None)
            was_killed = how == "die" and not flag.exists()
            shutil.rmtree(flag or self.root / "nothing", ignore_errors=True)
            if result.returncode == 0:
                break
            if not was_killed and "went wrong" not in result.output:
                appends = [name for name, kind in self.kinds.items() if kind == "append"]
                assert may_refuse, result.output
                assert any(
                    f"append{it} to '{name}'" in result.output
                    for name in appends
                    for it in ("ed", "ing")
                ), result.output
                self.counts["refusals"] += 1
                return
            may_refuse |= was_killed
            present = set((self.root / "data/inbox").iterdir())
            for _ in range(self.draw.choice([0, 0, 1, 2])):
                may_refuse |= self.edit(may_delete=False)
            arrived |= {path.name for path in set((self.root / "data/inbox").iterdir()) - present}
            batches.append(unread | arrived)
            command = self._command("--resume")
            self.counts["kills" if was_killed else "failures"] += 1
        may_skip = "--stale-only" in flags
        assert any(
            self.is_as_after_clean_run(before, batch, unread | arrived, may_skip=may_skip)
            for batch in batches
        ), result.output

    def overlap(self):
        if self.has_inbox:
            return
        before, flag = self.stored(), self.root / f"flags/pause {self.draw.choice(self.steps).name}"
        flag.mkdir()
        first = self.forking.start(*self._command(), cwd=self.root)
        while flag.exists():
            assert not self.forking.has_ended(first), first.read_text()
            time.sleep(0.003)
        other = "--params", "p0=7,p1=7", "--run-id", f"other{self.counts['overlaps']}"
        second = self.forking(*self._command(*other), cwd=self.root, status=None)
        shutil.rmtree(str(flag).replace("pause ", "paused "))
        for result in (self.forking.result(first), second):
            assert result.returncode == 0 or "saved over" in result.output, result.output
            assert "Something outside" not in result.output, result.output
            self.counts["stopped by the other run"] += result.returncode
        right = self.clean_run(()), self.clean_run((), {"p0": 7, "p1": 7})
        for name, text in self.stored().items():
            new = text.removeprefix(before[name])
            assert set(new.splitlines(keepends=True)) <= {it[name] for it in right}, name
        self.counts["overlaps"] += 1

    def live(self, events):
        for _ in range(events):
            for _ in range(self.draw.choice([0, 1, 1, 2])):
                self.edit(may_delete=True)
            self.draw.choices([self.run, self.fail_and_resume, self.overlap], [4, 4, 1])[0]()
        return self.counts
