import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql.functions import avg, count, count_if


def total_by_carrier(departures: DataFrame) -> DataFrame:
    return departures.groupBy("carrier").agg(
        count("*").alias("flights"),
        count_if("cancelled").alias("cancelled"),
        avg("arr_delay").alias("mean_arr_delay"),
    )


def name_carriers(totals: DataFrame, airlines: pd.DataFrame) -> pd.DataFrame:
    """One row for each carrier is small enough to leave Spark."""
    small = totals.orderBy("carrier").toPandas()
    named = small.merge(airlines, on="carrier", how="left", validate="one_to_one")
    return named[["carrier", "name", "flights", "cancelled", "mean_arr_delay"]].round(2)
