"""Contracts on the data that this project takes in. The catalog names them with `validator:`."""

from typing import Any

import pandas as pd
import pandera.pandas as pa


class Airlines(pa.DataFrameModel):
    carrier: str = pa.Field(unique=True)
    name: str


class Flights(pa.DataFrameModel):
    year: int
    month: int
    day: int
    hour: int
    carrier: str
    flight: int
    origin: str = pa.Field(isin=["EWR", "JFK", "LGA"])
    dep_time: float = pa.Field(nullable=True, coerce=True)
    arr_delay: float = pa.Field(nullable=True, coerce=True)
    # Checked by value. Coercing to int would turn 1.5 into 1, and a plain `int` would report the
    # column's type and not the cell that spoils it.
    distance: Any

    class Config:
        unique = ["year", "month", "day", "carrier", "flight", "origin"]

    @pa.check("distance", name="positive_integer")
    def distance_is_a_positive_integer(cls, distance: pd.Series) -> pd.Series:
        miles = pd.to_numeric(distance, errors="coerce")
        return (miles > 0) & (miles % 1 == 0)
