"""Contracts on the data that this project takes in. The catalog names them with `validator:`."""

import pandera.pyspark as pa
from pyspark.sql.types import IntegerType, StringType


class Flights(pa.DataFrameModel):
    year: IntegerType
    month: IntegerType
    day: IntegerType
    carrier: StringType
    flight: IntegerType
    origin: StringType = pa.Field(isin=["EWR", "JFK", "LGA"])
    distance: IntegerType = pa.Field(gt=0)

    class Config:
        unique = ["year", "month", "day", "carrier", "flight", "origin"]
