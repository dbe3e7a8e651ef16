import json

import pandera.pandas as pa
import pandera.polars as pol
import pytest
from click.testing import CliRunner
from pydantic import BaseModel, Field, create_model, field_validator

from keelway_plugins.contracts.command import contracts

Check = pa.Check


def column(*checks, dtype=int, **settings):
    return pa.DataFrameSchema({"n": pa.Column(dtype, list(checks), **settings)})


def table(names, **settings):
    return pa.DataFrameSchema({name: pa.Column(int) for name in names}, **settings)


def below(limit):
    class Table(pa.DataFrameModel):
        n: int
        _limit = limit

        @pa.check("n")
        def small(cls, values):
            return values < cls._limit

    return Table


def model(annotation, default=..., **config):
    return create_model("Record", __config__=config, n=(annotation, default))


def validated(limit):
    class Record(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def small(cls, value):
            assert value < limit
            return value

    return Record


class Tree(BaseModel):
    n: int
    children: list["Tree"]


# Each goes from a contract to one that allows strictly more, and names what it allows.
LOOSENED = [
    (column(), column(nullable=True), "n is no longer free of nulls"),
    (column(), column(required=False), "n is no longer required"),
    (column(), column(dtype=None), "n was int64 and is any"),
    (column(), column(coerce=True), "n drops the rule that it needs no coercion"),
    (column(unique=True), column(), "n is no longer unique"),
    (column(Check.isin([1])), column(Check.isin([1, 2])), "n may now be 2"),
    (column(Check.eq(1)), column(), "n is no longer limited to 1"),
    (column(Check.notin([1, 2])), column(Check.ne(1)), "n may now be 2"),
    (column(Check.gt(0)), column(Check.ge(0)), "n had value > 0 and has value >= 0"),
    (column(Check.in_range(0, 5)), column(Check.ge(0), Check.lt(9)), "n had value <= 5"),
    (column(Check.str_length(1, 3)), column(Check.str_length(min_value=1)), "n drops length <= 3"),
    (column(Check.gt(0)), column(Check.gt(0, raise_warning=True)), "n drops value > 0"),
    (column(Check.str_matches("a")), column(), "n drops the check str_matches('a')"),
    (table("ab", unique=["a"]), table("ab", unique=["a", "b"]), "a is no longer unique"),
    (table("ab"), table("a"), "b is removed"),
    (table("a", strict=True), table("a"), "the contract is no longer closed"),
    (
        pol.DataFrameSchema({"n": pol.Column(int, pol.Check.le(1))}),
        pol.DataFrameSchema({"n": pol.Column(int)}),
        "n drops value <= 1",
    ),
    (model(int), model(int | None), "n is no longer free of nulls"),
    (model(int), model(int, 0), "n is no longer required"),
    (model(int, Field(gt=0)), model(int, Field(ge=0)), "n had value > 0"),
    (model(list[model(int)]), model(list[model(int | None)]), "n[].n is no longer free"),
    (model(int, extra="forbid"), model(int), "the contract is no longer closed"),
    (validated(5), model(int), "the contract drops the validator small of n"),
    (Tree, model(int), "children is removed"),
]


@pytest.fixture
def diff(monkeypatch):
    def diff(old, new, *flags):
        monkeypatch.setitem(globals(), "OLD", old)
        monkeypatch.setitem(globals(), "NEW", new)
        arguments = ["diff", f"{__name__}.OLD", f"{__name__}.NEW", *flags]
        return CliRunner().invoke(contracts, arguments, catch_exceptions=False)

    return diff


@pytest.mark.parametrize(("tight", "loose", "line"), LOOSENED, ids=[it[2] for it in LOOSENED])
def test_loosening_breaks_readers_and_tightening_only_affects_writers(diff, tight, loose, line):
    loosened, tightened = diff(tight, loose), diff(loose, tight)
    assert (loosened.exit_code, tightened.exit_code) == (1, 0)
    assert f"breaks readers   {line}" in loosened.output
    assert "affects writers" in tightened.output


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (column(), column(dtype=float)),
        (column(Check.gt(0)), column(Check.gt("a"))),
        (column(Check(lambda n: n > 0)), column(Check(lambda n: n > -1))),
        (below(5), below(9)),
        (validated(5), validated(9)),
        (table("ab", ordered=True), table("ba", ordered=True)),
        (table("a", strict=True), table("ab", strict=True)),
        (model(dict[str, model(int)]), model(dict[str, model(str)])),
        (model(int | str), model(int | float)),
        (column(), model(int)),
    ],
)
def test_what_may_go_either_way_breaks_readers(diff, old, new):
    assert (diff(old, new).exit_code, diff(new, old).exit_code) == (1, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (column(Check.isin([1, 2])), column(Check.isin([2, 1]), description="reworded")),
        (column(Check.in_range(0, 5)), column(Check.ge(0), Check.le(5), Check.le(9))),
        (column(Check(lambda n: n > 0)), column(Check(lambda n: n > 0))),
        (below(5), below(5)),
        (validated(5), validated(5)),
        (table("ab"), table("ba")),
        (Tree, Tree),
    ],
)
def test_the_same_promises_in_other_words_are_no_change(diff, old, new):
    report = json.loads(diff(old, new, "--format", "json").output)
    assert (report["version"], report["breaks_readers"], report["changes"]) == (1, False, [])
