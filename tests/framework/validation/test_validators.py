import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from keelway.errors import DatasetError
from keelway.io import AbstractVersionedDataset, DataCatalog
from keelway.validation import (
    DataValidationError,
    ValidationConfigurationError,
    ValidatorSpec,
    preflight_check,
    validate_catalog,
    validate_dataset,
)


def positive(number):
    if number <= 0:
        raise ValueError(f"{number} is not positive")


def is_positive(number):
    return number > 0


class Add:
    def __init__(self, amount=1):
        self.amount = amount

    def validate(self, data):
        return data + self.amount


class ForgetsToReturn:
    def validate(self, data):
        positive(data)


ADD_TEN = Add(10)


def here(name, **settings):
    path = f"{__name__}.{name}"
    return {"class": path, **settings} if settings else path


@pytest.fixture
def stored(tmp_path):
    return tmp_path / "a.json"


@pytest.fixture
def catalog(stored):
    def catalog(validator, holds=None, name="a", **arguments):
        if holds is not None:
            stored.write_text(json.dumps(holds))
        entry = {"type": "json.JSONDataset", "filepath": stored, "validator": validator}
        return DataCatalog.from_config({name: entry}, **arguments)

    return catalog


@pytest.mark.parametrize("validator", ["positive", "is_positive", "ForgetsToReturn"])
def test_good_data_passes_unchanged_and_bad_data_is_never_written(catalog, stored, validator):
    checked = catalog(here(validator))
    checked.save("a", 5)
    with pytest.raises(DataValidationError, match="dataset 'a' on save"):
        checked.save("a", -5)
    assert (stored.read_text(), checked.load("a")) == ("5", 5)


def test_a_failure_says_where_and_keeps_its_cause(catalog):
    with pytest.raises(DatasetError, match="-1 is not positive") as failure:
        catalog(here("positive"), holds=-1).load("a")
    error = pickle.loads(pickle.dumps(failure.value))
    assert (error.dataset_name, error.mode, error.validator) == ("a", "load", here("positive"))
    assert type(failure.value.__cause__) is ValueError


@pytest.mark.parametrize(
    ("validator", "loaded"),
    [
        (here("Add"), 2),
        (here("Add", options={"amount": 5}), 6),
        (here("ADD_TEN"), 11),
        (here("Add", on="save"), 1),
        (here("Add", enabled=False), 1),
        ({"class": here("Add"), True: ["save"]}, 1),
        (None, 1),
    ],
)
def test_a_validator_gets_its_options_and_may_change_the_data(catalog, validator, loaded):
    assert catalog(validator, holds=1).load("a") == loaded


@pytest.mark.parametrize(
    ("validator", "message"),
    [
        ([here("Add")], "Name one validator"),
        ({"on": ["load"]}, "Give 'class'"),
        (here("Add", severty="warn"), "Did you mean 'severity'"),
        (here("Add", severity="warning"), "Write error or warn"),
        (here("Add", on=["read"]), "Write .load."),
        (here("Add", enabled="false"), "without quotes"),
        (here("positiv"), "Did you mean 'positive'"),
        ("no_such_package.Schema", "No module named 'no_such_package'"),
        (here("json"), "name a schema"),
        (here("ThreadPoolExecutor"), "no method validate"),
        (here("ADD_TEN", options={"amount": 1}), "only a class takes options"),
        (here("Add", options={"amout": 1}), "amout"),
        ("flights@99", "No contract 'flights@99'"),
    ],
)
def test_a_wrong_declaration_is_an_error_even_under_severity_warn(catalog, validator, message):
    if isinstance(validator, str):
        validator = {"class": validator, "severity": "warn"}
    with pytest.raises(ValidationConfigurationError, match=f"validator of 'a'.*{message}"):
        catalog(validator, holds=1).load("a")


