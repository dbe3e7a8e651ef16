from keelway import Node, Pipeline

from .nodes import gather_days, rate_airports, select_departures, total_day


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                select_departures,
                ["flights", "params:late_after"],
                "departures",
                name="select_departures",
                each="flights",
            ),
            Node(
                total_day,
                ["departures", "partition:key"],
                "day_totals",
                name="total_day",
                each="departures",
            ),
            Node(gather_days, "day_totals", "airport_days", name="gather_days"),
            # Its query reads the table `airport_days`, so it waits for the node above.
            Node(rate_airports, "airport_totals", "punctuality", name="rate_airports"),
        ]
    )
