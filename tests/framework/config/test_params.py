import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keelway import KeelwayError
from keelway.config.params import parse_params, split_outside_brackets
from keelway.errors import KeelwayWarning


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


def test_a_leading_zero_gets_a_warning():
    with pytest.warns(KeelwayWarning, match="--params id: 007 is read as the number 7. Quote"):
        assert parse_params("id=007") == {"id": 7}


@pytest.mark.parametrize("text", ["a:1", "a=1,hunter2", "=1", "a..b=1", "a=[hunter2"])
def test_a_mistake_is_refused_without_repeating_the_value(text):
    with pytest.raises(KeelwayError, match="--params") as raised:
        parse_params(text)
    assert "hunter2" not in str(raised.value)


def test_a_node_name_is_not_split_inside_brackets():
    assert split_outside_brackets("join([a,b]) -> [c], d") == ["join([a,b]) -> [c]", "d"]


@given(st.text("ab.=,[]{}'\": #-&*!0\n\\\udc80é", max_size=30))
def test_any_text_gives_parameters_or_a_clear_error(text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            outcome = parse_params(f"a={text}")
        except KeelwayError as error:
            outcome = str(error)
    assert "a" in outcome if isinstance(outcome, dict) else outcome.startswith("--params")
