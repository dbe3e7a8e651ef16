"""Seeded dataset factories: which one a name gets, and how it is filled in."""

import random
from functools import partial

from kedro.io import DataCatalog
from observing import observe, report

PIECES = ["_", ".", "raw", "Raw", "#csv", "a", "-", "@pandas", "1"]


def make_pattern(rng):
    placeholders = rng.sample(["name", "layer", "kind"], rng.randint(1, 3))
    literals = [rng.choice([*PIECES, "", ""]) for _ in range(len(placeholders) + 1)]
    key = literals[0] + "".join(
        f"{{{name}}}{text}" for name, text in zip(placeholders, literals[1:], strict=True)
    )
    filled = {name: [f"<{{{name}}}>", 1, None] for name in placeholders}
    return key, {"type": "MemoryDataset", "metadata": {"pattern": len(key), **filled}}


def resolve(config, name):
    catalog = DataCatalog.from_config(config)
    resolver = catalog.config_resolver
    return [
        resolver.match_dataset_pattern(name),
        resolver.match_user_catch_all_pattern(name),
        name in catalog,
        getattr(catalog.get(name), "metadata", None),
    ]


def ranked(config):
    return DataCatalog.from_config(config).config_resolver.list_patterns()


for seed in range(150):
    rng = random.Random(seed)
    config = dict(make_pattern(rng) for _ in range(rng.randint(1, 6)))
    config["raw_a"] = {"type": "MemoryDataset", "metadata": {"explicit": True}}
    observe(f"{seed}: {list(config)}", partial(ranked, config))
    for attempt in range(8):
        name = "".join(rng.choices(PIECES, k=rng.randint(1, 6)))
        observe(f"{seed}.{attempt}: {name} in {list(config)}", partial(resolve, config, name))
report()
