"""As `model`, for nodes with `each`: keys arrive, change, fail and go."""

import random
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from zlib import crc32

from tests.framework.running.model import HEAD, SETTINGS

WHOLE = """

def whole(data):
    if not isinstance(data, dict):
        return data
    return {key: part() if callable(part) else part for key, part in sorted(data.items())}
"""
PARTS = "type: partitions.PartitionedDataset, dataset: text.TextDataset, filename_suffix: .txt"


@dataclass
class Step:
    name: str
    # each, gather or split
    kind: str
    by_key: list
    whole: list
    # Whether each is stored.
    outputs: dict
    code: int = 0


def mix(*parts):
    return f"{crc32(repr(parts).encode())}\n"


class KeyModel:
    def __init__(self, seed, root, forking, runners):
        self.draw, self.root, self.forking = random.Random(seed), root, forking
        self.runners, self.counts = runners, Counter()
        self.raw, self.param = {"k1": "0", "k2": "0", "k3": "0"}, 0
        self.steps = self._draw_steps()
        self.keyed = {name for it in self.steps if it.kind != "gather" for name in it.outputs}
        self.kept = [name for it in self.steps for name, kept in it.outputs.items() if kept]
        for folder in ("flags", "data/raw", "src/drawn", "conf/base"):
            (root / folder).mkdir(parents=True)
        self._write()

    def _draw_steps(self):
        draw, steps, keyed, plain = self.draw, [], ["raw"], ["params:p"]
        for number in range(draw.randint(2, 6)):
            kind = draw.choices(["each", "gather", "split"], [6, 2 * bool(steps), 1])[0]
            taken = draw.sample(keyed[-3:], min(draw.choice([1, 1, 2]), len(keyed)))
            others = [it for it in plain + keyed[-2:] if it not in taken]
            whole = draw.sample(others, draw.choice([0, 0, 1]))
            names = [f"d{number}{it}" for it in draw.choice(["a", "a", "ab"])]
            outputs = {name: draw.random() < 0.55 for name in names}
            by_key, whole = (taken, whole) if kind == "each" else ([], taken + whole)
            steps.append(Step(f"n{number}", kind, by_key, whole, outputs))
            (plain if kind == "gather" else keyed).extend(outputs)
        steps[-1].outputs = dict.fromkeys(steps[-1].outputs, True)
        return steps

    def _function(self, step):
        if step.kind == "each":
            head, call = "key, *inputs", f"f'{step.name} {{key}}'"
            made = "mix({!r}, {}, key, *map(whole, inputs))"
        elif step.kind == "gather":
            head, call, made = "*inputs", repr(step.name), "mix({!r}, {}, *map(whole, inputs))"
        else:
            head, call = "parts, *inputs", repr(step.name)
            made = "{{k: mix({!r}, {}, v, *map(whole, inputs)) for k, v in whole(parts).items()}}"
        results = ", ".join(made.format(name, step.code) for name in step.outputs)
        return f"\n\ndef {step.name}({head}):\n    trouble({call})\n    return [{results}]\n"

    def _write(self):
        nodes = [
            f"Node(nodes.{it.name}, {['partition:key'] * bool(it.by_key) + it.by_key + it.whole}, "
            f"{list(it.outputs)}, name={it.name!r}, each={it.by_key})"
            for it in self.steps
        ]
        split = {name for it in self.steps if it.kind == "split" for name in it.outputs}
        catalog = [f"raw: {{{PARTS}, path: data/raw}}"] + [
            f"{name}: {{{PARTS}, path: data/{name}, "
            f"{'overwrite: true' if name in split else 'gone_keys: drop'}}}"
            if name in self.keyed
            else f"{name}: {{type: text.TextDataset, filepath: data/{name}.txt}}"
            for name in self.kept
        ]
        code = HEAD + WHOLE + "".join(map(self._function, self.steps))
        files = {
            "pyproject.toml": '[tool.keelway]\npackage_name = "drawn"\n',
            "src/drawn/__init__.py": "",
            "src/drawn/__pycache__": "",
            "src/drawn/settings.py": SETTINGS + 'DISCARDED_OUTPUTS = "ignore"',
            "src/drawn/helpers.py": "",
            "src/drawn/nodes.py": code,
            "src/drawn/pipeline_registry.py": "from keelway import Node, Pipeline\n"
            "from drawn import nodes\n\ndef register_pipelines():\n"
            f"    return {{'__default__': Pipeline([{', '.join(nodes)}])}}\n",
            "conf/base/catalog.yml": "\n".join(catalog),
            "conf/base/parameters.yml": f"p: {self.param}",
            **{f"data/raw/{key}.txt": text for key, text in self.raw.items()},
        }
        for name, text in files.items():
            if not (self.root / name).exists() or (self.root / name).read_text() != text:
                (self.root / name).write_text(text)

    def edit(self):
        draw = self.draw
        kind = draw.choice(["code", "parameter", "late", "corrected", "corrected", "gone", "loss"])
        key = draw.choice(list(self.raw))
        if kind == "code":
            draw.choice(self.steps).code = draw.randrange(3)
        elif kind == "parameter":
            self.param = draw.randrange(3)
        elif kind == "late":
            self.raw[f"k{draw.randrange(7)}"] = "0"
        elif kind == "corrected":
            self.raw[key] = str(draw.randrange(3))
        elif kind == "gone" and len(self.raw) > 1:
            del self.raw[key]
            (self.root / f"data/raw/{key}.txt").unlink()
        elif kind == "loss":
            name = draw.choice(self.kept)
            path = f"{name}/{key}.txt" if name in self.keyed else f"{name}.txt"
            (self.root / "data" / path).unlink(missing_ok=True)
        self.counts[kind] += 1
        self._write()

    def clean_run(self):
        values = {"raw": dict(sorted(self.raw.items())), "params:p": self.param}
        for step in self.steps:
            whole = [values[name] for name in step.whole]
            for name in step.outputs:
                start = name, step.code
                if step.kind == "each":
                    values[name] = {
                        key: mix(*start, key, *(values[it][key] for it in step.by_key), *whole)
                        for key in values["raw"]
                    }
                elif step.kind == "gather":
                    values[name] = mix(*start, *whole)
                else:
                    values[name] = {k: mix(*start, v, *whole[1:]) for k, v in whole[0].items()}
        return {name: values[name] for name in self.kept}

    def stored(self):
        return {
            name: {it.stem: it.read_text() for it in (self.root / "data" / name).glob("k*.txt")}
            if name in self.keyed
            else (self.root / f"data/{name}.txt").read_text()
            for name in self.kept
        }

    def _run(self, *flags, status=0):
        """The result, and the calls that the run made."""
        runner = self.draw.choice(self.runners)
        result = self.forking("run", *flags, *runner, cwd=self.root, status=status)
        self.counts["runs"] += 1
        return result, re.findall(r"Running (\S+)", result.output)

    def run(self):
        result, calls = self._run(*self.draw.choice([[], ["--stale-only"], ["--stale-only"]]))
        assert self.stored() == self.clean_run(), result.output
        assert len(calls) == len(set(calls)), result.output

    def run_twice(self):
        self.run()
        result, calls = self._run("--stale-only")
        assert calls == [], result.output

    def fail_and_resume(self):
        flags = self.draw.choice([[], ["--keep-going"], ["--stale-only", "--keep-going"]])
        for how in [*self.draw.choices(["fail", "die"], k=self.draw.randint(1, 2)), None]:
            step, key = self.draw.choice(self.steps), self.draw.choice(list(self.raw))
            places = [f"{step.name} {key}" if step.by_key else step.name] * 3
            place = self.draw.choice([*places, f"saved {self.draw.choice(self.kept)}"])
            (flag := self.root / f"flags/{how} {place}").mkdir()
            result, _ = self._run(*flags, status=None)
            was_killed = how == "die" and not flag.exists()
            shutil.rmtree(flag, ignore_errors=True)
            if result.returncode == 0:
                break
            assert was_killed or "went wrong" in result.output, result.output
            self.counts["kills" if was_killed else "failures"] += 1
            for _ in range(self.draw.choice([0, 0, 1, 2])):
                self.edit()
            flags = ["--resume"]
        assert self.stored() == self.clean_run(), result.output

    def live(self, events):
        for _ in range(events):
            for _ in range(self.draw.choice([0, 1, 1, 2])):
                self.edit()
            self.draw.choices([self.run, self.run_twice, self.fail_and_resume], [2, 2, 3])[0]()
        return self.counts
