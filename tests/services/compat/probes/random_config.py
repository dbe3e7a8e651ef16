"""Seeded config trees: environments, merging, globals, runtime parameters and interpolation."""

import json
import random
from functools import partial
from pathlib import Path

import yaml
from kedro.config import OmegaConfigLoader
from observing import observe, report

SCALARS = [1, 0.5, "text", "é", True, None, "2026-01-03", "1e-3", "", [1, {"a": 2}], []]
REFERENCES = [
    "${globals:bucket}",
    "s3://${globals:bucket}/${globals:nested.year}",
    "${globals:nested}",
    "${globals:absent, 7}",
    "${runtime_params:day, latest}",
    "${runtime_params:absent, ${globals:bucket}}",
    "${_shared}",
    "${_shared.sep}!",
    "${add:1,2}",
    "${oc.select:absent,fallback}",
    "\\${kept}",
]
FAULTS = ["${absent}", "${globals:absent}", "${runtime_params:absent}", "${oc.env:HOME}"]


def make_value(rng, depth=0):
    if depth < 2 and rng.random() < (0.4 if depth else 1):
        return {key: make_value(rng, depth + 1) for key in rng.sample("pqrs", rng.randint(1, 3))}
    return rng.choice(rng.choice([SCALARS, REFERENCES]))


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(data) if path.suffix == ".json" else yaml.safe_dump(data, allow_unicode=True)
    path.write_text(text, encoding="utf-8")


def make_tree(rng, root):
    for env in ("base", "local", "prod"):
        if env == "base" or rng.random() < 0.5:
            write(root / env / "globals.yml", {"bucket": env, "nested": {"year": len(env)}})
        for kind in ("catalog", "parameters"):
            names = [f"{kind}.yml", f"{kind}_a.yaml", f"{kind}/b.yml", f"deep/{kind}_c.json"]
            keys = rng.sample("abcdefgh", 8)
            for at, name in enumerate(rng.sample(names, rng.randint(1, 3))):
                data = {keys.pop(): make_value(rng) for _ in range(rng.randint(1, 2))}
                write(root / env / name, data | ({} if at else {"_shared": {"sep": env}}))

    write(root / "local/credentials.yml", {"db": {"home": "${oc.env:HOME}"}})
    write(root / "base/credentials.yml", {"db": {"user": "${oc.env:ABSENT,nobody}"}})
    if rng.random() < 0.2:
        write(root / "base/parameters_faulty.yml", {"faulty": rng.choice(FAULTS)})


def load(root, options, kind):
    environments = {"base_env": "base", "default_run_env": "local"}
    resolvers = {"add": lambda *numbers: sum(numbers)}
    return OmegaConfigLoader(root, **environments, **options, custom_resolvers=resolvers)[kind]


for seed in range(70):
    rng, root = random.Random(seed), Path(f"conf{seed}")
    make_tree(rng, root)
    options = {
        "env": rng.choice([None, "prod", "base"]),
        "runtime_params": rng.choice([None, {"day": "monday"}]),
        "merge_strategy": rng.choice([None, {"parameters": "soft"}, {"catalog": "soft"}]),
    }
    for kind in ("catalog", "parameters", "globals", "credentials"):
        observe(f"{seed}: {kind} with {options}", partial(load, root, options, kind))
report()
