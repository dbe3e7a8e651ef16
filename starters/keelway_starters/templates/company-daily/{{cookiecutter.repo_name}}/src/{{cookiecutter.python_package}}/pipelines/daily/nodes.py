from collections.abc import Callable

import pandas as pd

from ...schemas import AIRPORTS


def select_departures(flights: pd.DataFrame, late_after: int) -> pd.DataFrame:
    """One day's flights that left. A cancelled one has no delay."""
    departed = flights.dropna(subset=["dep_delay"])
    return departed.assign(is_late=departed["dep_delay"] > late_after)


def total_day(departures: pd.DataFrame, date: str) -> pd.DataFrame:
    """A row for every airport, so that a corrected day replaces all its rows in the table."""
    totals = departures.groupby("origin")["is_late"].agg(flights="size", late="sum")
    return totals.reindex(AIRPORTS, fill_value=0).reset_index().assign(date=date)


def gather_days(days: dict[str, Callable[[], pd.DataFrame]]) -> pd.DataFrame:
    return pd.concat([load() for load in days.values()], ignore_index=True)


def rate_airports(totals: pd.DataFrame) -> pd.DataFrame:
    return totals.assign(share_late=(totals["late"] / totals["flights"]).round(3))
