from pyspark.sql import DataFrame
from pyspark.sql.functions import col


def select_departures(flights: DataFrame, origins: list[str]) -> DataFrame:
    """The flights from these airports. One with no departure time was cancelled."""
    departures = flights.where(col("origin").isin(origins)).select(
        "carrier", "arr_delay", col("dep_time").isNull().alias("cancelled")
    )
    if departures.isEmpty():
        raise ValueError(f"No flight left from any of {origins}. Check the parameter 'origins'.")
    return departures
