import pandas as pd


def total_by_carrier(departures: pd.DataFrame) -> pd.DataFrame:
    return departures.groupby("carrier", as_index=False).agg(
        flights=("cancelled", "size"),
        cancelled=("cancelled", "sum"),
        mean_arr_delay=("arr_delay", "mean"),
    )


def name_carriers(totals: pd.DataFrame, airlines: pd.DataFrame) -> pd.DataFrame:
    """A carrier that `airlines` does not know stays in the report, without a name."""
    named = totals.merge(airlines, on="carrier", how="left", validate="one_to_one")
    return named[["carrier", "name", "flights", "cancelled", "mean_arr_delay"]].round(2)
