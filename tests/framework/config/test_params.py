import pytest
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf

from keelway import KeelwayError
from keelway.config.params import parse_params, split_outside_brackets
from keelway.config.unread_params import check_runtime_params


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sizes=[1,2],tag=a", {"sizes": [1, 2], "tag": "a"}),
        ("m.a=1, m.b=1e-3", {"m": {"a": 1, "b": 0.001}}),
        ("m={a: 1, b: [x, 'y,]']}", {"m": {"a": 1, "b": ["x", "y,]"]}}),
        ("who='Lee, Sam',note=it's", {"who": "Lee, Sam", "note": "it's"}),
        ("url=https://x/y?a=b,day=2026-01-03", {"url": "https://x/y?a=b", "day": "2026-01-03"}),
        ("colour=#fff,glob=*.csv,note=a: b", {"colour": "#fff", "glob": "*.csv", "note": "a: b"}),
        ("a=,b=null,c=true,d='007',e=-", {"a": None, "b": None, "c": True, "d": "007", "e": "-"}),
    ],
)
def test_values_are_read_as_in_a_file(text, expected):
    assert parse_params(text) == expected


IN_THE_FILE = """
    store: "0001"
    version: "1.9"
    country: DE
    at: "09:00"
    note: none so far
    stores: ["0001"]
    linked: ${version}
    model: {rate: 0.5, month: 3, shuffle: true, features: sqrt, tag: a}
    """


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("store=0123", "0123"),
        ("store=123", "123"),
        ("version=1.10", "1.10"),
        ("country=NO", "NO"),
        ("country=no", "no"),
        ("at=12:30", "12:30"),
        ("note=one\ntwo", "one\ntwo"),
        ("note='one,\ntwo'", "one,\ntwo"),
        ("note=null", None),
        ("stores=[0123,1.10]", ["0123", "1.10"]),
        ("linked=2.0", "2.0"),
        ("model.tag=1e3", "1e3"),
        ("model.rate=0.10", 0.1),
        ("model.month=08", 8),
        ("model.shuffle=NO", False),
        ("model.features=0.5", 0.5),
        ("new=0123", "0123"),
        ("new=5", 5),
    ],
)
def test_a_value_takes_the_type_of_the_one_that_it_replaces(parameters, text, expected):
    found = parameters(IN_THE_FILE, runtime_params=parse_params(text))
    for key in text.partition("=")[0].split("."):
        found = found[key]
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model.shuffle=flase", "true or false"),
        ("model.shuffle=n", "true or false"),
        ("stores.0=a", "whole list"),
    ],
)
def test_a_value_that_cannot_mean_what_was_typed_stops(parameters, text, cause):
    with pytest.raises(KeelwayError, match=cause):
        parameters(IN_THE_FILE, runtime_params=parse_params(text))


def test_a_loader_shows_a_plain_dict_and_follows_changes_to_it(loader):
    config = loader({"base/parameters.yml": "v: a"}, runtime_params=parse_params("v=1.10"))
    assert OmegaConf.merge({}, config.runtime_params) == {"v": 1.1}
    config.runtime_params["v"] = 2
    assert config["parameters"] == {"v": 2}


def test_a_value_from_python_keeps_its_own_type(parameters):
    assert parameters(IN_THE_FILE, runtime_params={"version": 2})["version"] == 2


def test_a_leading_zero_over_a_number_stops_where_it_could_be_octal(parameters):
    with pytest.raises(KeelwayError, match="'mode' is a number"):
        parameters("mode: 420", runtime_params=parse_params("mode=0644"))


@pytest.mark.parametrize(
    "written",
    ["v${runtime_params:v}.csv", "v${runtime_params:v, 1.0}.csv", "v${_v}.csv", "v${v}.csv"],
)
def test_a_value_in_a_path_is_as_typed_and_is_never_the_word_none(parameters, written):
    content = f"_v: ${{runtime_params:v}}\nout: {written}"
    assert parameters(content, runtime_params=parse_params("v=1.10"))["out"] == "v1.10.csv"
    assert parameters(content, runtime_params=parse_params("v=''"))["out"] == "v.csv"
    with pytest.raises(KeelwayError, match="'v' has no value"):
        parameters(content, runtime_params=parse_params("v="))


def check(loader, text, *inputs):
    files = {
        "base/parameters.yml": "day: x\nmodel: {depth: 3, x_min: 0, min_leaf: 1}\nb: ${c}",
        "base/catalog.yml": "a: {filepath: '${runtime_params:region,eu}.csv'}",
        "base/globals.yml": "bucket: one",
    }
    config = loader(files, runtime_params=parse_params(text, "c=1"))
    config["catalog"]
    check_runtime_params(config, ["params:day", *inputs])


@pytest.mark.parametrize(
    ("text", "inputs", "cause"),
    [
        ("dya=x", [], "Did you mean 'day'"),
        ("dya=x", ["parameters"], "Did you mean 'day'"),
        ("Day=x", [], "Did you mean 'day'"),
        ("regoin=us", [], "Did you mean 'region'"),
        ("model.dpeth=9", ["params:model"], "Did you mean 'model.depth'"),
        ("modle.depth=9", ["params:model"], "Did you mean 'model'"),
        ("depth=9", ["params:model"], "Did you mean 'model.depth'"),
        ("bucket=two", [], "globals.yml:1: .*does not replace this global"),
    ],
)
def test_a_parameter_that_was_meant_for_another_stops(loader, text, inputs, cause):
    with pytest.raises(KeelwayError, match=cause):
        check(loader, text, *inputs)


@pytest.mark.parametrize(
    "text", ["day=y", "region=us", "days=3", "model.y_min=1", "model.max_leaf=2", "model.depth2=1"]
)
def test_a_parameter_that_something_can_read_passes(loader, caplog, text):
    check(loader, text, "params:model", "params:days")
    assert not caplog.records


@pytest.mark.parametrize("text", ["a:1", "a=1,hunter2", "=1", "a..b=1", "a=[hunter2"])
def test_a_mistake_is_refused_without_repeating_the_value(text):
    with pytest.raises(KeelwayError, match="--params") as raised:
        parse_params(text)
    assert "hunter2" not in str(raised.value)


def test_a_node_name_is_not_split_inside_brackets():
    assert split_outside_brackets("join([a,b]) -> [c], d") == ["join([a,b]) -> [c]", "d"]


@given(st.text("ab.=,[]{}'\": #-&*!0\n\\\udc80é", max_size=30))
def test_any_text_gives_parameters_or_a_clear_error(text):
    try:
        outcome = parse_params(f"a={text}")
    except KeelwayError as error:
        outcome = str(error)
    assert "a" in outcome if isinstance(outcome, dict) else outcome.startswith("--params")
