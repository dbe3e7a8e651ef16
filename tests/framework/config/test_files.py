import json
import warnings

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from keelway.config import ConfigError
from keelway.config.reader import LARGEST_FILE_MB, read_yaml

CLEAN = "city: Zürich\nmodel:\n  depth: 3\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("parameters.yml", CLEAN.encode("utf-8-sig")),
        ("parameters.yml", CLEAN.encode("utf-16")),
        ("parameters.yml", CLEAN.replace("\n", "\r\n").encode()),
        ("parameters.yml", f"---\n{CLEAN}".encode()),
        ("parameters.yml", f"{CLEAN}---\n".encode()),
        ("parameters.YML", CLEAN.encode()),
        ("Parameters.yaml", CLEAN.encode()),
        ("parameters/a/b.yml", CLEAN.encode()),
        ("parameters.json", b'{\n\t"city": "Z\\u00fcrich",\n\t"model": {"depth": 3}\n}'),
    ],
)
def test_a_file_saved_another_way_reads_like_the_clean_one(loader, name, content):
    assert loader({f"base/{name}": content})["parameters"] == {
        "city": "Zürich",
        "model": {"depth": 3},
    }


@pytest.mark.parametrize("content", [b"", b"# nothing yet\n", b"---\n", b"\xef\xbb\xbf"])
def test_an_empty_file_and_a_missing_local_folder_hold_nothing(parameters, content):
    assert parameters(content) == {}


def test_what_python_saved_as_json_is_read_back(loader):
    values = {"a": "\U0001f600 \\ud83d NaN", "b": float("nan"), "c": [float("-inf")]}
    found = loader({"base/parameters.json": json.dumps(values).encode()})["parameters"]
    assert repr(found) == repr(values)


def test_hidden_folders_are_ignored(loader):
    files = {
        "base/catalog.yml": "a: {type: x}",
        "base/.ipynb_checkpoints/catalog-checkpoint.yml": "a: {type: y}",
    }
    assert loader(files)["catalog"] == {"a": {"type": "x"}}


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("parameters", "parameters.yml.txt"),
        ("parameters", "paramters.yml"),
        ("parameters", "parameters.ymal"),
        ("parameters", "parameters"),
        ("globals", "globals.yml.txt"),
        ("globals", "global.yml"),
        ("credentials", "credential.yaml"),
    ],
)
def test_a_file_that_its_name_keeps_from_being_read_stops(loader, kind, name):
    with pytest.raises(ConfigError, match=f"conf/local/{name}:1: This file is not read"):
        loader({f"base/{kind}.yml": "a: 1", f"local/{name}": "a: 2"})[kind]


def test_globals_are_read_under_either_ending_and_other_files_are_left_alone(loader):
    files = {"base/globals.yml": "a: 1", "prod/globals.yaml": "a: 2", "prod/globals.yml.bak": "["}
    files["prod/globals.yml~"] = "["
    assert loader(files | {"prod/spark.yml": "["}, env="prod")["globals"] == {"a": 2}


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("a: 1\ncity: Zürich\n".encode("cp1252"), 2, "UTF-8"),
        (b"a:\n\tb: 1\n", 2, "tab"),
        (b"# list\n- a\n- b\n", 2, "a list at its top level"),
        (b"a: 1\n---\nb: 2\n", 3, "second YAML document"),
        (b"a: 1\nb: 2\na: 3\n", 3, "'a' stands twice, on lines 1 and 3"),
        (b"m:\n  1: x\n  1: y\n", 3, "'1' stands twice, on lines 2 and 3"),
        (b"a: 1\n{name}_raw:\n  type: x\n", 2, "needs quotes"),
        (b"{name}:\n  type: x\n", 1, "needs quotes"),
        (b'a: "C:\\data\\x.csv"\n', 1, "backslash"),
        (b'a: 1\nb: "open\nc: 2\n', 2, "never closed"),
        ("a:\n\xa0\xa0b: 1\n".encode(), 2, "no-break"),
        ("a:\xa01\nb: 2\n".encode(), 1, "no-break space after"),
        (b"```yaml\na: 1\n```\n", 1, "Markdown fence"),
        (b"a: !!python/object/apply:os.getcwd []\n", 1, "plain data only"),
        (b"a: &a [*a]\n", 1, "names no anchor"),
        (b"a: " + b"[" * 5000, 1, "nested more than 100 deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_gets_its_place_and_cause_in_one_line(parameters, content, line, cause):
    with pytest.raises(ConfigError) as raised:
        parameters(content)
    assert str(raised.value).startswith(f"conf/base/parameters.yml:{line}: ")
    assert cause in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[DE, NO]", ["DE", "NO"]),
        ("[no, maybe]", ["no", "maybe"]),
        ("{NO: 1, yes: 2}", {"NO": 1, "yes": 2}),
        ("{home: NO, away: SE}", {"home": "NO", "away": "SE"}),
        ("12:30", "12:30"),
        ("1:02:03.5", "1:02:03.5"),
        ("[yes, no, off]", [True, False, False]),
        ("{name: x, shuffle: no}", {"name": "x", "shuffle": False}),
        ("[01, 07, 0, 0.5]", [1, 7, 0, 0.5]),
    ],
)
def test_a_value_stays_what_its_author_meant(parameters, text, value):
    assert repr(parameters(f"b: {text}")["b"]) == repr(value)
    assert repr(read_yaml(text.encode(), "f", is_data=True).without_doubts().data) == repr(value)