def test_severity_warn_logs_and_lets_the_data_through(catalog, caplog):
    assert catalog(here("positive", severity="warn"), holds=-1).load("a") == -1
    assert "-1 is not positive" in caplog.text


@pytest.mark.parametrize("variable", ["KEELWAY_DATASET_VALIDATION", "KEDRO_DATASET_VALIDATION"])
def test_the_kill_switch_reaches_a_bare_catalog(catalog, monkeypatch, variable):
    checked = catalog("no_such_package.Schema", holds=-1)
    monkeypatch.setenv(variable, "0")
    assert checked.load("a") == -1
    monkeypatch.setenv(variable, "1")
    assert catalog(here("Add"), validation_enabled=False).load("a") == 0
    monkeypatch.delenv(variable)
    assert catalog(here("Add"), validation_enabled=False).load("a") == -1


def test_a_load_is_skipped_only_after_a_save_that_passed(catalog):
    checked = catalog(here("Add", skip_load_after_save=True))
    checked.save("a", 1)
    assert checked.load("a") == 2
    checked.release("a")
    assert checked.load("a") == 3
    unchecked_save = catalog(here("Add", on="load", skip_load_after_save=True))
    unchecked_save.save("a", 1)
    assert unchecked_save.load("a") == 2


def test_the_dataset_is_not_wrapped_and_its_replacement_is_not_checked(catalog):
    checked = catalog(here("positive"), holds=-1)
    assert isinstance(checked["a"], AbstractVersionedDataset)
    assert checked["a"].load() == -1
    checked["a"] = -2
    assert checked.load("a") == -2


def test_a_factorys_validator_holds_in_every_thread(catalog):
    checked = catalog(here("Add"), holds=1, name="{any}_table")
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(checked.load, [f"t{n // 8}_table" for n in range(64)])) == {2}


def test_validators_survive_pickling_and_to_config(catalog):
    checked = catalog(here("Add", on=["load"], options={"amount": 2}), holds=1)
    assert pickle.loads(pickle.dumps(checked)).load("a") == 3
    assert DataCatalog.from_config(*checked.to_config()).load("a") == 3
    long_form = here("Add", on=["load"], severity="warn")
    for config in (here("Add"), long_form):
        assert ValidatorSpec.from_dataset_config("a", config).to_config() == config


@pytest.mark.parametrize(
    ("validator", "holds", "status", "error_type"),
    [
        (here("positive"), 1, "passed", None),
        (here("positive"), -1, "failed", None),
        (here("positive", severity="warn", enabled=False), -1, "failed", None),
        (here("positive", on="save"), -1, "skipped", None),
        (here("positive"), None, "errored", "dataset_error"),
        (here("absent"), 1, "errored", "unresolvable_validator"),
        ("no_such_package.Schema", 1, "errored", "missing_dependency"),
    ],
)
def test_the_report_never_raises(catalog, monkeypatch, validator, holds, status, error_type):
    monkeypatch.setenv("KEELWAY_DATASET_VALIDATION", "0")
    result = validate_catalog(catalog(validator, holds))["a"]
    assert (result.status, result.error_type) == (status, error_type)
    assert bool(result) == (status in ("passed", "skipped"))
    assert json.loads(json.dumps(result.to_dict()))["status"] == status


def test_the_report_checks_given_data_without_storing_it(catalog, stored):
    checked = catalog(here("positive"))
    assert validate_dataset(checked, "a", 3, on="save").data == 3
    with pytest.raises(DataValidationError, match=r"\): ValueError: -3 is not positive$"):
        validate_dataset(checked, "a", -3).raise_if_failed()
    assert validate_dataset(checked, "absent").status == "errored"
    assert not stored.exists()


def test_preflight_names_missing_packages():
    specs = {"a": ValidatorSpec("no_such_package.Schema"), "b": ValidatorSpec("json.loads")}
    (warning,) = preflight_check(specs)
    assert "'a' needs the package 'no_such_package'" in warning
