"""Seeded pipelines with namespaces, formats and tags: their order, slices, sums and runs."""

import random
from functools import partial

from kedro.io import DataCatalog, MemoryDataset
from kedro.pipeline import Node, Pipeline
from kedro.runner import SequentialRunner
from observing import observe, report


def one(*args, **kwargs):
    return f"one{args}{sorted(kwargs.items())}"


def two(*args, **kwargs):
    return one(*args, **kwargs), len(args)


def keyed(*args, **kwargs):
    return {"key": one(*args, **kwargs)}


def nothing(*args, **kwargs):
    return None


def make_nodes(rng):
    available, nodes = ["raw", "other", "params:rate", "params:model.depth", "parameters"], []
    for index in range(rng.randint(1, 12)):
        inputs = rng.sample(available, rng.randint(1, 3))
        shape = rng.choice([inputs, inputs[0], {f"a{at}": name for at, name in enumerate(inputs)}])
        func, outputs, made = rng.choice(
            [
                (one, f"d{index}", [f"d{index}"]),
                (one, f"d{index}@spark", [f"d{index}@pandas"]),
                (two, [f"d{index}", f"e{index}"], [f"d{index}", f"e{index}"]),
                (keyed, {"key": f"d{index}"}, [f"d{index}"]),
                (nothing, None, []),
            ]
        )
        name = rng.choice([None, f"n{rng.randint(0, 99)}_{index}"]) if outputs else f"end{index}"
        tags = rng.sample(["a", "b", "c"], rng.randint(0, 2))
        nodes.append(Node(func, shape, outputs, name=name, tags=tags))
        available += made
    rng.shuffle(nodes)
    return nodes


def make_pipeline(rng):
    nodes = make_nodes(rng)
    result = Pipeline(nodes)
    for namespace in rng.sample(["x", "y", "y.z"], rng.randint(0, 2)):
        inner = rng.choice([result, Pipeline(nodes)])
        free = sorted(name for name in inner.inputs() if not name.startswith("param"))
        result += Pipeline(
            inner,
            namespace=namespace,
            inputs={name: rng.choice([name, "shared"]) for name in free if rng.random() < 0.5},
            tags=rng.choice([None, "d"]),
        )
    return result


def shape_of(pipeline):
    return [
        [(node.name, node.inputs, node.outputs, node.tags) for node in layer]
        for layer in pipeline.grouped_nodes
    ]


def facts(pipeline):
    return {
        "shape": shape_of(pipeline),
        "nodes": [(str(node), repr(node), node.short_name) for node in pipeline.nodes],
        "prefixes": [node.namespace_prefixes for node in pipeline.nodes if node.namespace],
        "datasets": [pipeline.inputs(), pipeline.outputs(), pipeline.datasets()],
        "all": [pipeline.all_inputs(), pipeline.all_outputs()],
        "needs": {node.name: parents for node, parents in pipeline.node_dependencies.items()},
        "describe": [pipeline.describe(), pipeline.describe(names_only=False), repr(pipeline)],
    }


def groups(pipeline, by):
    return {
        group.name: (group.type, group.nodes, set(group.dependencies))
        for group in pipeline.group_nodes_by(by)
    }


def make_filters(rng, pipeline):
    names = sorted(node.name for node in pipeline.nodes)
    pools = {
        "tags": ["a", "b", "c", "d"],
        "from_nodes": names,
        "to_nodes": names,
        "node_names": [*names, "unknown"],
        "from_inputs": sorted(pipeline.all_inputs() | {"d0"}),
        "to_outputs": sorted(pipeline.all_outputs() | {"d0"}),
        "node_namespaces": ["x", "y"],
    }
    chosen = rng.sample(sorted(pools), rng.randint(1, 2))
    return {key: rng.sample(pools[key], rng.randint(1, min(2, len(pools[key])))) for key in chosen}


def sliced(pipeline, filters):
    return shape_of(pipeline.filter(**filters))


def combined(pipeline):
    left, right = pipeline.only_nodes_with_tags("a"), pipeline.only_nodes_with_tags("b", "d")
    return [shape_of(item) for item in (left + right, left - right, left & right, left | right)]


def run(pipeline):
    given = pipeline.inputs() | {name for name in pipeline.all_inputs() if "@" in name}
    catalog = DataCatalog({name: MemoryDataset(name) for name in given})
    return {name: data.load() for name, data in SequentialRunner().run(pipeline, catalog).items()}


def build(seed):
    return make_pipeline(random.Random(seed))


for seed in range(120):
    if "raises" in observe(f"{seed}: facts", lambda seed=seed: facts(build(seed))):
        continue
    built, rng = build(seed), random.Random(seed)
    for action in (combined, run):
        observe(f"{seed}: {action.__name__}", partial(action, built))
    for by in (None, "namespace"):
        observe(f"{seed}: grouped by {by}", partial(groups, built, by))
    for attempt in range(5):
        filters = make_filters(rng, built)
        observe(f"{seed}.{attempt}: {filters}", partial(sliced, built, filters))
report()