@pytest.mark.parametrize("text", ["01234", "007", "[1, 0644]", "NO", "\u201cOps\u201d"])
def test_a_value_with_two_likely_meanings_stops(parameters, text):
    with pytest.raises(ConfigError, match=r"parameters.yml:2: .* would"):
        parameters(f"a: 1\nb: {text}".encode())


def test_a_doubt_about_a_secret_does_not_show_it(loader):
    with pytest.raises(ConfigError, match="quotes") as raised:
        loader({"base/credentials.yml": "db: {pin: 01234567}"})["credentials"]
    assert "1234567" not in str(raised.value)
    assert str(0o1234567) not in str(raised.value)


def test_floats_dates_and_the_key_on_need_no_warning(parameters):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = parameters("rate: 1e-3\nday: 2026-01-03\nvalidator: {on: [load]}\nzip: '010'\nn: 0")
    assert found == {
        "rate": 0.001,
        "day": "2026-01-03",
        "validator": {"on": ["load"]},
        "zip": "010",
        "n": 0,
    }


def test_anchors_merge_and_each_use_is_its_own_copy(loader):
    config = loader(
        {"base/catalog.yml": "_t: &t {type: x, args: {a: 1}}\na: {<<: *t, type: y}\nb: *t"}
    )
    catalog = config["catalog"]
    catalog["a"]["args"]["a"] = 2
    assert catalog == {"a": {"type": "y", "args": {"a": 2}}, "b": {"type": "x", "args": {"a": 1}}}
    assert config["catalog"]["a"]["args"] == {"a": 1}
    assert str(config.locate("catalog", "a", "type")) == "conf/base/catalog.yml:2"


def test_large_files_load(loader):
    entries = "".join(
        f"d{n}:\n  type: text.TextDataset\n  filepath: d{n}.txt\n" for n in range(10_000)
    )
    values = "".join(f"p{n}: {n}\n" for n in range(50_000))
    config = loader({"base/catalog.yml": entries, "base/parameters.yml": values})
    assert config["catalog"]["d9999"]["filepath"] == "d9999.txt"
    assert config["parameters"]["p49999"] == 49_999


def test_aliases_that_expand_without_bound_are_refused(parameters):
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(30)]
    with pytest.raises(ConfigError, match=r"yml:\d+: Aliases expand to more than 1,000,000"):
        parameters("\n".join(["a0: &a0 [x]", *levels]))


def test_a_long_text_that_is_aliased_often_is_refused(parameters):
    with pytest.raises(ConfigError, match=r"yml:2: Aliases expand"):
        parameters(f"a: &a {'x' * 2**20}\nb: [{'*a,' * 20_000}]")


def test_a_huge_file_is_refused_unread(loader, tmp_path):
    config = loader({"base/parameters.yml": ""})
    with open(tmp_path / "conf/base/parameters.yml", "wb") as file:
        file.truncate((LARGEST_FILE_MB << 20) + 1)
    with pytest.raises(ConfigError, match="larger than 32 MB"):
        config["parameters"]


plain_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("ab: #'\n-1"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("abc") | st.integers(), inner),
    max_leaves=12,
)


def test_a_no_break_space_stops_where_it_makes_a_key_into_text(parameters):
    with pytest.raises(ConfigError, match=r"parameters.yml:2: .*no-break space"):
        parameters("model:\n  depth:\xa03\n".encode())
    assert parameters("note: |\n  Prix:\xa03".encode()) == {"note": "Prix:\xa03"}


@given(plain_data, st.booleans())
def test_what_pyyaml_writes_is_read_back(data, flow):
    assert read_yaml(yaml.safe_dump({"a": data}, default_flow_style=flow).encode(), "f").data == {
        "a": data
    }


@given(
    st.lists(st.sampled_from([*"a1:-[]{},&*!?|'\" \n\t<", "<<: ", "&a ", "*a", "!!int ", "0x_"]))
)
def test_any_text_gives_data_or_a_placed_error(pieces):
    try:
        document = read_yaml("".join(pieces).encode(), "f.yml")
    except ConfigError as error:
        position = error.position
    else:
        position = document.locate()
    assert position.path == "f.yml"
