import json
import re
import traceback

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keelway import DataCatalog, MemoryDataset
from keelway.io import AbstractDataset, DatasetError, DatasetNotFoundError, VersionNotFoundError


class Database(AbstractDataset):
    def __init__(self, url=None, credentials=None):
        self.url, self.credentials = url, credentials

    def load(self):
        raise ConnectionError(f"refused {self.url} with {self.credentials}")

    def save(self, data): ...

    def _describe(self):
        return {"url": self.url, "credentials": self.credentials}


def json_at(path, **more):
    return {"type": "json.JSONDataset", "filepath": str(path), **more}


def test_the_catalog_is_like_a_dict(tmp_path):
    catalog = DataCatalog.from_config({"stored": json_at(tmp_path / "a.json")})
    catalog["plain"] = [1]
    assert (list(catalog), len(catalog), "other" in catalog) == (["stored", "plain"], 2, False)
    assert isinstance(catalog["plain"], MemoryDataset)
    assert catalog.filter(type_regex="JSON") == ["stored"]
    assert not catalog.exists("stored")
    with pytest.raises(DatasetNotFoundError, match="Did you mean 'stored'"):
        catalog.load("stroed")


def test_a_dataset_and_its_credentials_are_needed_only_when_it_is_used():
    catalog = DataCatalog.from_config(
        {"db": {"type": Database, "credentials": "warehuose"}, "odd": {"type": "no.Such"}},
        {"warehouse": {}},
    )
    assert catalog.get_type("db").endswith("Database")
    with pytest.raises(DatasetError, match=r"'warehuose'\. Did you mean 'warehouse'"):
        catalog["db"]


def test_an_entry_wins_then_the_most_specific_factory_then_the_catch_all(tmp_path):
    catalog = DataCatalog.from_config(
        {
            "{any}": json_at(tmp_path / "any_{any}"),
            "{name}_raw": json_at(tmp_path / "raw_{name}"),
            "eu_{name}_raw": json_at(tmp_path / "eu_{name}"),
            "eu_b_raw": json_at(tmp_path / "own"),
        }
    )
    for name in ("x", "a_raw", "eu_a_raw", "eu_b_raw"):
        catalog.save(name, name)
    saved = {path.name: json.loads(path.read_text()) for path in tmp_path.iterdir()}
    assert saved == {"any_x": "x", "raw_a": "a_raw", "eu_a": "eu_a_raw", "own": "eu_b_raw"}


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"{a}": {}, "{b}": {}}, "each match every dataset"),
        ({"{name}_x": {"filepath": "{nmae}"}}, "Did you mean 'name'"),
        ({"{name_x": {}}, "unmatched brace"),
        ({"a": "text"}, "start its name with '_'"),
    ],
)
def test_a_catalog_that_cannot_work_is_refused(entries, cause):
    with pytest.raises(DatasetError, match=cause):
        DataCatalog.from_config(entries)


@given(
    st.lists(st.sampled_from(["a", "_", ".", "{x}", "{y}", "{", "}", "("]), max_size=6),
    st.text("a_.(", max_size=8),
)
def test_any_pattern_matches_as_its_regular_expression_or_is_refused(pieces, name):
    key = "{z}" + "".join(pieces)
    try:
        catalog = DataCatalog.from_config({key: {"type": "MemoryDataset"}})
    except DatasetError:
        assert "{" in pieces or "}" in pieces or key.count("{") > 4
        return
    seen, regex = {}, ""
    for place, part in enumerate(re.split(r"\{([^{}]*)\}", key)):
        if place % 2 == 0:
            regex += re.escape(part)
        else:
            regex += f"(?P={seen[part]})" if part in seen else f"(?P<g{place}>.+)"
            seen.setdefault(part, f"g{place}")
    assert (name in catalog) == bool(re.fullmatch(regex, name))


def test_each_save_is_a_version_and_any_can_be_loaded(tmp_path):
    def catalog(**versions):
        return DataCatalog.from_config(
            {"a": json_at(tmp_path / "a.json", versioned=True)}, **versions
        )

    with pytest.raises(VersionNotFoundError):
        catalog().load("a")
    for value in (1, 2):
        catalog().save("a", value)
    newest, oldest = catalog()["a"].list_versions(full_path=False)
    assert (catalog().load("a"), catalog().load("a", version=oldest)) == (2, 1)
    assert catalog(load_versions={"a": oldest}).load("a") == 1
    with pytest.raises(DatasetError, match="never overwritten"):
        catalog(save_version=newest).save("a", 3)
    with pytest.raises(DatasetError, match="not a version"):
        catalog(load_versions={"a": "../b"})


def test_a_run_reads_its_own_version_though_another_saved_a_newer_one(tmp_path):
    entries = {"a": json_at(tmp_path / "a.json", versioned=True)}
    first, second = DataCatalog.from_config(entries), DataCatalog.from_config(entries)
    first.save("a", "first")
    second.save("a", "second")
    assert first.load("a") == "first"


def test_a_cached_dataset_reads_its_file_once(tmp_path):
    (tmp_path / "a.json").write_text("[1]")
    catalog = DataCatalog.from_config(
        {"a": {"type": "CachedDataset", "dataset": json_at(tmp_path / "a.json")}}
    )
    catalog.load("a").append(2)
    (tmp_path / "a.json").write_text("[3]")
    assert catalog.load("a") == [1]
    catalog.release("a")
    assert catalog.load("a") == [3]


def test_a_failed_load_shows_no_password():
    catalog = DataCatalog.from_config(
        {"db": {"type": Database, "url": "pg://etl:Gr4nite@db/x?sig=S1gned", "credentials": "db"}},
        {"db": {"password": "Ferry-77"}},
    )
    with pytest.raises(DatasetError, match="refused pg://etl:") as raised:
        catalog.load("db")
    shown = "".join(traceback.format_exception(raised.value)) + repr(catalog) + repr(raised.value)
    assert not re.search("Gr4nite|S1gned|Ferry-77", shown)
