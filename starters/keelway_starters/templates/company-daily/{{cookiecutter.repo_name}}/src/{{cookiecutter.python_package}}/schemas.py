"""Contracts on the data that this project takes in. The catalog names them with `validator:`."""

import pandera.pandas as pa

AIRPORTS = ["EWR", "JFK", "LGA"]


class Flights(pa.DataFrameModel):
    carrier: str
    flight: int
    origin: str = pa.Field(isin=AIRPORTS)
    dep_delay: float = pa.Field(nullable=True, coerce=True)
