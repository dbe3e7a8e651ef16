import pytest

from keelway.config import ConfigError, MissingConfigException

FILES = {
    "base/parameters.yml": "model: {depth: 3, rate: 0.1}\nseed: 1",
    "prod/parameters.yml": "model: {depth: 9}",
    "local/parameters.yml": "seed: 2",
}


def test_local_is_laid_over_the_base_by_default(loader):
    assert loader(FILES)["parameters"] == {"model": {"depth": 3, "rate": 0.1}, "seed": 2}


def test_an_environment_replaces_whole_top_level_keys(loader):
    assert loader(FILES, env="prod")["parameters"] == {"model": {"depth": 9}, "seed": 1}


def test_a_soft_merge_keeps_the_keys_that_it_does_not_name(loader):
    config = loader(FILES, env="prod", merge_strategy={"parameters": "soft"})
    assert config["parameters"] == {"model": {"depth": 9, "rate": 0.1}, "seed": 1}


@pytest.mark.parametrize(
    ("env", "model"), [(None, {"depth": 5, "rate": 0.1}), ("prod", {"depth": 5})]
)
def test_a_runtime_parameter_changes_one_nested_key(loader, env, model):
    config = loader(FILES, env=env, runtime_params={"model": {"depth": 5}})
    assert config["parameters"]["model"] == model


def test_a_misspelt_environment_is_refused(loader):
    with pytest.raises(MissingConfigException, match=r"conf/prdo\. Did you mean 'prod'"):
        loader(FILES, env="prdo")["parameters"]


def test_one_entry_in_two_files_names_both_places(loader):
    config = loader(
        {"base/catalog.yml": "a: {type: x}", "base/catalog_b.yml": "\n\nb: 1\na: {y: 1}"}
    )
    with pytest.raises(ConfigError, match=r"catalog_b.yml:3: .*'a' .* conf/base/catalog.yml:1"):
        config["catalog"]


def test_parameter_files_may_share_a_block_but_not_a_value(loader):
    files = {"base/parameters.yml": "m: {a: 1}", "base/parameters_b.yml": "m: {b: 2}"}
    assert loader(files)["parameters"] == {"m": {"a": 1, "b": 2}}
    with pytest.raises(ConfigError, match=r"'m\.a' is also set"):
        loader({"base/parameters_c.yml": "m: {a: {deep: 1}}"})["parameters"]


def test_own_patterns_may_reach_beside_the_environments(loader):
    files = {"base/spark/x.yml": "a: 1", "spark.yml": "b: 2"}
    assert loader(files, config_patterns={"spark": ["spark*/", "../spark*"]})["spark"] == {
        "a": 1,
        "b": 2,
    }


def test_an_assigned_kind_replaces_its_files(loader):
    config = loader(FILES)
    config["parameters"] = {"a": 1}
    assert config["parameters"] == {"a": 1}


def test_a_symlink_loop_is_walked_once(loader, tmp_path):
    config = loader(FILES)
    (tmp_path / "conf/base/again").symlink_to(tmp_path / "conf/base")
    assert config["parameters"]["seed"] == 2


@pytest.mark.parametrize(
    ("entry", "validator"),
    [
        ("{type: pandas.CSVDataset, filepath: b}", "checks.orders"),
        ("{type: kedro_datasets.pandas.CSVDataset, filepath: b}", "checks.orders"),
        ("{type: pandas.CSVDataset, validator: checks.other}", "checks.other"),
        ("{type: pandas.CSVDataset, validator: null}", None),
        ("{type: json.JSONDataset, filepath: b}", None),
    ],
)
def test_a_replaced_entry_keeps_its_validator_while_its_type_stays(loader, entry, validator):
    base = "a: {type: pandas.CSVDataset, filepath: '${unset}', validator: checks.orders}"
    config = loader({"base/catalog.yml": base, "prod/catalog.yml": f"a: {entry}"}, env="prod")
    assert config["catalog"]["a"].get("validator") == validator


def test_two_files_may_not_give_one_template_two_values_if_it_is_referred_to(loader):
    files = {"base/catalog_a.yml": "_root: &r a\nx: *r", "base/catalog_b.yml": "_root: b"}
    assert loader(files)["catalog"] == {"x": "a"}
    with pytest.raises(ConfigError, match="'_root' is also set in"):
        loader(files | {"base/catalog_a.yml": "_root: a\nx: ${_root}/x"})["catalog"]
