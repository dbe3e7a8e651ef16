from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keelway.errors import InvalidValueError
from keelway.pipeline import Node, Pipeline
from keelway.pipeline.selection import combine, names_in, select


def publish(*inputs):
    return inputs


def step(name, inputs, output, **options):
    return Node(publish, inputs, output, name=name, **options)


INGEST = Pipeline(
    [
        step("clean_flights", "raw_flights", "flights@pandas", tags="daily"),
        step("clean_weather", "raw_weather", "weather"),
    ]
)
MODEL = Pipeline(
    [
        step("join", ["flights@spark", "weather"], "table", namespace="model.features"),
        step("train", ["table", "params:depth"], "fit", namespace="model", tags=["daily", "slow"]),
    ]
)
REPORT = Pipeline([Node(publish, ["fit", "raw_flights"], "page")])
ALL = INGEST + MODEL + REPORT
REGISTERED = {"__default__": ALL, "ingest": INGEST, "model": MODEL, "the report": REPORT}


def names(pipeline):
    return {node._name or "publish" for node in pipeline.nodes}


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        ("model.train", "", "train"),
        ("train", "", "train"),
        ("publish", "", "publish"),
        ("+join", "", "clean_flights clean_weather join"),
        ("join+", "", "join train publish"),
        ("1+train", "", "join train"),
        ("2+publish", "", "join train publish"),
        ("0+train", "", "train"),
        ("clean_weather+1", "", "clean_weather join"),
        ("1+train+", "", "join train publish"),
        ("@clean_weather", "", "clean_flights clean_weather join train publish"),
        ("clean_*", "", "clean_flights clean_weather"),
        ("tag:daily", "", "clean_flights train"),
        ("namespace:model", "", "join train"),
        ("namespace:model.features+1", "", "join train"),
        ("pipeline:ingest", "", "clean_flights clean_weather"),
        ("pipeline:the?report", "", "publish"),
        ("dataset:flights", "", "clean_flights"),
        ("dataset:flights@spark", "", "clean_flights"),
        ("+dataset:table", "", "clean_flights clean_weather join"),
        ("dataset:raw_flights", "", "clean_flights publish"),
        ("dataset:params:depth+", "", "train publish"),
        ("clean_weather  tag:slow", "", "clean_weather train"),
        ("tag:daily,namespace:model join", "", "train join"),
        ("clean_weather+,+train", "", "clean_weather join train"),
        ("", "tag:slow+", "clean_flights clean_weather join"),
        ("+train", "pipeline:ingest,tag:daily", "clean_weather join train"),
    ],
)
def test_selects(include, exclude, expected):
    chosen = select(ALL, REGISTERED, [include] if include else [], [exclude] if exclude else [])
    assert names(chosen) == set(expected.split())


@pytest.mark.parametrize(
    ("include", "exclude", "message"),
    [
        (["trian+"], [], "No node matches 'trian'. Did you mean 'train'"),
        (["train", "nothing_*"], [], "No node matches 'nothing_.'. The node names are"),
        (["daily"], [], "Did you mean 'tag:daily'"),
        (["model"], [], "Did you mean 'namespace:model' or 'pipeline:model'"),
        (["tags:daily"], [], "not a kind of selector. Did you mean 'tag'"),
        (["pipeline:injest"], [], "Did you mean 'pipeline:ingest'"),
        ([], ["tag:Slow"], "Did you mean 'tag:slow'"),
        (["join,train"], [], "use a space"),
        (["join, train"], [], "use a space"),
        (["join+train"], [], "Cannot read"),
        (["tag:"], [], "Cannot read"),
        ([" "], [], "is empty"),
        (["train"], ["tag:slow"], "No node is left"),
    ],
)
def test_explains_a_selection_of_nothing(include, exclude, message):
    with pytest.raises(InvalidValueError, match=message):
        select(ALL, REGISTERED, include, exclude)


def test_a_pipeline_outside_the_one_being_run_is_named():
    with pytest.raises(InvalidValueError, match="Add it with --pipelines"):
        select(INGEST, REGISTERED, ["pipeline:model"], [])


def test_a_full_name_wins_over_the_same_name_in_a_namespace():
    twice = Pipeline([step("fit", "a", "b"), step("fit", "b", "c", namespace="again")])
    assert [node.name for node in select(twice, {}, ["fit"], []).nodes] == ["fit"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("ingest+the report", "clean_flights clean_weather publish"),
        ("__default__ - ingest - model", "publish"),
        ("__default__&model+the report", "join train publish"),
        ("ingest-model", "publish"),
        ("ingest-model+model", "publish join train"),
        ("__default__-ingest-model", "clean_flights clean_weather join train"),
    ],
)
def test_combines_pipelines_and_prefers_an_exact_name(expression, expected):
    registered = REGISTERED | ({} if " - " in expression else {"ingest-model": REPORT})
    assert names(combine(expression, registered)) == set(expected.split())


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("ingest+modle", "'modle'. Did you mean 'model'"),
        ("modle-ingest", "'modle'. Did you mean 'model'"),
        ("ingest+data-sceince", "'data-sceince'. Did you mean 'data-science'"),
        ("zzz", "The registered ones are"),
        ("ingest+", "name is missing"),
        ("ingest&model", "leaves no nodes"),
        ("ingest" + "+model" * 201, "200 operators at most"),
    ],
)
def test_explains_a_bad_combination(expression, message):
    with pytest.raises(InvalidValueError, match=message):
        combine(expression, REGISTERED | {"data-science": MODEL})


@given(st.data(), st.lists(st.sets(st.integers(0, 11), max_size=3), min_size=1, max_size=12))
def test_graph_operators_agree_with_pipeline_slicing(data, parents):
    graph = Pipeline(
        step(f"n{i}", [f"d{p}" for p in above if p < i], f"d{i}") for i, above in enumerate(parents)
    )
    a, b = (data.draw(st.sampled_from(graph.nodes)).name for _ in "ab")
    assert names(select(graph, {}, [f"+{a} {b}+"], [])) == names(
        graph.to_nodes(a) + graph.from_nodes(b)
    )
    assert names(select(graph, {}, [f"+{a},{a}+"], [])) == {a}


PIECES = [*"+-&,@:*?[] 2", "tag:", "dataset:", "pipeline:", "daily", "train", "ingest", "model"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), min_size=20))
def test_any_text_gives_nodes_or_a_message(texts):
    def outcome(function, *arguments):
        try:
            return names(function(*arguments))
        except InvalidValueError:
            return "refused"

    for text in texts:
        assert outcome(select, ALL, REGISTERED, [text], [])
        imported = {name: REGISTERED[name] for name in names_in(text) if name in REGISTERED}
        assert outcome(combine, text, imported) == outcome(combine, text, REGISTERED)


@given(st.lists(st.text(max_size=12), min_size=3, max_size=3), st.sampled_from(["{}", "{}{}{}"]))
def test_text_of_any_alphabet_gives_nodes_or_a_message(texts, shape):
    for text in (shape.format(*texts), "{}+train+{}".format(*texts), "tag:[{}-{}]".format(*texts)):
        with suppress(InvalidValueError):
            assert set(select(ALL, REGISTERED, [text], []).nodes) <= set(ALL.nodes)
        with suppress(InvalidValueError):
            assert combine(text, REGISTERED).nodes


@pytest.mark.parametrize("piece", ["*a", "+", "9", "[", "a:", "@"])
def test_a_very_long_selector_ends_in_a_message(piece):
    with pytest.raises(InvalidValueError):
        select(ALL, REGISTERED, [piece * 3000 + "!"], [])
