"""What the tests name as validators."""

import pandera.pandas as pa
import pandera.polars as pol
from pydantic import BaseModel, Field

KEY = ["year", "month", "day", "carrier", "flight", "origin"]


class Flights(pa.DataFrameModel):
    origin: str = pa.Field(isin=["EWR", "JFK", "LGA"])
    distance: int = pa.Field(gt=0, coerce=True)

    class Config:
        unique = KEY


class PolarsFlights(pol.DataFrameModel):
    origin: str = pol.Field(isin=["EWR", "JFK", "LGA"])
    distance: int = pol.Field(gt=0, coerce=True)

    class Config:
        unique = KEY


POSITIVE = pa.DataFrameSchema({"n": pa.Column(int, pa.Check(lambda n: n > 0, name="positive"))})
WIDE = pa.DataFrameSchema({f"c{n}": pa.Column(int) for n in range(300)})
LOGINS = pa.DataFrameSchema({"password": pa.Column(str, pa.Check.str_length(20))})
ORDERED = pa.DataFrameSchema(checks=pa.Check(lambda it: it["start"] < it["end"], name="in order"))


class Reading(BaseModel):
    n: int = Field(gt=0)
