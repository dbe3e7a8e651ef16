"""Contracts on the data that this project takes in. The catalog names them with `validator:`."""

import pandera.pandas
import pandera.pyspark as pa
from pyspark.sql.types import IntegerType, StringType


class Airlines(pandera.pandas.DataFrameModel):
    carrier: str = pandera.pandas.Field(unique=True)
    name: str


class Flights(pa.DataFrameModel):
    year: IntegerType
    month: IntegerType
    day: IntegerType
    carrier: StringType
    flight: IntegerType
    origin: StringType = pa.Field(isin=["EWR", "JFK", "LGA"])
    dep_time: IntegerType = pa.Field(nullable=True)
    arr_delay: IntegerType = pa.Field(nullable=True)
    distance: IntegerType = pa.Field(gt=0)

    class Config:
        unique = ["year", "month", "day", "carrier", "flight", "origin"]
