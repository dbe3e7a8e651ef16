import pandas as pd
from matplotlib.figure import Figure
from pyspark.sql import DataFrame
from pyspark.sql.functions import avg, count, count_if


def total_by_carrier(departures: DataFrame) -> pd.DataFrame:
    """One row for each carrier is small enough to leave Spark."""
    totals = departures.groupBy("carrier").agg(
        count("*").alias("flights"),
        count_if("cancelled").alias("cancelled"),
        avg("arr_delay").alias("mean_arr_delay"),
    )
    return totals.toPandas().sort_values("carrier", ignore_index=True)


{% include "report_nodes.py" -%}
