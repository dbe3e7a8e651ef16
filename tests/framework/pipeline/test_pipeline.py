import pytest

from keelway import DataCatalog, KeelwayError, Node, Pipeline, SequentialRunner, node


def same(x):
    return x


def join(a, b):
    return a + b


def names(pipeline):
    return [each.name for each in pipeline.nodes]


@pytest.fixture
def diamond():
    return Pipeline(
        [
            node(join, ["l", "r"], "out", name="join", tags="late"),
            node(same, "mid", "r", name="right", tags=["late", "side"]),
            node(same, "mid", "l", name="left", tags="side"),
            node(same, "raw", "mid", name="clean"),
        ]
    )


@pytest.mark.parametrize(
    ("func", "inputs", "outputs", "expected"),
    [
        (lambda: 1, None, "o", {"o": 1}),
        (lambda a, b: (b, a), ["x", "y"], ["o", "p"], {"o": "Y", "p": "X"}),
        (lambda a, b: {"k": a + b}, {"b": "x", "a": "y"}, {"k": "o"}, {"o": "YX"}),
        (lambda *a: [a], ["x", "x"], ["o"], {"o": ("X", "X")}),
        (lambda a: None, "x", None, {}),
    ],
)
def test_every_form_of_inputs_and_outputs(func, inputs, outputs, expected):
    made = Node(func, inputs, outputs)
    assert made.run({name: name.upper() for name in made.inputs}) == expected


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: node(join, "a", "b"), "do not fit the function join"),
        (lambda: node(same, "a@x", "a@y"), "reads and writes 'a'"),
        (lambda: node(same, "a", "b", name="two words"), "cannot be a node's name"),
        (lambda: node(same, "a", ["b", "c"]).run({"a": 1}), "list or tuple of 2"),
        (lambda: Pipeline([node(same, "a", "c"), node(same, "b", "c")]), "'c' is produced more"),
        (lambda: Pipeline([node(same, "a", "b"), node(same, "b", "a")]), "wait for each other"),
        (lambda: Pipeline([node(same, "a", "b")]) + Pipeline([node(same, "b", "a")]), "wait for"),
        (lambda: Pipeline([node(same, "a", "b@x"), node(same, "b", "c")]), "with and without"),
        (lambda: Pipeline([node(same, "raw", "b")], inputs="rwa"), "Cannot remap 'rwa'"),
        (lambda: Pipeline([node(same, "a", "b", name="clean")]).only_nodes("claen"), "'clean'"),
    ],
)
def test_a_mistake_names_its_cause(build, cause):
    with pytest.raises(KeelwayError, match=cause):
        build()


def test_nodes_are_ordered_by_their_data(diamond):
    assert [[each.name for each in layer] for layer in diamond.grouped_nodes] == [
        ["clean"], ["left", "right"], ["join"],
    ]  # fmt: skip
    assert (diamond.inputs(), diamond.outputs()) == ({"raw"}, {"out"})


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"tags": ["side"]}, ["left", "right"]),
        ({"from_nodes": ["left"]}, ["left", "join"]),
        ({"to_nodes": ["left"]}, ["clean", "left"]),
        ({"node_names": ["join", "clean"]}, ["clean", "join"]),
        ({"from_inputs": ["r"]}, ["join"]),
        ({"to_outputs": ["r"]}, ["clean", "right"]),
        ({"tags": ["late"], "to_outputs": ["r"]}, ["right"]),
    ],
)
def test_filters(diamond, filters, expected):
    assert names(diamond.filter(**filters)) == expected


def test_arithmetic(diamond):
    side, late = diamond.only_nodes_with_tags("side"), diamond.only_nodes_with_tags("late")
    assert (
        names(side + late)
        == names(side | late)
        == names(sum([side, late]))
        == ["left", "right", "join"]
    )
    assert (names(side - late), names(side & late)) == (["left"], ["right"])


def test_nested_namespaces_prefix_all_that_is_not_remapped():
    base = Pipeline(
        [node(lambda *a: a, ["raw", "params:p", "params:q"], "out", name="fit", confirms="raw")]
    )
    inner = Pipeline(base, namespace="b", inputs={"raw": "shared"}, parameters="q")
    outer = Pipeline([inner, node(same, "x", "y", name="own")], namespace="a", inputs="shared")
    fit = outer.only_nodes("a.b.fit").nodes[0]
    assert fit.inputs == ["shared", "params:a.b.p", "params:a.q"]
    assert (fit.outputs, fit.confirms) == (["a.b.out"], ["shared"])
    assert names(outer.filter(node_namespaces=["a", "a.b"])) == ["a.b.fit", "a.own"]


def test_a_transcoded_dataset_orders_its_nodes():
    pipeline = Pipeline(
        [node(same, "t@spark", "out", name="a"), node(same, "in", "t@pandas", name="b")]
    )
    assert (names(pipeline), pipeline.inputs()) == (["b", "a"], {"in"})


def test_groups_know_which_groups_they_wait_for(diamond):
    report = Pipeline([node(same, "out", "page", name="draw")], namespace="report", inputs="out")
    groups = {group.name: group for group in (diamond + report).group_nodes_by("namespace")}
    assert (groups["report"].nodes, groups["report"].dependencies) == (["report.draw"], ["join"])


def test_a_chain_far_deeper_than_the_recursion_limit_runs():
    chain = Pipeline([node(lambda x: x + 1, f"d{n}", f"d{n + 1}") for n in range(20_000)])
    result = SequentialRunner().run(chain.to_outputs("d20000"), DataCatalog({"d0": 0}))
    assert result["d20000"].load() == 20_000
