import numpy as np
import pandas as pd
import polars as pl
import pytest

from keelway.io import DataCatalog, DatasetError
from keelway.validation import DataValidationError

VALIDATORS = {
    "series": lambda frame: frame.x > 0,
    "frame": lambda frame: frame > 0,
    "array": lambda frame: np.asarray(frame.x) > 0,
    "nullable": lambda frame: frame.x.astype("Int64").where(frame.x > 0) > 0,
    "polars": lambda frame: pl.Series(frame.x.tolist()) > 0,
    "booleans": lambda frame: [x > 0 for x in frame.x],
    "named": lambda frame: {"positive": (frame.x > 0).all()},
    "pair": lambda frame: ((frame.x > 0).all(), "x is negative"),
    "count": lambda frame: (frame.x <= 0).sum(),
    "complaints": lambda frame: [f"{x} is negative" for x in frame.x if x < 0],
    "yielded": lambda frame: (f"{x} is negative" for x in frame.x if x < 0),
    "records": lambda frame: [{"value": x, "error": "negative"} for x in frame.x if x < 0],
    "by column": lambda frame: {"x": "negative"} if (frame.x < 0).any() else {},
    "counts by column": lambda frame: (frame < 0).sum(),
    "values": lambda frame: frame.x[frame.x < 0],
    "table": lambda frame: pd.DataFrame({"negative": frame.x[frame.x < 0]}),
    "text": lambda frame: "x is negative" if (frame.x < 0).any() else "",
}


@pytest.fixture
def saved(monkeypatch):
    def save(validator, data):
        monkeypatch.setitem(globals(), "check", validator)
        entry = {"type": "MemoryDataset", "validator": {"class": f"{__name__}.check", "on": "save"}}
        catalog = DataCatalog.from_config({"a": entry})
        catalog.save("a", data)
        return catalog.load("a")

    return save


@pytest.mark.parametrize("name", VALIDATORS)
def test_a_verdict_never_becomes_the_data(saved, name):
    good = pd.DataFrame({"x": [1, 2, 3]})
    pd.testing.assert_frame_equal(saved(VALIDATORS[name], good), good)
    with pytest.raises(DataValidationError, match="the validator returned"):
        saved(VALIDATORS[name], pd.DataFrame({"x": [1, -2, 3]}))


def test_no_failing_rows_do_not_become_an_empty_table(saved):
    with pytest.raises(DataValidationError, match="none of the rows"):
        saved(lambda frame: frame[frame.x < 0], pd.DataFrame({"x": [1]}))


def test_a_mask_names_the_rows_that_failed(saved):
    with pytest.raises(DataValidationError, match=r"(?s)1 of 2 rows.*'b'"):
        saved(VALIDATORS["series"], pd.DataFrame({"x": [1, -2]}, index=["a", "b"]))


@pytest.mark.parametrize("data", [[1, -2], [{"x": -2}], {"x": -2}, ["a", "b"]])
def test_complaints_about_a_list_or_a_dict_are_not_taken_for_it(saved, data):
    assert saved(lambda _: [], data) == data
    with pytest.raises(DataValidationError, match="too small"):
        saved(lambda _: ["too small"], data)


@pytest.mark.parametrize(
    ("validator", "data", "expected"),
    [
        (lambda names: [name.strip() for name in names], [" a", "b "], ["a", "b"]),
        (lambda names: [name for name in names if name], ["a", ""], ["a"]),
        (lambda numbers: [abs(x) for x in numbers], [-1], [1]),
        (lambda record: record | {"y": 2}, {"x": 1}, {"x": 1, "y": 2}),
        (lambda flags: list(flags), [True, False], [True, False]),
        (lambda frame: frame.to_dict("records"), pd.DataFrame({"x": [1]}), [{"x": 1}]),
    ],
)
def test_data_that_a_validator_cleaned_goes_on(saved, validator, data, expected):
    assert saved(validator, data) == expected


def test_a_validator_that_would_never_run_stops(saved):
    async def later(data): ...

    with pytest.raises(DataValidationError, match="Remove 'async'"):
        saved(later, [1])
    entry = {"type": "CachedDataset", "dataset": {"type": "MemoryDataset", "validator": "a.b"}}
    with pytest.raises(DatasetError, match="Move it up"):
        DataCatalog.from_config({"a": entry})["a"]
