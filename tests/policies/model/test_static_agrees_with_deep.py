"""Reading a project and importing it give the same pipelines and the same findings."""

import random

import pytest

from keelway_policies.gate import checking
from keelway_policies.model.python.nodes import function_of
from keelway_policies.policy import load_policy
from tests.policies.gate.projects import MORE_CATALOG, REGISTRY, make_project

HEADER = """\
from functools import partial, reduce
{imports}
from shop import parts
from shop.parts import Options, fit, link, step

PREFIX = "{name}"


def create_pipeline(**options):
"""
IMPORTS = (
    "from keelway import Node, Pipeline",
    "from kedro.pipeline import node as Node, pipeline as Pipeline",
    "import kedro.pipeline as kp\nNode, Pipeline = kp.Node, kp.Pipeline",
)
PARTS = """
    from dataclasses import dataclass
    from keelway import Node

    @dataclass
    class Options:
        depth: int

    def step(*inputs, **named): ...
    def fit(table, options: Options | None): ...

    def link(source, target, **options):
        return Node(step, source, target, **options)
    """
REGISTRIES = (
    "found = find_pipelines(raise_errors=True)\n    found['__default__'] = sum(found.values())",
    "found = {{n: import_module(f'shop.pipelines.{{n}}').create_pipeline() for n in {names}}}\n"
    "    found |= {{'__default__': found['p0'] + found['p1'], 'both': found['p0'] | found['p2']}}",
)


def spelled(rng, suffix):
    forms = (
        'f"{{PREFIX}}_{0}"',
        'PREFIX + "_{0}"',
        '"%s_{0}" % PREFIX',
        '"_".join([PREFIX, "{0}"])',
    )
    return rng.choice(forms).format(suffix)


def node_lines(rng, index):
    source = rng.choice(
        ['"orders"', spelled(rng, f"d{rng.randrange(index)}")] if index else ['"raw"']
    )
    target, label = spelled(rng, f"d{index}"), spelled(rng, f"n{index}")
    options = rng.choice(["", f", name={label}", f", name={label}, tags=['a', PREFIX]"])
    return rng.choice([
        [f"nodes.append(Node(step, {source}, {target}{options}))"],
        [f"nodes += [link({source}, {target}{options})]"],
        [f"nodes.insert(0, parts.link(target={target}, source={source}{options}))"],
        [f"nodes = [*nodes, Node(fit, [{source}, 'params:rate'], [{target}]{options})]"],
        [f"nodes.append(Node(fit, dict(options='params:fit', table={source}), {target}{options}))"],
        [f"nodes.append(Node(partial(step, k=1), {source}, {{'x': {target}}}{options}))"],
        [f"nodes.extend(link({source}, {target} + e) for e in ('', '_a', '_b@csv') if e != '_a')"],
        [
            f"for count in range({rng.randint(1, 3)}):",
            f"    nodes.append(Node(step, {source}, {target} + '_x' * count))",
        ],
    ])  # fmt: skip


def ending(rng):
    return rng.choice([
        "Pipeline(nodes)",
        "sum(Pipeline([each]) for each in nodes)",
        "reduce(lambda a, b: a + b, [Pipeline(nodes[:1]), Pipeline(nodes[1:], tags='late')])",
        "Pipeline(nodes, namespace=PREFIX, inputs='raw')",
        "Pipeline(Pipeline(nodes, namespace='in'), namespace=PREFIX, inputs={'in.raw': 'orders'})",
        "Pipeline(nodes, namespace=PREFIX, prefix_datasets_with_namespace=False)",
        "Pipeline([Pipeline(nodes, namespace=f'{PREFIX}{r}', outputs={PREFIX + '_d0': PREFIX + r})"
        " for r in ('eu', 'us')])",
        "Pipeline(nodes).from_inputs('raw').tag('kept')",
        "Pipeline(nodes) - Pipeline(nodes[-1:])",
    ])  # fmt: skip


def generated_project(rng):
    names = [f"p{number}" for number in range(12)]
    files = {"src/shop/parts.py": PARTS}
    for name in names:
        lines = [line for index in range(rng.randint(2, 6)) for line in node_lines(rng, index)]
        body = "".join(f"    {line}\n" for line in ["nodes = []", *lines, f"return {ending(rng)}"])
        header = HEADER.format(imports=rng.choice(IMPORTS), name=name)
        files[f"src/shop/pipelines/{name}/__init__.py"] = header + body
    files[REGISTRY] = (
        "from importlib import import_module\nfrom kedro.framework.project import find_pipelines\n"
        f"def register_pipelines():\n    {rng.choice(REGISTRIES).format(names=names)}\n"
        "    return found\n"
    )
    keys = rng.sample(["raw", "p0_d1", '"p1{x}"', '"{space}.{name}"', '"{x}@csv"', "p3_d9"], 3)
    files[MORE_CATALOG] = "".join(f"{key}: {{type: text.TextDataset}}\n" for key in keys)
    return files


def described(project):
    return {
        name: sorted(
            (
                node.outputs, node.inputs, node.namespace or "", node._name or "",
                sorted(node.tags), function_of(node).position, function_of(node).input_types,
            )
            for node in pipeline.nodes
        )
        for name, pipeline in project.model.pipelines.registered.items()
    }  # fmt: skip


@pytest.mark.parametrize("seed", range(8))
def test_static_and_deep_agree_on_a_generated_project(tmp_path, seed):
    make_project(tmp_path, generated_project(random.Random(seed)))
    policy = load_policy(profile="strict")
    (static,) = checking.check(tmp_path, policy).projects
    (deep,) = checking.check(tmp_path, policy, deep=120).projects

    assert static.model.pipelines.unresolved == deep.model.pipelines.unresolved == {}
    assert described(static) == described(deep)
    # Only --deep looks at the plugins that are installed beside these tests.
    assert static.findings == [f for f in deep.findings if f.rule != "plugin-allowlist"]
    assert any(finding.rule == "no-memory-outputs" for finding in static.findings)
