import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from keelway import OmegaConfigLoader
from keelway.config import ConfigError


def test_globals_runtime_parameters_and_hidden_keys_fill_in_a_catalog(loader):
    files = {
        "base/globals.yml": "bucket: dev\nargs: {sep: ';'}",
        "local/globals.yml": "bucket: mine",
        "base/catalog.yml": """
            _root: s3://${globals:bucket}
            a:
              filepath: ${_root}/${runtime_params:day}/${runtime_params:part, all}.csv
              load_args: ${globals:args}
              rows: ${runtime_params:rows, ${globals:rows, 5}}
            """,
    }
    entry = {"filepath": "s3://mine/mon/all.csv", "load_args": {"sep": ";"}, "rows": 5}
    assert loader(files, runtime_params={"day": "mon"})["catalog"] == {"a": entry}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("${globals:buckt}", "no global 'buckt'. Did you mean 'bucket'"),
        ("${runtime_params:day}", "Run with --params day="),
        ("${runtime_params:'day'}", "Run with --params day="),
        ("${oc.env:HOME}", "only in credentials"),
        ("${oc.env:HOME,1}", "only in credentials"),
        ("${tenant:root}", "needs a tenant"),
        ("${today:}", "no resolver 'today'"),
        ("${frist}", "Did you mean 'first'"),
        ("${second}", "refers to itself"),
        ("${first", "malformed"),
    ],
)
def test_what_cannot_be_filled_in_names_its_line(loader, value, cause):
    config = loader(
        {"base/globals.yml": "bucket: b", "base/parameters.yml": f'first: 1\nsecond: "{value}"'}
    )
    with pytest.raises(ConfigError, match=r"^conf/base/parameters.yml:2: ") as raised:
        config["parameters"]
    assert cause in str(raised.value)


@pytest.mark.parametrize("extra", ["", "${oc.select:x,1}"])
def test_references_that_expand_without_bound_are_refused(parameters, extra):
    lines = [f"a{n}: ${{a{n + 1}}}${{a{n + 1}}}{extra}" for n in range(40)]
    with pytest.raises(ConfigError, match="expand to more than"):
        parameters("\n".join([*lines, "a40: " + "x" * 400_000]))


def test_credentials_read_the_environment_and_only_when_asked_for(loader, monkeypatch):
    monkeypatch.setenv("DB_USER", "etl")
    content = (
        "db:\n  user: ${oc.env:DB_USER}\n  port: ${oc.env:NO_PORT,5432}\nother: ${oc.env:UNSET_KEY}"
    )
    blocks = loader({"base/credentials.yml": content}).lazy("credentials")
    assert blocks["db"] == {"user": "etl", "port": "5432"}
    with pytest.raises(ConfigError, match="UNSET_KEY is not set"):
        blocks["other"]


def test_two_loaders_keep_their_own_resolvers_and_leave_omegaconf_as_it_was(loader):
    files = {"base/parameters.yml": "a: ${scale:2}"}
    double = loader(files, custom_resolvers={"scale": lambda x: x * 2})
    triple = loader(files, custom_resolvers={"scale": lambda x: x * 3})
    assert [each["parameters"]["a"] for each in (double, triple, double)] == [4, 6, 4]
    assert not OmegaConf.has_resolver("scale")
    assert OmegaConf.has_resolver("oc.env")


@pytest.mark.parametrize(
    "entry",
    [
        "type: ${runtime_params:x}",
        "type: ${_chosen}",
        "dataset: ${runtime_params:block}",
        "validator: {class: '${runtime_params:x, y}'}",
    ],
)
def test_untrusted_parameters_cannot_choose_a_class(loader, entry):
    config = loader(
        {"base/catalog.yml": f"_chosen: ${{runtime_params:x}}\na:\n  {entry}"},
        runtime_params={"x": "os.system", "block": {"type": "os.system"}},
        restrict_runtime_params_type_selection=True,
    )
    with pytest.raises(ConfigError, match="would choose a class"):
        config["catalog"]


def test_untrusted_parameters_reach_no_resolver(parameters):
    with pytest.raises(ConfigError, match="Send a plain value"):
        parameters(
            "a: 1",
            runtime_params={"a": ["${globals:x}"]},
            restrict_runtime_params_type_selection=True,
        )


references = st.sampled_from(["a", "b", "c.x", "c.y", "c", "d.0", "d.1", ".a", ".x", "..b", "e"])
values = st.one_of(
    st.sampled_from([1, 2.5, None, True, "word"]),
    references.map("${{{}}}".format),
    st.sampled_from(["a", "b", "c.x", "d.0"]).map("at/${{{}}}/$".format),
)


@given(st.tuples(*[values] * 5))
def test_the_everyday_forms_mean_what_they_do_in_omegaconf(tmp_path_factory, drawn):
    a, b, x, y, first = drawn
    data = {"a": a, "b": b, "c": {"x": x, "y": y}, "d": [first, 7]}
    folder = tmp_path_factory.mktemp("conf")
    (folder / "parameters.yml").write_text(yaml.safe_dump(data))
    try:
        ours = OmegaConfigLoader(folder)["parameters"]
    except ConfigError:
        with pytest.raises((OmegaConfBaseException, RecursionError)):
            OmegaConf.to_container(OmegaConf.create(data), resolve=True)
    else:
        theirs = OmegaConf.create(data)
        assert ours["a"] == theirs.a
        assert ours["c"]["y"] == theirs.c.y
        assert ours["d"][0] == theirs.d[0]
