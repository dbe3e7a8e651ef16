import pandas as pd


def select_departures(flights: pd.DataFrame, origins: list[str]) -> pd.DataFrame:
    """The flights from these airports. One with no departure time was cancelled."""
    columns = ["carrier", "origin", "hour", "distance", "arr_delay"]
    departures = flights[columns].assign(cancelled=flights["dep_time"].isna())
    departures = departures[departures["origin"].isin(origins)]
    if departures.empty:
        raise ValueError(f"No flight left from any of {origins}. Check the parameter 'origins'.")
    return departures
