from datetime import date, datetime

import pytest
import yaml

from keelway.io import DataCatalog, DatasetError
from keelway_plugins.datasets.yaml import YAMLDataset


@pytest.fixture
def load(tmp_path):
    def read(text):
        (tmp_path / "a.yml").write_text(text, encoding="utf-8")
        return YAMLDataset(filepath=str(tmp_path / "a.yml")).load()

    return read


def test_values_stay_as_they_were_typed(load):
    assert load("a: [DE, NO]\nb: 12:30\nc: no") == {"a": ["DE", "NO"], "b": "12:30", "c": False}


def test_what_pyyaml_saved_loads_whole(load):
    texts = ["NO", "1e3", "012", "089", "12:30", "2026-01-03", "\u201cso\u201d", "Prix:\xa03"]
    data = {"texts": texts, "day": date(2026, 1, 3), "at": datetime(2026, 1, 3, 4), 1: {b"x", 2}}
    assert load(yaml.dump(data, allow_unicode=True, sort_keys=False)) == data


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nzip: 01234", "a.yml:2: 01234 would be read as the octal"),
        ("a: 1\na: 2", "a.yml:2: The key 'a' stands twice"),
        ("[" * 100_000, "nested more than 100 deep"),
        (f"a: &a {'x' * 2**20}\nb: [{'*a,' * 20_000}]", "Aliases expand"),
    ],
    ids=["octal", "twice", "deep", "aliased"],
)
def test_a_file_that_would_be_misread_or_is_past_a_limit_stops(load, text, cause):
    with pytest.raises(DatasetError, match=cause):
        load(text)


@pytest.mark.parametrize(
    "entry",
    [
        {"type": "yaml.YAMLDataset", "filepath": "a", "versioned": "false"},
        {"type": "pandas.CSVDataset", "filepath": "a", "save_args": {"index": "False"}},
        {"type": "partitions.PartitionedDataset", "path": "a", "overwrite": "no", "dataset": "x"},
    ],
)
def test_false_in_quotes_does_not_switch_a_setting_on(entry):
    with pytest.raises(DatasetError, match="Write false, without quotes"):
        DataCatalog.from_config({"a": entry})["a"]
